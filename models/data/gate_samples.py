"""Photos that are hard to tell from one another by whether they have a subject."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from models.data import camera
from models.data.coco import annotation_mask, coco_photos
from models.data.layer import Layer, Random, log_uniform, pick, pick_weighted
from models.data.samples import Sample, Samples, real_sample
from models.data.sets import read_layer
from models.data.synthetic.compose import compose

# COCO's numbers for people, vehicles and animals: a subject wherever they are, unlike a room's furniture.
ACTORS = {*range(1, 10), *range(16, 26)}
# Its furniture, televisions and appliances. Any other thing is a subject if it is large.
FITTINGS = {*range(62, 73), *range(78, 83)}
MIN_ACTOR, MIN_THING = 0.008, 0.03


def is_subject(category: int, share: float) -> bool:
    return category not in FITTINGS and share > (MIN_ACTOR if category in ACTORS else MIN_THING)


class GateSamples:
    """`sets` have COCO JSON."""

    def __init__(self, samples: Samples, sets: list[Path]) -> None:
        self.samples, self.scenes = samples, []
        # The few of DUTS's photos that come from SUN are of places, with a building or a fixture for their subject.
        self.places = [each for each in samples.sets["duts"] if each.image.name.startswith("sun_")]
        for photo in coco_photos(sets, samples.held_out):
            area = np.prod(photo.size)
            if actors := [each for each in photo.annotations if is_subject(each["category_id"], each["area"] / area)]:
                self.scenes.append(photo._replace(annotations=actors))

    def __call__(self, rng: Random, size: int) -> Sample:
        kinds = {
            self.samples.__call__: 6.0,
            self.small: 1.6,
            self.in_a_place: 0.6 * bool(self.places),
            self.lost_in_a_scene: 0.8,
            self.busy: 1.6 * bool(self.scenes),
        }
        return pick_weighted(rng, kinds)(rng, size)

    def small(self, rng: Random, size: int) -> Sample:
        """The smallest subject of several labelled photos."""
        photos = (self.samples.read(rng, "duts") for _ in range(12))
        return real_sample(rng, min(photos, key=lambda photo: photo.alpha.mean()), size)

    def in_a_place(self, rng: Random, size: int) -> Sample:
        return real_sample(rng, read_layer(pick(rng, self.places)), size)

    def lost_in_a_scene(self, rng: Random, size: int) -> Sample:
        subject = self.samples.real_foreground(rng, round(size * log_uniform(rng, 0.15, 0.45)))
        scene = compose(rng, [subject], self.samples.scenery(rng, size))
        return Sample(scene._replace(colour=camera.develop(rng, scene.colour)), has_subject=True, exact=True)

    def busy(self, rng: Random, size: int) -> Sample:
        photo = pick(rng, self.scenes)
        actors = np.max([annotation_mask(each, photo.size) for each in photo.annotations], axis=0)
        return real_sample(rng, Layer(read_layer(photo.example).colour, actors), size)
