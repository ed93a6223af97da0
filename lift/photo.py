"""A photo in memory, and smaller views of it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lift import colour
from lift.orientation import Turned

HIDDEN_GREY = (128, 128, 128)


class Box(NamedTuple):
    """Pixels of the upright photo; `right` and `bottom` are one past the last."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> Box:
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, across: int, down: int) -> Box:
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def joined(self, other: Box) -> Box:
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def within(self, other: Box) -> Box:
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, max(min(self.right, other.right), left), max(min(self.bottom, other.bottom), top))


def bounding_box(mask: np.ndarray) -> Box | None:
    """Around the non-zero pixels of a uint8 mask."""
    left, top, width, height = cv2.boundingRect(mask)
    return Box(left, top, left + width, top + height) if width else None


def fitted(width: int, height: int, longest: int) -> tuple[int, int]:
    scale = min(longest / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resample(
    image: np.ndarray, scale: tuple[float, float], box: Box, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The part `box` of a photo at `size`, from an `image` of it that has `scale` (x, y) pixels to the photo's one."""
    step_x, step_y = box.width * scale[0] / size[0], box.height * scale[1] / size[1]
    matrix = [
        [step_x, 0, box.left * scale[0] + (step_x - 1) / 2],
        [0, step_y, box.top * scale[1] + (step_y - 1) / 2],
    ]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, np.array(matrix), size, flags=flags, borderMode=border)


class Pyramid:
    """A picture with any number of channels, and its halvings as they come to be needed."""

    def __init__(self, pixels: np.ndarray, orientation: int = 1) -> None:
        self.visible = Turned(pixels, orientation)
        self._halvings = {0: self.visible}
        self.height, self.width = self.visible.height, self.visible.width
        self.frame = Box(0, 0, self.width, self.height)

    def _halved(self, times: int) -> Turned:
        if times not in self._halvings:
            self._halvings[times] = self._halved(times - 1).halved()
        return self._halvings[times]

    def view(self, box: Box, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """The part `box` at `size` (width, height), without aliasing."""
        steps = box.width / size[0], box.height / size[1]
        times = max(int(math.log2(min(*steps, self.width, self.height))), 0)
        # A panorama is still far too long after its short side has been halved enough.
        extra_x, extra_y = (math.ceil(step / 2**times / 2) for step in steps)
        level = self._halved(times)
        # Only what the view reads is turned upright.
        near = Box(*[side >> times for side in box]).grown(2).within(Box(0, 0, level.width, level.height))
        near = near if near.width and near.height else Box(0, 0, level.width, level.height)
        box = box.moved(-near.left << times, -near.top << times)
        pixels = level.part(*near.slices).upright()
        larger = resample(pixels, (0.5**times,) * 2, box, (size[0] * extra_x, size[1] * extra_y), border)
        return larger if extra_x == extra_y == 1 else cv2.resize(larger, size, interpolation=cv2.INTER_AREA)


class Photo(Pyramid):
    """`pixels` is H×W×3 uint8 in the colours of `profile` (None: sRGB). `alpha`, H×W uint8, is the file's own.

    Both are given as stored, with the EXIF `orientation` that stands them upright.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        alpha: np.ndarray | None = None,
        profile: bytes | None = None,
        path: Path | None = None,
        orientation: int = 1,
    ) -> None:
        self.colours, self.profile, self.path = Turned(pixels, orientation), profile, path
        self.alpha = None if alpha is None else Turned(alpha, orientation).upright()
        # What every estimate is made from, so that colours hidden under transparency affect nothing.
        visible = pixels if alpha is None else colour.blend(pixels, alpha, colour.flat(HIDDEN_GREY, pixels.shape[1]))
        super().__init__(visible, orientation)

    @property
    def pixels(self) -> np.ndarray:
        return self.colours.upright()

    def preview(self, size: int, window: Box | None = None) -> np.ndarray:
        """The photo, or a `window` of it, as a size×size sRGB square."""
        return colour.convert(self.view(window or self.frame, (size, size)), self.profile, None)
