"""Lay a source out as a set."""

from __future__ import annotations

import hashlib
import io
import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.io import loadmat

from lift import LiftError
from lift.imaging.geometry import fitted
from models.data.layer import Layer, bleed, resize, trim
from models.data.origins import Files, matching
from models.data.sets import add_layer, write_file, write_mask
from models.data.sources import Source

# The correlation of two thumbnails over which they count as one photo.
SAME_PHOTO = 0.96
THUMBNAIL = 24
MAX_SIDES = {"unlabelled": 512, "backdrops": 1600, "cutouts": 1200}
MIN_SIDE, MAX_CUTOUT_PIXELS = 200, 10_000_000


def thumbnail(content: bytes) -> np.ndarray | None:
    """A unit vector that resizing, re-exposing and JPEG hardly change. None for a broken file."""
    grey = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_4) if content else None
    if grey is None:
        return None
    small = cv2.resize(grey, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    return (small - small.mean()) / (THUMBNAIL * small.std() + 1e-3)


def decode_mask(content: bytes, path: str) -> np.ndarray:
    if not path.endswith(".mat"):
        return np.asarray(Image.open(io.BytesIO(content)).convert("L"))
    (labels,) = (array for name, array in loadmat(io.BytesIO(content)).items() if not name.startswith("__"))
    return (labels > 0.5) * np.uint8(255)


def add_cutout(folder: Path, name: str, content: bytes) -> None:
    """Left out if it is tiny, faint, or a plain rectangle."""
    width, height = np.frombuffer(content[16:24], ">u4").tolist()  # Pillow will not even open the largest
    if not MIN_SIDE**2 <= width * height <= MAX_CUTOUT_PIXELS:
        return
    image = Image.open(io.BytesIO(content)).convert("RGBA")
    image.thumbnail((MAX_SIDES["cutouts"],) * 2)
    pixels = np.pad(np.asarray(image), ((4, 4), (4, 4), (0, 0)))
    layer = trim(Layer(pixels[..., :3], np.ascontiguousarray(pixels[..., 3])), margin=4)
    solid, touched = np.mean(layer.alpha > 250), np.mean(layer.alpha > 5)
    if max(layer.alpha.shape) >= MIN_SIDE and 0.04 < solid < 0.88 and solid > 0.8 * touched:
        colour = cv2.copyTo(layer.colour, (layer.alpha > 30).view(np.uint8), bleed(layer).colour)
        add_layer(folder, name, Layer(colour, layer.alpha))


def add_shrunk(folder: Path, content: bytes, longest: int) -> None:
    """Named by content, because these sets repeat both names and photos."""
    colour = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))
    if max(colour.shape) >= MIN_SIDE:
        small = cv2.imencode(".jpg", resize(colour, *fitted(colour.shape[1], colour.shape[0], longest)))[1].tobytes()
        write_file(folder / "images" / f"{hashlib.sha256(content).hexdigest()[:16]}.jpg", small)


def lay_out(source: Source, files: Files, folder: Path, test_thumbnails: np.ndarray | None = None) -> None:
    """Photos that look like one of the `test_thumbnails` are left out."""
    images, masks = (matching(files, pattern) for pattern in (source.images, source.masks))
    others = {path: found[1] for path in files if source.files and (found := re.fullmatch(source.files, path))}
    if not (images if source.images else others):
        raise LiftError(f"{source.origin[0]}: it has none of the files that are wanted")
    for path, name in others.items():
        write_file(folder / f"{name}{Path(path).suffix}", files[path]())
    for name, path in images.items():
        if source.masks and name not in masks:
            continue
        content = files[path]()
        if source.kind == "cutouts":
            add_cutout(folder, name, content)
        elif test_thumbnails is not None and not is_new(content, test_thumbnails):
            print(f"{path}: left out, as it is broken or looks like a test photo")
        elif source.kind in MAX_SIDES:
            add_shrunk(folder, content, MAX_SIDES[source.kind])
        else:
            write_file(folder / "images" / f"{name}{Path(path).suffix.lower()}", content)
            if source.masks:
                write_mask(folder, name, decode_mask(files[masks[name]](), masks[name]))


def is_new(content: bytes, test_thumbnails: np.ndarray) -> bool:
    small = thumbnail(content)
    return small is not None and not (test_thumbnails @ small > SAME_PHOTO).any()
