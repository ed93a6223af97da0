"""Floating-point colour TIFF, for which Pillow has no mode."""

from __future__ import annotations

from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as tiff

from lift.errors import LiftError
from lift.pixels import to_8_bits

Tags = tiff.ImageFileDirectory_v2
FLOAT, RGB, INTERLEAVED, PREMULTIPLIED, NOT_ALPHA = 3, 2, 1, (1,), (0,)
BRIGHTEST_PERCENTILE = 99  # the sun in an HDR photo would otherwise leave the rest black


def tags_of(file: BinaryIO) -> Tags | None:
    """None for any other kind of file."""
    header = file.read(8)
    is_float_rgb = False
    if header.startswith((b"II*\0", b"MM\0*")):
        tags = Tags(header)
        file.seek(tags.next)
        tags.load(file)
        is_float_rgb = FLOAT in tags.get(tiff.SAMPLEFORMAT, ()) and tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == RGB
    file.seek(0)
    return tags if is_float_rgb else None


def size_of(tags: Tags) -> tuple[int, int]:
    return tags.get(tiff.IMAGEWIDTH, 0), tags.get(tiff.IMAGELENGTH, 0)


def decode(file: BinaryIO, tags: Tags) -> Image.Image:
    """Upright, and at 8 bits."""
    # OpenCV would scramble separate planes without complaint.
    if tags.get(tiff.PLANAR_CONFIGURATION, INTERLEAVED) != INTERLEAVED or 16 in tags.get(tiff.BITSPERSAMPLE, ()):
        raise LiftError("a floating-point colour TIFF must have interleaved samples of 32 or 64 bits")
    try:
        stored = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise LiftError(f"this floating-point TIFF cannot be decoded ({error.err})") from error
    if stored is None:
        raise LiftError("truncated or damaged TIFF")
    rgb, alpha = stored[..., 2::-1], stored[..., 3:]
    if tags.get(tiff.EXTRASAMPLES) == NOT_ALPHA:
        alpha = alpha[..., :0]
    elif tags.get(tiff.EXTRASAMPLES) == PREMULTIPLIED:
        rgb = rgb / np.where(alpha > 0, alpha, 1)
    white = max(np.nanpercentile(rgb[::4, ::4], BRIGHTEST_PERCENTILE, method="lower"), 1)
    image = Image.fromarray(np.dstack([to_8_bits(rgb.clip(0, white)), to_8_bits(alpha)]))
    image.info["icc_profile"] = tags.get(tiff.ICCPROFILE)
    return image
