"""Photo sets on disk: `<set>/images/<name>.<suffix>`, with `<set>/masks/<name>.png` where there are masks."""

from __future__ import annotations

import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lift import LiftError
from models.data.layer import Layer, resize

HELD_OUT_SHARE = 0.04
# The only real soft alpha, and a small set: 4% of it could not tell two networks apart.
HELD_OUT_SHARES = dict.fromkeys(("aim", "aim-cutouts", "aim-see-through"), 0.15)
# The part of a name that decides, where a COCO photo is in other sets too, or a product is in many photos.
SUBJECT_NAMES = {
    "coco-objects": r"\d{12}",
    **dict.fromkeys(("products", "product-cutouts"), r"[a-z]+\d+"),
    **dict.fromkeys(("renders", "render-cutouts", "scan-renders", "scan-cutouts"), r"[^+]+"),
}


class Example(NamedTuple):
    image: Path
    mask: Path | None


def list_examples(folder: Path) -> list[Example]:
    images, masks = folder / "images", folder / "masks"
    paths = sorted(path for path in images.rglob("*") if path.is_file())
    if not masks.is_dir():
        return [Example(path, None) for path in paths]
    return [Example(path, masks / path.relative_to(images).with_suffix(".png")) for path in paths]


def is_held_out(example: Example) -> bool:
    """By name, so that a photo stays on its side of the split when others are added."""
    name, stem = example.image.parents[1].name, example.image.stem
    subject = re.search(SUBJECT_NAMES.get(name, ".*"), stem)
    return zlib.crc32((subject[0] if subject else stem).encode()) < HELD_OUT_SHARES.get(name, HELD_OUT_SHARE) * 2**32


def one_side(folder: Path, held_out: bool) -> list[Example]:
    if examples := [example for example in list_examples(folder) if is_held_out(example) == held_out]:
        return examples
    raise LiftError(f"{folder}: no {'held-out' if held_out else 'training'} photos; see python -m models.data --help")


def read_pixels(path: Path, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.stat().st_size else None
    if pixels is None:
        raise ValueError(f"{path}: not a readable image")
    return pixels


def read_layer(example: Example, longest: float = 1024) -> Layer:
    """The photo and its mask (zeros where it has none), no more than `longest` pixels on a side."""
    colour = read_pixels(example.image, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
    height, width = colour.shape[:2]
    alpha = read_pixels(example.mask, cv2.IMREAD_GRAYSCALE) if example.mask else np.zeros((height, width), np.uint8)
    scale = min(1.0, longest / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return Layer(resize(colour, *size), resize(alpha, *size))


@contextmanager
def new_set(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `folder` once it is whole."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_mask(folder: Path, name: str, alpha: np.ndarray, kind: str = "masks") -> None:
    write_file(folder / kind / f"{name}.png", cv2.imencode(".png", alpha)[1].tobytes())


def add_layer(folder: Path, name: str, layer: Layer) -> None:
    """A photo made from another keeps its name, and so its side of the split."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    content = cv2.imencode(".jpg", cv2.cvtColor(layer.colour, cv2.COLOR_RGB2BGR), options)[1].tobytes()
    write_file(folder / "images" / f"{name}.jpg", content)
    write_mask(folder, name, layer.alpha)


def digest_of(*paths: Path) -> str:
    """Of the content of these files, and of those under these folders."""
    files = [file for path in paths for file in sorted([path, *path.rglob("*")]) if file.is_file()]
    checksum = 0
    for file in files:
        checksum = zlib.crc32(file.read_bytes(), zlib.crc32(os.fsencode(file.name), checksum))
    return f"{len(files)} files, {checksum:08x}"
