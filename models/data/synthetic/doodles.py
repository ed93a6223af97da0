"""Line drawings of creatures and things, whose white parts belong to them though the page is as white."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.colour import union
from models.data.layer import Layer, Random, log_uniform, over, pick, trim
from models.data.synthetic.graphics import inked
from models.data.synthetic.shapes import CANVAS, CENTRE, arc, direction, fill, oval, stroke

WHITE = np.full(3, 255, np.uint8)
UP, DOWN = -np.pi / 2, np.pi / 2
DEPTH = 2


class Part(NamedTuple):
    """A line, or with a colour, a filled shape within one."""

    points: np.ndarray
    colour: np.ndarray | None = None

    def mirrored(self) -> Part:
        return self._replace(points=self.points * (-1, 1))


def shape(rng: Random, centre: np.ndarray, radii: np.ndarray, heading: float) -> np.ndarray:
    """An oval, a box or a spike. The first radius lies along `heading`."""
    if rng.random() < 0.15:
        spike = radii * np.array([[1.2, 0], [-1, 1], [-1, -1]])
        return np.asarray(centre + spike @ direction(heading + np.array([0, np.pi / 2])))
    return oval(centre, radii, pick(rng, (1, 1, log_uniform(rng, 1.3, 5), 100)), heading)


def grown(
    rng: Random, centre: np.ndarray, radii: np.ndarray, heading: float, palette: np.ndarray, depth: int
) -> Iterator[Part]:
    """A shape and all that is joined to it, from back to front."""
    outline = shape(rng, centre, radii, heading)
    headings = (UP, DOWN, DOWN, rng.uniform(UP, DOWN), rng.uniform(UP, DOWN)) if depth == DEPTH else [heading] * depth
    for outward in (each for each in headings if rng.random() < 0.65):
        towards = outward + (rng.uniform(-0.6, 0) if depth == DEPTH and outward == DOWN else 0)
        rim = outline[np.argmax((outline - centre) @ direction(towards) / np.linalg.norm(outline - centre, axis=1))]
        root, size = centre + 0.93 * (rim - centre), radii.max()
        own = size * np.array([rng.uniform(0.3, 0.8), log_uniform(rng, 0.13, 0.8 if outward == UP else 0.4)])
        limb = []
        if rng.random() < 0.3:  # on a stalk
            stalk = np.vstack([root, arc(rng, root, outward, size * rng.uniform(0.4, 1.2))])
            limb.append(Part(stalk))
            root, own = stalk[-1], own[[1, 1]]
        if depth < DEPTH and rng.random() < 0.5:  # a foot, or a brim
            own = own[::-1]
        limb += grown(rng, root + 0.8 * own[0] * direction(outward), own, outward, palette, depth - 1)
        yield from limb
        if depth == DEPTH and outward != UP and rng.random() < 0.75:
            yield from (part.mirrored() for part in limb)
    yield Part(outline, pick(rng, list(palette)))
    if radii.min() > 0.45 and rng.random() < 0.6:
        yield from marks(rng, centre, radii.min(), pick(rng, list(palette)))


def marks(rng: Random, centre: np.ndarray, radius: float, colour: np.ndarray) -> Iterator[Part]:
    """Eyes or buttons, and a mouth or a fold."""
    offset, size = radius * rng.uniform(-0.35, 0.35, 2), np.full(2, radius * log_uniform(rng, 0.04, 0.2))
    for side in (-1, 1):
        yield Part(oval(centre + offset * (side, 1), size), colour)
    yield Part(arc(rng, centre + radius * np.array([-0.25, 0.25]), 0, 0.5 * radius))


def doodle(rng: Random) -> Layer:
    palette = np.where(rng.random((6, 1)) < rng.uniform(0.4, 1), WHITE, rng.integers(30, 256, (6, 3), np.uint8))
    parts = list(grown(rng, np.zeros(2), rng.uniform(0.6, 1, 2), UP, palette, DEPTH))
    points = np.vstack([part.points for part in parts])
    middle, scale = (points.min(axis=0) + points.max(axis=0)) / 2, 0.9 * CANVAS / np.ptp(points, axis=0).max()
    pen, thickness = np.full(3, rng.integers(60), np.uint8), log_uniform(rng, 2.5, 12)
    colour, alpha = inked(np.zeros((CANVAS, CANVAS), np.uint8), pen)
    for part in parts:
        placed, (inside, line) = CENTRE + scale * (part.points - middle), np.zeros((2, CANVAS, CANVAS), np.uint8)
        stroke(line, placed, thickness, closed=part.colour is not None)
        if part.colour is not None:
            fill(inside, placed)
        left, top, width, height = cv2.boundingRect(line)
        box = np.s_[top : top + height, left : left + width]
        for cover, paint in ((inside, part.colour), (line, pen)):
            if paint is not None:
                colour[box] = over(inked(cover[box].copy(), paint), colour[box].copy())
                alpha[box] = union(alpha[box], cover[box])
    return trim(Layer(colour, alpha), margin=8)
