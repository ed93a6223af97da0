"""Windows on scenes as the correction network meets them, each with what the matting network made of it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from lift.imaging.geometry import Box, bounding_box, resample
from lift.imaging.masks import square
from lift.runtime.contract import CUE_SIZE, SIZE
from models.data import camera
from models.data.layer import Layer, Random, log_uniform, over, pick, pick_weighted, resize
from models.data.patches import read_scene
from models.data.sets import Example
from models.data.synthetic import backdrops, materials
from models.data.synthetic.shapes import CANVAS, fill, lump, oval
from models.data.touch_scenes import TouchScenes

SIDE = 2 * CUE_SIZE
MIN_THING, MAX_THING, MAX_THINGS = 0.004, 0.997, 6
LEVELS_PER_LOGIT = 8


class Shot(NamedTuple):
    """`things` are uint8 masks at SIDE; so are `earlier`, a matte from a wider look, and `hidden`, what bars cover."""

    image: np.ndarray
    things: list[np.ndarray]
    is_exact: bool = False
    earlier: np.ndarray | None = None
    hidden: np.ndarray | None = None


class View(NamedTuple):
    """`features` are H×W×C in bfloat16. `matte` is uint8 at SIDE, and `logits` its int8 source."""

    shot: Shot
    features: list[Tensor]
    matte: np.ndarray
    logits: np.ndarray


def any_window(rng: Random, thing: np.ndarray) -> Box:
    """The whole scene; a thing with room around it, as it is followed; or a close look at its outline."""
    side = len(thing)
    frame, box = Box(0, 0, side, side), bounding_box(thing)
    kind = pick_weighted(rng, {"whole": 5.0, "around": 3.0, "close": 2.0})
    if kind == "whole" or box is None:
        return frame
    if kind == "around":
        room = rng.uniform(0.1, 0.6, 4) * max(box.width, box.height, side / 8) * (-1, -1, 1, 1)
        return Box(*np.rint(box + room).astype(int).tolist()).within(frame)
    outline = cv2.findNonZero(cv2.morphologyEx(thing, cv2.MORPH_GRADIENT, square(3)))
    extent = round(side * log_uniform(rng, 0.2, 0.6))
    centre = (0, 0) if outline is None else outline.reshape(-1, 2)[rng.integers(len(outline))]
    left, top = np.clip(centre + extent * rng.uniform(-0.8, -0.2, 2), 0, side - extent).astype(int).tolist()
    return Box(left, top, left + extent, top + extent)


def through(window: Box, scene_side: int, picture: np.ndarray, side: int = SIDE) -> np.ndarray:
    return resample(picture, (len(picture) / scene_side,) * 2, window, (side, side))


def bars(rng: Random) -> np.ndarray:
    """Posts, rails or branches, as uint8 at SIZE."""
    alpha, angle = np.zeros((SIZE, SIZE), np.uint8), pick(rng, (0, 0, np.pi / 2, rng.uniform(0, np.pi)))
    width = round(log_uniform(rng, 4, 60))
    for _ in range(rng.integers(1, 2 + 60 // width)):
        middle, turn = rng.uniform(0.1, 0.9, 2) * SIZE, angle + rng.normal(0, 0.06)
        start, end = (middle + way * 2 * SIZE * np.array([np.sin(turn), np.cos(turn)]) for way in (1, -1))
        cv2.line(alpha, start.astype(int).tolist(), end.astype(int).tolist(), (255,), width, cv2.LINE_AA)
    return cv2.GaussianBlur(alpha, (0, 0), log_uniform(rng, 0.6, 3))


class Shots:
    """`stored` are a scenes stage's, which have exact alpha and the network's own mistakes."""

    def __init__(self, scenes: TouchScenes, stored: list[Example]) -> None:
        self.scenes, self.stored = scenes, stored

    def __call__(self, rng: Random) -> Shot:
        while True:
            shot = pick_weighted(rng, {self.exact: 21.0, self.labelled: 73.0, self.pierced: 6.0})(rng)
            things = [each for each in shot.things if MIN_THING < cv2.mean(each)[0] / 255 < MAX_THING]
            if things:
                return shot._replace(things=sorted(things, key=cv2.countNonZero)[-MAX_THINGS:])

    def exact(self, rng: Random) -> Shot:
        (colour, alpha), coarse, is_exact = read_scene(pick(rng, self.stored))
        window, side = any_window(rng, alpha), len(alpha)
        image = camera.expose(rng, through(window, side, colour, SIZE), 0.6)
        return Shot(image, [through(window, side, alpha)], is_exact, through(window, side, coarse))

    def pierced(self, rng: Random) -> Shot:
        """A close look at a hole, from wholly inside the thing. To the matting network, the hole is the subject."""
        samples, canvas = self.scenes.samples, np.full((CANVAS, CANVAS), 255, np.uint8)
        for spread in (0.08, 0.35, 0.35)[: pick(rng, (1, 1, 2, 3))]:
            centre, radius = CANVAS * rng.normal(0.5, spread, 2), CANVAS * log_uniform(rng, 0.035, 0.25)
            slot = oval(centre, radius * rng.uniform(0.5, 1.3, 2), log_uniform(rng, 1, 6), rng.uniform(0, np.pi))
            fill(canvas, pick(rng, (slot, slot, lump(rng, centre, radius))), 0)
        alpha = cv2.GaussianBlur(resize(canvas, SIZE, SIZE), (0, 0), log_uniform(rng, 0.4, 2))
        painted = materials.any_material(rng, alpha, samples.read(rng, "textures").colour).colour
        surface = pick(rng, (painted, painted, backdrops.studio(rng, SIZE)))
        behind = backdrops.studio(rng, SIZE) if rng.random() < 0.6 else samples.scenery(rng, SIZE)
        image = camera.develop(rng, over(Layer(surface, alpha), behind))
        return Shot(image, [resize(alpha, SIDE, SIDE)], is_exact=True, earlier=np.full((SIDE, SIDE), 255, np.uint8))

    def labelled(self, rng: Random) -> Shot:
        has_shapes = "shapes" in self.scenes.samples.mix.foregrounds
        kinds = {self.scenes.salient: 2.3, self.scenes.hollow: 0.8 * has_shapes, self.scenes.__call__: 6.9}
        image, labels, _ = pick_weighted(rng, kinds)(rng)
        areas = np.bincount(labels[::4, ::4].ravel(), minlength=2)[1:]
        things = [
            (labels == number + 1) * np.uint8(255) for number in np.argsort(-areas)[: 2 * MAX_THINGS] if areas[number]
        ]
        window = any_window(rng, pick(rng, things[:3] or [labels]))
        shot = Shot(through(window, SIZE, image, SIZE), [through(window, SIZE, each) for each in things])
        return self.filmed(rng, shot) if rng.random() < 0.25 else shot

    def filmed(self, rng: Random, shot: Shot) -> Shot:
        """Blurred by motion, and at times passing behind something."""
        if rng.random() < 0.4:
            cover = Layer(cv2.blur(self.scenes.samples.scenery(rng, SIZE), (9, 9)), bars(rng))
            hidden = resize(cover.alpha, SIDE, SIDE)
            things = [cv2.multiply(each, ~hidden, scale=1 / 255) for each in shot.things]
            shot = Shot(over(cover, shot.image), things, hidden=hidden)
        blurred = cv2.filter2D(shot.image, -1, camera.blur_kernel(rng, log_uniform(rng, 1, 5)))
        return shot._replace(image=camera.develop(rng, blurred))


def with_edge_of(thing: np.ndarray, matte: np.ndarray) -> np.ndarray:
    """A drawn label is blunt, so where the matte has the same outline, that is the truer."""
    label_edge, matte_edge = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square(5)) > 127 for each in (thing, matte))
    return np.where(label_edge & matte_edge, matte, thing)
