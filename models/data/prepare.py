"""Lay out the training sets from checkouts of their repositories: python -m models.data.prepare CHECKOUTS OUT"""

from __future__ import annotations

import argparse
import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.io import loadmat

from models.data.sets import Example, add_example, read_layer, read_pixels
from models.data.sources import SOURCES, Source

# The correlation of two thumbnails over which they count as one photo.
SAME_PHOTO = 0.96
UNLABELLED_SIDE, LEAST_SIDE = 512, 220


def thumbnail(photo: Path) -> np.ndarray:
    """A unit vector that resizing, re-exposing and JPEG hardly change."""
    grey = read_pixels(photo, cv2.IMREAD_REDUCED_GRAYSCALE_4)
    small = cv2.resize(grey, (24, 24), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    return (small - small.mean()) / (24 * small.std() + 1e-3)


def read_mask(path: Path) -> np.ndarray:
    if path.suffix != ".mat":
        return np.asarray(Image.open(path).convert("L"))
    (labels,) = (array for name, array in loadmat(path).items() if not name.startswith("__"))
    return (labels > 0.5) * np.uint8(255)


def add_unlabelled(folder: Path, photo: Path) -> None:
    """Named by content, because these sets repeat both names and photos."""
    colour = read_layer(Example(photo, None), UNLABELLED_SIDE).colour
    if max(colour.shape) >= LEAST_SIDE:
        (folder / "images").mkdir(parents=True, exist_ok=True)
        name = hashlib.sha256(colour.tobytes()).hexdigest()[:16]
        Image.fromarray(colour).save(folder / "images" / f"{name}.jpg", quality=80, optimize=True)


def lay_out(source: Source, checkout: Path, out: Path, test_thumbnails: np.ndarray) -> None:
    for photo in filter(source.keep, checkout.glob(source.images)):
        try:
            if (test_thumbnails @ thumbnail(photo) > SAME_PHOTO).any():
                print(f"{photo}: left out, as it looks like a test photo")
            elif out.name.startswith("unlabelled-"):
                add_unlabelled(out, photo)
            elif not source.mask:
                add_example(out, photo, None)
            elif (mask := checkout / source.mask.format(photo.stem)).exists():
                add_example(out, photo, read_mask(mask))
        except ValueError as error:  # scraped sets hold some broken files
            print(error)
    for file in checkout.glob(source.files) if source.files else ():
        shutil.copy(file, out)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, help="holds a folder named after each repository")
    parser.add_argument("out", type=Path, help="sets that are already here are left as they are")
    parser.add_argument("--tests", type=Path, nargs="*", default=[], help="test sets, whose photos to keep out")
    options = parser.parse_args(arguments)
    tests = [thumbnail(photo) for folder in options.tests for photo in (folder / "images").rglob("*.*")]
    for name, source in SOURCES.items():
        checkout, out = options.checkouts / Path(source.repository).name, options.out / name
        if not out.exists() and checkout.is_dir():
            lay_out(source, checkout, out, np.reshape(np.float32(tests), (-1, 24 * 24)))
        if out.exists():
            print(f"{name}: {len(list((out / 'images').iterdir()))} photos")
        else:
            print(f"{name}: needs github.com/{source.repository} at {source.commit}, checked out as {checkout}")


if __name__ == "__main__":
    main()
