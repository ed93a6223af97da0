"""What an edit is worked out from, and what it comes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.matte import Coarse
from lift.imaging.photo import Photo, Pyramid
from lift.matting.pipeline import Look, Pipeline


class Scene(NamedTuple):
    """`look()` is the network's pass over the whole photo, and `alpha` the full-size uint8 alpha so far."""

    photo: Photo
    pipeline: Pipeline
    look: Callable[[], Look]
    alpha: Pyramid

    def changeable(self, adds: bool, window: Box, size: tuple[int, int]) -> np.ndarray:
        """uint8: how much an edit could change each pixel of `window`, at `size`."""
        alpha = self.alpha.view(window, size)
        return ~alpha if adds else alpha

    def rim(self, window: Box, size: tuple[int, int]) -> np.ndarray:
        """Boolean: the sides of `window`, at `size`, beyond which the photo goes on."""
        left, top, right, bottom = np.not_equal(window, self.photo.frame).astype(int)
        rim = np.ones(size[::-1], bool)
        rim[top : size[1] - bottom, left : size[0] - right] = False
        return rim


class Region(NamedTuple):
    """What an edit means: the place to change, soft at its edge, and its expected IoU."""

    coarse: Coarse
    score: float
