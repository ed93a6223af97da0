"""The training mix: an endless, seeded stream of real photos, composites and frames with no subject."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from models.data import backdrops, camera
from models.data.compose import compose, cut_out
from models.data.layer import Layer, Random, cut_sides, log_uniform, pick, pick_weighted, resize, trim
from models.data.plants import plant
from models.data.sets import Example, is_held_out, list_examples, read_cutout, read_layer
from models.data.shapes import flat_shape
from models.data.solids import rendered_solid
from models.data.strands import grow_hair


class Use(NamedTuple):
    """How often a labelled set is drawn on: for whole photos, and for foregrounds to compose."""

    photos: float
    foregrounds: float
    is_soft: bool = False


TAUGHT, TAUGHT_EMPTY = "taught", "taught-empty"
LABELLED_SETS = {
    "duts": Use(photos=20, foregrounds=6),
    "ecssd": Use(photos=1.8, foregrounds=0.4),
    "people": Use(photos=0.4, foregrounds=1),
    "portraits": Use(photos=0.8, foregrounds=0.5),
    "soft-portraits": Use(photos=0.8, foregrounds=1.5, is_soft=True),
    TAUGHT: Use(photos=16, foregrounds=4),
}
CUTOUT_SETS = ("emoji",)
EMPTY_SETS = {"rooms": 4.0, "textures": 3.0, "skies": 1.0, "streets": 0.6, "landscapes": 1.0, TAUGHT_EMPTY: 2.0}
COMPOSITE_SHARE = 0.25
EMPTY_SHARE = 0.09
CLOSE_UP_SHARE = 0.14


class Sample(NamedTuple):
    """`exact` marks a matte whose edge can be trusted to the pixel."""

    layer: Layer
    has_subject: bool
    exact: bool


Sampler = Callable[[Random, int], Sample]


def close_up(rng: Random, layer: Layer) -> Layer:
    """Cropped so that a large subject fills the frame or leaves it, which labelled photos seldom show."""
    left, top, width, height = cv2.boundingRect(layer.alpha)
    if min(width, height) < 0.45 * min(layer.alpha.shape):
        return layer
    cuts = np.rint(rng.uniform(-0.08, (0.15, 0.08, 0.15, 0.3)) * (width, height, width, height)).astype(int)
    window = np.s_[max(top + cuts[1], 0) : top + height - cuts[3], max(left + cuts[0], 0) : left + width - cuts[2]]
    return Layer(*[np.ascontiguousarray(part[window]) for part in layer])


def real_sample(rng: Random, layer: Layer, size: int) -> Sample:
    """A labelled photo, reframed so that most of its subject stays."""
    if rng.random() < CLOSE_UP_SHARE:
        layer = close_up(rng, layer)
    if rng.random() < 0.25:
        layer = camera.tilt(rng, layer, 15)
    framed = camera.crop(rng, layer, 0.7, size)
    if framed.alpha.mean() < 0.7 * layer.alpha.mean():
        framed = camera.crop(rng, layer, 1, size)
    colour = framed.colour
    if rng.random() < 0.06:  # as in a clip's frames
        colour = cv2.filter2D(colour, -1, camera.blur_kernel(rng, log_uniform(rng, 1, 4)))
    image = camera.develop(rng, camera.expose(rng, colour))
    return Sample(Layer(image, framed.alpha), bool(framed.alpha.any()), exact=False)


class TrainingMix:
    """Draws on whichever known sets are under `root`: their training side, or their held-out side."""

    def __init__(self, root: Path, held_out: bool = False, hairy_share: float = 0.4) -> None:
        self.hairy_share = hairy_share
        everything = {name: list_examples(root / name) for name in (*LABELLED_SETS, *CUTOUT_SETS, *EMPTY_SETS)}
        chosen = {name: [e for e in found if is_held_out(e) == held_out] for name, found in everything.items()}
        self.sets = {name: examples for name, examples in chosen.items() if examples}
        self.labelled = {name: use for name, use in LABELLED_SETS.items() if name in self.sets}
        self.empty = {name: weight for name, weight in EMPTY_SETS.items() if name in self.sets}
        self.cutouts: Sequence[Example] = [e for name in CUTOUT_SETS for e in self.sets.get(name, [])]
        if "duts" not in self.sets or "textures" not in self.sets:
            raise ValueError(f"{root}: training needs at least duts/images, duts/masks and textures/images")

    def __call__(self, rng: Random, size: int) -> Sample:
        kind = rng.random()
        if kind < EMPTY_SHARE:
            return self.no_subject(rng, size)
        if kind < EMPTY_SHARE + COMPOSITE_SHARE:
            return self.composite(rng, size)
        name = pick_weighted(rng, {name: use.photos for name, use in self.labelled.items()})
        return real_sample(rng, self.read(rng, name), size)

    def read(self, rng: Random, name: str) -> Layer:
        return read_layer(pick(rng, self.sets[name]))

    def scenery(self, rng: Random, size: int) -> np.ndarray:
        """A real frame with no subject: from a set of them, or from beside a labelled subject."""
        frame = None
        if rng.random() < 0.3:
            while frame is None:
                frame = backdrops.beside_the_subject(self.read(rng, "duts"))
        else:
            frame = self.read(rng, pick_weighted(rng, self.empty)).colour
        return camera.crop(rng, Layer(frame, frame[..., 0]), 0.6, size).colour

    def no_subject(self, rng: Random, size: int) -> Sample:
        frame = pick(rng, [backdrops.studio, backdrops.document, *[self.scenery] * 18])(rng, size)
        # Most photos with a subject are 400 px: without this, sharpness alone would give the answer away.
        side = round(log_uniform(rng, 250, 700))
        frame = resize(resize(frame, side, side), size, size) if side < size else frame
        image = camera.develop(rng, camera.expose(rng, frame))
        return Sample(Layer(image, np.zeros((size, size), np.uint8)), has_subject=False, exact=False)

    def real_foreground(self, rng: Random, longest: int) -> Layer:
        while True:
            name = pick_weighted(rng, {name: use.foregrounds for name, use in self.labelled.items()})
            photo = self.read(rng, name)
            left, top, right, _ = cut_sides(photo)
            if photo.alpha.mean() > 15 and not top and not (left and right):
                layer = cut_out(photo, longest, is_soft := self.labelled[name].is_soft)
                return trim(grow_hair(rng, layer)) if rng.random() < self.hairy_share and not is_soft else layer

    def foreground(self, rng: Random, longest: int) -> Layer:
        kind = rng.random()
        if kind < 0.07 and self.cutouts:
            return cut_out(read_cutout(pick(rng, self.cutouts)), longest, soft=True)
        if kind > 0.34:
            return self.real_foreground(rng, longest)
        texture = self.read(rng, "textures").colour
        if kind > 0.25:
            return trim(plant(rng, texture, round(1.2 * longest)), margin=8)
        if kind < 0.14:
            return trim(rendered_solid(rng, texture, round(1.2 * longest)))
        shape = trim(flat_shape(rng, texture, round(1.1 * longest)), margin=8)
        return trim(grow_hair(rng, shape)) if rng.random() < self.hairy_share else shape

    def composite(self, rng: Random, size: int) -> Sample:
        count = pick(rng, (1, 1, 1, 1, 1, 1, 2, 2, 3))
        small = count > 1 or rng.random() < 0.12
        extents = rng.uniform(0.25, 0.65, count) if small else rng.uniform(0.55, 1.45, count)
        foregrounds = [self.foreground(rng, round(extent * size)) for extent in extents]
        backdrop = backdrops.studio(rng, size) if rng.random() < 0.25 else self.scenery(rng, size)
        scene = compose(rng, foregrounds, backdrop)
        image = camera.develop(rng, camera.expose(rng, scene.colour, 0.7))
        parts = [cv2.flip(part, 1) for part in (image, scene.alpha)] if rng.random() < 0.5 else (image, scene.alpha)
        return Sample(Layer(*parts), bool(scene.alpha.any()), exact=True)
