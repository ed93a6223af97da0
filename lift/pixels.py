"""Bring decoded pixels of any mode and depth to 8-bit RGB."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from PIL import Image

from lift import colour

TIFF_BITS_PER_SAMPLE = 258


class Pixels(NamedTuple):
    rgb: np.ndarray
    alpha: np.ndarray | None
    profile: bytes | None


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
