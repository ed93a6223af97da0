"""Photos that are hard to tell from one another by whether they have a subject."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from models.data import camera
from models.data.coco import annotation_mask, coco_photos
from models.data.compose import compose
from models.data.layer import Layer, Random, log_uniform, pick, pick_weighted
from models.data.samples import TAUGHT_EMPTY, Sample, TrainingMix, real_sample
from models.data.sets import read_layer

# COCO's numbers for people, vehicles and animals: a subject wherever they are, unlike a room's furniture.
ACTORS = {*range(1, 10), *range(16, 26)}
LEAST_ACTOR = 0.008


class GateMix:
    def __init__(self, root: Path, held_out: bool = False) -> None:
        self.mix = TrainingMix(root, held_out, hairy_share=0)
        self.mix.empty.pop(TAUGHT_EMPTY, None)  # the teacher overlooks the very subjects that are wanted here
        self.scenes = []
        for photo in coco_photos(root, held_out):
            least = LEAST_ACTOR * np.prod(photo.size)
            if actors := [each for each in photo.annotations if each["category_id"] in ACTORS and each["area"] > least]:
                self.scenes.append(photo._replace(annotations=actors))

    def __call__(self, rng: Random, size: int) -> Sample:
        kinds = {
            self.mix.no_subject: 4.2,
            self.mix.__call__: 1.2,
            self.small: 1.4,
            self.lost_in_a_scene: 1.2,
            self.busy: 2.0 * bool(self.scenes),
        }
        return pick_weighted(rng, kinds)(rng, size)

    def small(self, rng: Random, size: int) -> Sample:
        """The smallest subject of several labelled photos."""
        names = {name: use.photos for name, use in self.mix.labelled.items()}
        photos = (self.mix.read(rng, pick_weighted(rng, names)) for _ in range(12))
        return real_sample(rng, min(photos, key=lambda photo: photo.alpha.mean()), size)

    def lost_in_a_scene(self, rng: Random, size: int) -> Sample:
        subject = self.mix.real_foreground(rng, round(size * log_uniform(rng, 0.15, 0.45)))
        scene = compose(rng, [subject], self.mix.scenery(rng, size))
        return Sample(scene._replace(colour=camera.develop(rng, scene.colour)), has_subject=True, exact=True)

    def busy(self, rng: Random, size: int) -> Sample:
        photo = pick(rng, self.scenes)
        actors = np.max([annotation_mask(each, photo.size) for each in photo.annotations], axis=0)
        return real_sample(rng, Layer(read_layer(photo.example).colour, actors), size)
