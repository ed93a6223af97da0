"""A picture that is drawn a strip at a time, so that a large cutout never has to exist whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from lift import colour
from lift.orientation import Turned
from lift.photo import Box, Photo, Pyramid, bounding_box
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


def with_alpha(rgb: Turned, alpha: np.ndarray) -> np.ndarray:
    """RGBA in which nothing is left under alpha 0."""
    rgba = np.zeros((*alpha.shape, 4), np.uint8)
    if box := bounding_box(alpha):
        part = cv2.cvtColor(rgb.part(*box.slices).upright(), cv2.COLOR_RGB2RGBA)
        cv2.insertChannel(alpha[box.slices], part, 3)
        cv2.copyTo(part, alpha[box.slices], rgba[box.slices])
    return rgba


def of_cutout(photo: Photo, matte: Matte) -> Picture:
    def rows(top: int, bottom: int) -> np.ndarray:
        rgba = with_alpha(photo.colours.part(slice(top, bottom), slice(0, photo.width)), matte.alpha[top:bottom])
        first, last = np.searchsorted(matte.soft, (top * photo.width, bottom * photo.width))
        rgba.reshape(-1, 4)[matte.soft[first:last] - top * photo.width, :3] = matte.colours[first:last]
        return rgba

    return Picture(photo.width, photo.height, 4, photo.profile, rows)


def alpha_of(picture: Picture) -> Picture:
    return picture._replace(channels=1, profile=None, rows=lambda top, bottom: picture.rows(top, bottom)[..., 3:])


def cropped(picture: Picture, box: Box) -> Picture:
    """The part `box` of an RGBA picture, clear wherever it lies beyond it."""

    def rows(top: int, bottom: int) -> np.ndarray:
        strip = np.zeros((bottom - top, box.width, 4), np.uint8)
        part = box._replace(top=box.top + top, bottom=box.top + bottom).within(Box(0, 0, picture.width, picture.height))
        if part.width and part.height:
            strip[part.moved(-box.left, -box.top - top).slices] = picture.rows(part.top, part.bottom)[
                :, part.left : part.right
            ]
        return strip

    return picture._replace(width=box.width, height=box.height, rows=rows)


def framed(picture: Picture, box: Box, size: tuple[int, int], threads: int) -> Picture:
    """The part `box` of an RGBA picture, at `size`."""
    if size == (box.width, box.height):
        return cropped(picture, box)
    inside = box.within(Box(0, 0, picture.width, picture.height))
    part = cropped(picture, inside)
    # Resampled premultiplied, or the black under clear pixels would darken the rim.
    weighted = part._replace(rows=lambda top, bottom: cv2.cvtColor(part.rows(top, bottom), cv2.COLOR_RGBA2mRGBA))
    scaled = Pyramid(weighted.to_array(threads)).view(box.moved(-inside.left, -inside.top), size, cv2.BORDER_CONSTANT)
    return of_array(cv2.cvtColor(scaled, cv2.COLOR_mRGBA2RGBA), picture.profile)


def over(picture: Picture, under: Callable[[int, int], np.ndarray]) -> Picture:
    """An RGBA picture over RGBA rows, which are drawn on."""

    def rows(top: int, bottom: int) -> np.ndarray:
        front, back = picture.rows(top, bottom), under(top, bottom)
        alpha = cv2.extractChannel(front, 3)
        partial = np.flatnonzero((alpha > 0) & (alpha < 255))
        upper, lower = (layer.reshape(-1, 4)[partial] / np.float32(255) for layer in (front, back))
        showing = lower[:, 3:] * (1 - upper[:, 3:])
        total = upper[:, 3:] + showing
        mixed = np.hstack([(upper[:, :3] * upper[:, 3:] + lower[:, :3] * showing) / total, total])
        cv2.copyTo(front, alpha, back)
        back.reshape(-1, 4)[partial] = 255 * mixed + 0.5
        return back

    return picture._replace(rows=rows)


def on_backdrop(picture: Picture, backdrop: Callable[[int, int], np.ndarray]) -> Picture:
    """An RGBA picture over opaque rows."""

    def rows(top: int, bottom: int) -> np.ndarray:
        rgba = picture.rows(top, bottom)
        return colour.blend(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3), backdrop(top, bottom))

    return picture._replace(channels=3, rows=rows)


def on_colour(picture: Picture, srgb: tuple[int, ...]) -> Picture:
    row = colour.convert(colour.flat(srgb, picture.width), None, picture.profile)
    return on_backdrop(picture, lambda top, bottom: row)
