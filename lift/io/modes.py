"""Bring decoded pixels of any mode and depth to RGB of 8 or 16 bits."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from lift.errors import LiftError
from lift.imaging import colour

WHITE_IS_ZERO = 0


class Pixels(NamedTuple):
    """H×W×3 and H×W, both uint8 or both uint16."""

    rgb: np.ndarray
    alpha: np.ndarray | None


def to_16_bits(values: np.ndarray, white: float = 1) -> np.ndarray:
    """From 0 to `white`, a range that widens to hold every value."""
    if values.dtype == np.uint16 and white == 65535:
        return values
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(values.min(initial=0)), float(values.max(initial=white))
    return ((values - low) * (65535 / (high - low)) + 0.5).astype(np.uint16)


def from_samples(samples: np.ndarray, embedded: object = None) -> Pixels:
    """From grey or RGB, with or without alpha. Grey with an `embedded` profile becomes sRGB."""
    samples = np.atleast_3d(samples)
    channels, white = samples.shape[2], np.iinfo(samples.dtype).max
    alpha = cv2.extractChannel(samples, channels - 1) if channels in (2, 4) else None
    rgb = cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB) if channels == 4 else samples
    if channels < 3:
        rgb = samples[..., 0]
        if mapping := colour.to_srgb(embedded, "L"):
            levels = np.asarray(mapping.apply(Image.frombytes("L", (256, 1), bytes(range(256)))))[0, :, 1] / 255
            table = white * np.interp(np.linspace(0, 255, white + 1), np.arange(256), levels)
            rgb = np.rint(table).astype(samples.dtype)[rgb]
        rgb = cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB)
    return Pixels(rgb, None if alpha is None or alpha.min() == white else alpha)


def decode_with_opencv(content: bytes) -> np.ndarray:
    """H×W×C samples at their own depth, in RGB order. Pillow has no mode for colour of over 8 bits."""
    try:
        samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise LiftError(f"the image cannot be decoded ({error.err})") from error
    if samples is None:
        raise LiftError("truncated or damaged image")
    return samples[..., None] if samples.ndim == 2 else samples.take([2, 1, 0, 3][: samples.shape[2]], axis=2)


def deep_grey(image: Image.Image) -> np.ndarray:
    """Pillow's own conversion clips at 255."""
    values = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    grey = to_16_bits(values, 2 ** tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1 if "16" in image.mode else 1)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        grey = ~grey
    if "transparency" in image.info:
        return np.dstack([grey, (values != image.info["transparency"]) * np.uint16(65535)])
    return grey


def png_layout(image: Image.Image) -> str:
    """How a PNG that is not yet decoded stores its samples, in Pillow's terms."""
    tiles = getattr(image, "tile", None)
    return tiles[0].args if image.format == "PNG" and tiles else ""


def scale_colour_key(image: Image.Image) -> Image.Image:
    """Pillow brings 2-, 4- and 16-bit PNG samples to 8 bits, but not the value that marks them transparent."""
    layout = png_layout(image)
    if "transparency" not in image.info or not layout:
        return image
    key, image = image.info["transparency"], image.copy()
    if layout == "RGB;16B":
        image.info["transparency"] = tuple(value >> 8 for value in key)
    elif layout in ("L;2", "L;4") and key <= (top := 2 ** int(layout[-1]) - 1):  # Pillow 13 may have scaled it
        image.info["transparency"] = key * 255 // top
    return image


def from_pillow(image: Image.Image) -> Pixels:
    """RGB keeps its values. Grey and CMYK become sRGB."""
    embedded = image.info.get("icc_profile")
    if image.mode[0] in "IF":
        return from_samples(deep_grey(image), embedded)
    image, is_grey = scale_colour_key(image), image.mode in ("1", "L", "LA", "La")
    if image.mode == "CMYK" and (mapping := colour.to_srgb(embedded, "CMYK")):
        image = mapping.apply(image)
    mode = ("L" if is_grey else "RGB") + "A" * image.has_transparency_data
    return from_samples(np.asarray(image if image.mode == mode else image.convert(mode)), embedded)
