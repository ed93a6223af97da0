"""Photo sets on disk: `<set>/images/<name>.<suffix>`, with `<set>/masks/<name>.png` where there are masks."""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from models.data.layer import Layer, resize

VALIDATION_SHARE = 0.04


class Example(NamedTuple):
    image: Path
    mask: Path | None


def list_examples(folder: Path) -> list[Example]:
    images, masks = folder / "images", folder / "masks"
    paths = sorted(path for path in images.rglob("*") if path.is_file())
    if not masks.is_dir():
        return [Example(path, None) for path in paths]
    return [Example(path, masks / path.relative_to(images).with_suffix(".png")) for path in paths]


def is_held_out(example: Example, share: float = VALIDATION_SHARE) -> bool:
    """By name, so that a photo stays on its side of the split when others are added."""
    return zlib.crc32(example.image.stem.encode()) < share * 2**32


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


def read_cutout(example: Example) -> Layer:
    """An RGBA file, as a layer."""
    pixels = read_pixels(example.image, cv2.IMREAD_UNCHANGED)
    return Layer(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGB), np.ascontiguousarray(pixels[..., 3]))


@contextmanager
def new_set(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `folder` once it is whole."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    (partial / "images").mkdir(parents=True)
    yield partial
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def add_example(folder: Path, image: Path, alpha: np.ndarray | None) -> None:
    """Copy a photo into a set under its own name, which keeps it on its side of the split."""
    shutil.copy(image, folder / "images")
    if alpha is not None:
        (folder / "masks").mkdir(exist_ok=True)
        cv2.imencode(".png", alpha)[1].tofile(folder / "masks" / f"{image.stem}.png")
