"""Bring decoded pixels of any mode, depth and orientation to upright 8-bit RGB."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from lift import colour
from lift.strips import map_strips

TIFF_BITS_PER_SAMPLE = 258
# EXIF orientation: whether to swap the axes, then OpenCV's code for the flip that follows.
ORIENTATIONS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


class Pixels(NamedTuple):
    rgb: np.ndarray
    alpha: np.ndarray | None
    profile: bytes | None


def upright(stored: np.ndarray, orientation: int, threads: int) -> np.ndarray:
    if orientation not in ORIENTATIONS:
        return stored
    swap_axes, flip = ORIENTATIONS[orientation]
    if not swap_axes:
        return cv2.flip(stored, flip or 0)
    width, height = stored.shape[:2]
    result = np.empty((height, width, *stored.shape[2:]), stored.dtype)

    def turn(top: int, bottom: int) -> None:
        columns = slice(height - bottom, height - top) if flip in (0, -1) else slice(top, bottom)
        cv2.transpose(stored[:, columns], result[top:bottom])
        if flip is not None:
            cv2.flip(result[top:bottom], flip, result[top:bottom])

    map_strips(turn, height, width, threads)
    return result


def rgb_profile(image: Image.Image) -> bytes | None:
    """The image's ICC profile, if it is readable and describes RGB."""
    profile = image.info.get("icc_profile")
    return profile if profile and isinstance(profile, bytes) and colour.transform(profile, None, "RGB") else None


def to_8_bits(values: np.ndarray, white: float = 1) -> np.ndarray:
    """From 0 to `white`, a range that widens to hold every value."""
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(values.min(initial=0)), float(values.max(initial=white))
    return ((values - low) * (255 / (high - low)) + 0.5).astype(np.uint8)


def scale_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    values = np.asarray(image)
    bits = getattr(image, "tag_v2", {}).get(TIFF_BITS_PER_SAMPLE, (16,))[0]
    grey = Image.fromarray(to_8_bits(values, 2**bits - 1 if image.mode.startswith("I;16") else 1))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def scale_colour_key(image: Image.Image) -> Image.Image:
    """Pillow brings 2-, 4- and 16-bit PNG samples to 8 bits, but not the value that marks them transparent."""
    tiles = getattr(image, "tile", None)
    if image.format != "PNG" or "transparency" not in image.info or not tiles:
        return image
    key, layout = image.info["transparency"], tiles[0].args
    image = image.copy()
    if layout == "RGB;16B":
        image.info["transparency"] = tuple(value >> 8 for value in key)
    elif layout in ("L;2", "L;4"):
        image.info["transparency"] = key * 255 // (2 ** int(layout[-1]) - 1)
    return image


def from_pillow(image: Image.Image, code_points: tuple[int, int] | None) -> Pixels:
    """RGB profiles are kept. Other profiles, and colours described by code points, become sRGB."""
    embedded, profile = image.info.get("icc_profile"), rgb_profile(image)
    image = scale_deep_grey(image) if image.mode[0] in "IF" else scale_colour_key(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
        alpha = None if alpha.min() == 255 else alpha
    if image.mode == "LA":
        image = image.getchannel("L")
    if image.mode in ("L", "CMYK") and embedded and (mapping := colour.transform(embedded, None, image.mode)):
        image = mapping.apply(image)
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    if code_points and profile is None:
        rgb = colour.from_code_points(rgb, *code_points)
    return Pixels(rgb, alpha, profile)
