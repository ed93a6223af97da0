"""A picture that is drawn a strip at a time, so that a large cutout never has to exist whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from lift import colour
from lift.photo import Photo
from lift.strips import map_strips
from lift.upsample import Matte


class Picture(NamedTuple):
    """`rows(top, bottom)` gives rows×width×channels uint8: grey, RGB, or RGBA with straight alpha."""

    width: int
    height: int
    channels: int
    profile: bytes | None
    rows: Callable[[int, int], np.ndarray]

    def to_array(self, threads: int) -> np.ndarray:
        whole = np.empty((self.height, self.width, self.channels), np.uint8)

        def draw(top: int, bottom: int) -> None:
            whole[top:bottom] = self.rows(top, bottom)

        map_strips(draw, self.height, self.width, threads)
        return whole

    def to_image(self, threads: int) -> Image.Image:
        pixels = self.to_array(threads)
        image = Image.fromarray(pixels[..., 0] if self.channels == 1 else pixels)
        if self.profile:
            image.info["icc_profile"] = self.profile
        return image


def of_array(pixels: np.ndarray, profile: bytes | None = None) -> Picture:
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    return Picture(width, height, channels, profile, lambda top, bottom: pixels[top:bottom])


def with_alpha(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """RGBA in which nothing is left under alpha 0."""
    rgba = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
    cv2.insertChannel(alpha, rgba, 3)
    return cv2.copyTo(rgba, alpha)


def of_cutout(photo: Photo, matte: Matte) -> Picture:
    def rows(top: int, bottom: int) -> np.ndarray:
        rgba = with_alpha(photo.pixels[top:bottom], matte.alpha[top:bottom])
        first, last = np.searchsorted(matte.soft, (top * photo.width, bottom * photo.width))
        rgba.reshape(-1, 4)[matte.soft[first:last] - top * photo.width, :3] = matte.colours[first:last]
        return rgba

    return Picture(photo.width, photo.height, 4, photo.profile, rows)


def on_backdrop(picture: Picture, backdrop: Callable[[int, int], np.ndarray]) -> Picture:
    """An RGBA picture over opaque rows."""

    def rows(top: int, bottom: int) -> np.ndarray:
        rgba = picture.rows(top, bottom)
        return colour.blend(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3), backdrop(top, bottom))

    return picture._replace(channels=3, rows=rows)


def on_colour(picture: Picture, srgb: tuple[int, ...]) -> Picture:
    row = colour.convert(colour.flat(srgb, picture.width), None, picture.profile)
    return on_backdrop(picture, lambda top, bottom: row)
