"""The one loader: a path, bytes, a PIL image or an array becomes an upright Photo."""

from __future__ import annotations

import io
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from lift import float_tiff, pixels
from lift.buffers import borrow
from lift.errors import LiftError, TooLargeError
from lift.photo import Photo

Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | Photo

MOST_PIXELS = 256_000_000
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
FORMAT_NAMES = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP or GIF"
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What Pillow's decoders raise on a damaged file.
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, IndexError, struct.error)

_pillow_limit_lock = threading.RLock()


@contextmanager
def _without_pillow_limit() -> Iterator[None]:
    """Pillow's size limit is lower than ours and belongs to the whole process, so it is only lifted briefly."""
    with _pillow_limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def explained(name: object) -> Iterator[None]:
    """Turn whatever reading raises into one line that names the file and the cause."""
    try:
        yield
    except LiftError as error:
        raise type(error)(f"{name}: {error}") from error
    except UnidentifiedImageError as error:
        raise LiftError(f"{name}: not a {FORMAT_NAMES} image that lift can read, or its header is damaged") from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged image ({' '.join(str(error).split())})"
        raise LiftError(f"{name}: {cause}") from error


def check_size(width: int, height: int, most_pixels: int = MOST_PIXELS) -> None:
    if not width or not height:
        raise LiftError("the image has no pixels")
    if width * height > most_pixels:
        raise TooLargeError(f"{width}x{height} is over the limit of {most_pixels / 10**6:g} megapixels")


def open_image(file: BinaryIO) -> Image.Image:
    """Identify a file by its content, reading only its header."""
    header = file.read(12)
    if not header:
        raise LiftError("the file is empty")
    formats = list(PILLOW_FORMATS)
    if header[4:8] == b"ftyp" and header[8:] in HEIF_BRANDS:
        import pillow_heif  # takes longer to import than a small photo takes to lift

        pillow_heif.register_heif_opener()
        formats.append("HEIF")
    with _without_pillow_limit():
        return Image.open(file, formats=formats)


def orientation_of(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except DAMAGE:
        return 1
    return orientation if isinstance(orientation, int) else 1


def code_points_of(image: Image.Image, file: BinaryIO | None) -> tuple[int, int] | None:
    """The colour primaries and transfer curve of a HEIC or AVIF file."""
    if described := image.info.get("nclx_profile"):
        return described["color_primaries"], described["transfer_characteristics"]
    if file is None or image.format != "AVIF":
        return None
    # Pillow does not pass these on. The primary image's `colr` box comes first.
    file.seek(0)
    _, found, rest = file.read(65536).partition(b"colrnclx")
    return struct.unpack_from(">HH", rest) if found else None


def plain_jpeg(image: Image.Image, file: BinaryIO) -> np.ndarray | None:
    """Decoded straight into an array: Pillow and OpenCV both copy, which takes half as long again.

    None for anything but a flawless RGB JPEG. Pillow tells a harmless flaw from damage.
    """
    if image.format not in ("JPEG", "MPO") or image.mode != "RGB":
        return None
    file.seek(0)
    try:
        return np.asarray(simplejpeg.decode_jpeg(file.read(), buffer=borrow(3 * image.width * image.height)))
    except ValueError:
        return None


def from_image(image: Image.Image, file: BinaryIO | None = None, path: Path | None = None) -> Photo:
    check_size(*image.size)
    if file is not None and (rgb := plain_jpeg(image, file)) is not None:
        alpha, profile = None, pixels.rgb_profile(image)
    else:
        is_huge = image.width * image.height > (Image.MAX_IMAGE_PIXELS or 0)
        with _without_pillow_limit() if is_huge else nullcontext():
            rgb, alpha, profile = pixels.from_pillow(image, code_points_of(image, file))
    # Asked after decoding, because the TIFF decoder applies the orientation itself and then drops it.
    return Photo(rgb, alpha, profile, path, orientation_of(image))


def from_array(array: np.ndarray) -> Photo:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3:
        raise LiftError(f"wanted height x width x 3 RGB values of type uint8, got {array.shape} of type {array.dtype}")
    check_size(array.shape[1], array.shape[0])
    # A copy, because results are worked out on demand and callers reuse their buffers.
    return Photo(np.array(array, order="C"))


def from_file(file: BinaryIO, most_pixels: int, path: Path | None = None) -> Photo:
    if tags := float_tiff.tags_of(file):
        check_size(*float_tiff.size_of(tags), most_pixels)
        return from_image(float_tiff.decode(file, tags), path=path)
    image = open_image(file)
    check_size(*image.size, most_pixels)
    return from_image(image, file, path)


def read_photo(source: Source, most_pixels: int = MOST_PIXELS) -> Photo:
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        with explained("array"):
            return from_array(source)
    if isinstance(source, Image.Image):
        name = getattr(source, "filename", None)
        with explained(name or "image"):
            return from_image(source, path=Path(os.fsdecode(name)).absolute() if name else None)
    if isinstance(source, bytes | bytearray | memoryview):
        with explained("image data"), io.BytesIO(source) as buffer:
            return from_file(buffer, most_pixels)
    if isinstance(source, str | os.PathLike):
        with explained(os.fspath(source)), open(source, "rb") as file:
            seekable = file if file.seekable() else io.BytesIO(file.read())
            return from_file(seekable, most_pixels, Path(source).absolute())
    raise LiftError(f"wanted a path, bytes, a PIL image or an RGB uint8 array, got {type(source).__name__}")
