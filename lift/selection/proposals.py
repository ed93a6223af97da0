"""The regions that a click could mean, as one crop around it shows them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.masks import square, widened
from lift.imaging.matte import Coarse
from lift.imaging.odds import colour_odds
from lift.matting.pipeline import Look
from lift.runtime.prompt import Point, Prompt, cell_at, points_across
from lift.selection.scene import Scene

SIDE = 256
SIZE = SIDE, SIDE
FEATURE_MAPS = ("features_20", "features_40", "features_80")
ALIKE = 0.2  # a mean cosine of the encoder's features
SPOT_RADIUS, SNAP_REACH = 6, 5


def solid(matte: np.ndarray) -> np.ndarray:
    return cv2.resize(matte, SIZE, interpolation=cv2.INTER_AREA) > 127


def likeness(look: Look, point: Point) -> np.ndarray:
    """How like the place at `point` each pixel is to the encoder, from -1 to 1."""
    total = np.zeros(SIZE, np.float32)
    for name in FEATURE_MAPS:
        channels, side, _ = look.features[name][0].shape
        features = look.features[name].reshape(channels, -1)
        features = features - features.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.einsum("cn,cn->n", features, features)) + 1e-6
        clicked = np.ravel_multi_index(cell_at(point, side), (side, side))
        cosines = np.einsum("c,cn->n", features[:, clicked], features) / (lengths * lengths[clicked])
        total += cv2.resize(cosines.reshape(side, side), SIZE)
    return total / len(FEATURE_MAPS)


class Proposal(NamedTuple):
    """A boolean `mask` at SIZE over its crop. `score` is the touch network's, or 0 if it had no part."""

    crop: Crop
    mask: np.ndarray
    score: float


class Crop:
    """One look's window around a click. Every mask is at SIZE; `piece` is all that the click could change."""

    def __init__(self, scene: Scene, look: Look, pixel: Point, adds: bool) -> None:
        self.scene, self.look, self.adds = scene, look, adds
        self.window = window = look.coarse.window
        self.point = (pixel[0] + 0.5 - window.left) / window.width, (pixel[1] + 0.5 - window.top) / window.height
        self.cell = cell_at(self.point, SIDE)
        self.changeable = scene.changeable(adds, window, SIZE)
        # Relative to the click, so that a half-transparent patch can be clicked either way.
        is_open = self.changeable > self.changeable[self.cell] // 2
        self.piece = self._joined(is_open)
        self.image = scene.photo.view(window, SIZE)
        # Where the colours, and where the network's own matte, are on the click's side.
        self.odds = colour_odds(self.image, ~is_open, is_open)
        self.agrees = solid(look.coarse.matte) == adds
        self.rim = scene.rim(window, SIZE)
        tidied = (Proposal(self, self._tidied(mask), score) for mask, score in self._readings())
        self.proposals = [each for each in tidied if each.mask.any()]

    def _joined(self, mask: np.ndarray) -> np.ndarray:
        """The part of a mask that is joined to the click."""
        filled = mask.astype(np.uint8)
        if mask[self.cell]:
            cv2.floodFill(filled, None, self.cell[::-1], (2,))
        return filled == 2

    def _tidied(self, mask: np.ndarray) -> np.ndarray:
        """Without pinholes, or the slivers where two outlines of one thing differ."""
        mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, square(3)).view(bool) & self.piece
        body = self._joined(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(3)).view(bool))
        return widened(body, 3) & mask if body.any() else self._joined(mask)

    def _snapped(self, mask: np.ndarray) -> np.ndarray:
        """With its outline moved to the strongest edge nearby."""
        side = 2 * SNAP_REACH + 1
        markers = (~widened(~mask, side) + 2 * ~widened(mask, side)).astype(np.int32)
        markers[self.cell] = 1
        lab = cv2.cvtColor(cv2.GaussianBlur(self.image, (3, 3), 0), cv2.COLOR_RGB2LAB)
        # The watershed marks its ridges, and the picture's border, with -1.
        basins = cv2.watershed(cv2.copyMakeBorder(lab, 1, 1, 1, 1, cv2.BORDER_REPLICATE), np.pad(markers, 1))
        return np.abs(basins[1:-1, 1:-1]) == 1

    def _readings(self) -> Iterator[tuple[np.ndarray, float]]:
        alike = likeness(self.look, self.point) > ALIKE
        yield self.piece, 0  # an island, or a hole
        yield cv2.circle(np.zeros(SIZE, np.uint8), self.cell[::-1], SPOT_RADIUS, (1,), -1).view(bool), 0
        yield cv2.blur(self.odds, (3, 3)) > 0, 0
        yield self._snapped(self._joined(alike & self.piece)), 0
        yield self.agrees, 0

        choose = self.scene.pipeline.choose
        mask, score = choose(self.look, Prompt((self.point,)))
        yield solid(mask), score
        current = ~self.changeable if self.adds else self.changeable
        now = self.look._replace(coarse=Coarse(current, self.window))
        kept = points_across((current > 127) & ~alike, 3)
        mask, score = choose(now, Prompt((self.point,), kept))  # the clicked thing, apart from the subject
        yield solid(mask), score
        if kept:  # the subject with it, or without it
            mask, score = choose(now, Prompt((*kept, self.point)) if self.adds else Prompt(kept, (self.point,)))
            yield solid(mask) == self.adds, score
