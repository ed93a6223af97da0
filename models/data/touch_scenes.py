"""Photos with a mask for each thing in them, for the touch network."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.masks import holes_in
from lift.runtime.contract import SIZE
from lift.runtime.prompt import depth_in
from models.data import camera
from models.data.coco import annotation_mask, coco_photos
from models.data.layer import Layer, Random, cut_sides, label_map, log_uniform, pick, pick_weighted, scaled
from models.data.samples import Samples
from models.data.sets import one_side, read_layer
from models.data.synthetic import backdrops
from models.data.synthetic.compose import arrange, cut_out

# A separate piece smaller than this share of the largest is a part of something, not a thing.
MIN_PIECE = 0.15


class Scene(NamedTuple):
    """`labels` numbers the things from 1. Where `is_complete`, everything else is known to be backdrop."""

    image: np.ndarray
    labels: np.ndarray
    is_complete: bool = False


def separate_pieces(alpha: np.ndarray) -> np.ndarray:
    """Numbers for the things in a matte that does not tell them apart, taking each large piece for one."""
    joined = cv2.dilate((alpha > 127).view(np.uint8), np.ones((3, 3), np.uint8))
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(joined)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    things = np.flatnonzero(areas >= MIN_PIECE * areas.max(initial=0)) + 1
    return label_map([alpha * (pieces == piece) for piece in things] if len(things) > 1 else [alpha])


def reframed(rng: Random, scene: Scene) -> Scene:
    framed = camera.crop(rng, Layer(scene.image, scene.labels), 0.7, SIZE, labelled=True)
    return Scene(camera.expose(rng, framed.colour), framed.alpha, scene.is_complete)


class TouchScenes:
    """`sets` have COCO JSON, or else a mask of one thing in each photo."""

    def __init__(self, samples: Samples, sets: list[Path]) -> None:
        self.samples, self.coco = samples, coco_photos(sets, samples.held_out)
        self.objects = [
            each for folder in sets if (folder / "masks").is_dir() for each in one_side(folder, samples.held_out)
        ]

    def __call__(self, rng: Random) -> Scene:
        kinds: dict[Callable[[Random], Scene], float] = {
            self.salient: 1.6,
            self.overlapping: 4.0,
            self.alike: 2.0,
            self.crowd: 1.4 * ("people" in self.samples.sets),
            self.coco_scene: 2.4 * bool(self.coco),
            self.coco_object: 0.7 * bool(self.objects),
        }
        return pick_weighted(rng, kinds)(rng)

    def salient(self, rng: Random) -> Scene:
        photo = self.samples.read(rng, "duts")
        return reframed(rng, Scene(photo.colour, separate_pieces(photo.alpha)))

    def coco_object(self, rng: Random) -> Scene:
        photo = read_layer(pick(rng, self.objects))
        return reframed(rng, Scene(photo.colour, label_map([photo.alpha])))

    def coco_scene(self, rng: Random) -> Scene:
        photo = pick(rng, self.coco)
        things = [each for each in photo.annotations if not each["iscrowd"]]
        labels = label_map([np.zeros(photo.size[::-1]), *[annotation_mask(each, photo.size) for each in things]])
        return reframed(rng, Scene(read_layer(photo.example).colour, labels))

    def composed(self, rng: Random, foregrounds: list[Layer], spread: float, studio_share: float = 0.15) -> Scene:
        backdrop = backdrops.studio(rng, SIZE) if rng.random() < studio_share else self.samples.scenery(rng, SIZE)
        image, alphas = arrange(rng, foregrounds, backdrop, spread)
        return Scene(
            camera.develop(rng, camera.expose(rng, image, 0.7)), label_map(alphas, by_size=False), is_complete=True
        )

    def overlapping(self, rng: Random) -> Scene:
        """Two or three things that mostly overlap; sometimes one in front of a real photo's own subject."""
        if rng.random() < 0.45:
            behind = self.salient(rng)
            front = self.samples.real_foreground(rng, round(log_uniform(rng, 0.18, 0.85) * SIZE))
            image, (alpha,) = arrange(rng, [front], behind.image)
            return Scene(camera.develop(rng, image), np.where(alpha > 127, np.uint8(255), behind.labels))
        extents = rng.uniform(0.35, 0.85, pick(rng, (2, 2, 3)))
        return self.composed(rng, [self.samples.foreground(rng, round(extent * SIZE)) for extent in extents], 0.6)

    def alike(self, rng: Random) -> Scene:
        """Two or three of a kind, such as fruit, or one product in several colours."""
        extents = rng.uniform(0.35, 0.65) * rng.uniform(0.7, 1.1, pick(rng, (2, 2, 3)))
        sides = [round(extent * SIZE) for extent in extents]
        if rng.random() < 0.35:
            things = [self.samples.foreground(rng, side, "balls") for side in sides]
        else:
            thing = self.samples.foreground(rng, max(sides), pick(rng, (None, None, "balls")))
            recoloured = Layer(thing.colour.take(rng.permutation(3), axis=2), thing.alpha)
            things = [scaled(pick(rng, (thing, recoloured)), side) for side in sides]
        return self.composed(rng, things, 0.8, studio_share=0.4)

    def hollow(self, rng: Random) -> Scene:
        """One frame, ring or the like that is largely opening, mostly as a shop shows it."""
        while True:
            thing = self.samples.foreground(rng, round(rng.uniform(0.45, 0.95) * SIZE), "shapes")
            if depth_in(holes_in(thing.alpha > 127)).max() > rng.uniform(0.05, 0.3) * min(thing.alpha.shape):
                return self.composed(rng, [thing], 0.6, studio_share=0.65)

    def crowd(self, rng: Random) -> Scene:
        """Whole people, the smaller ones behind, squeezed as a wide photo is."""
        people, squeeze = [], rng.uniform(0.65, 1)
        for extent in np.sort(rng.uniform(0.3, 0.9, rng.integers(2, 6))):
            person = self.samples.read(rng, "people")
            if not any(cut_sides(person)):
                person = cut_out(person, round(extent * SIZE), soft=False)
                people.append(Layer(*[cv2.resize(part, None, fx=squeeze, fy=1) for part in person]))
        return self.composed(rng, people, 0.8) if people else self.salient(rng)
