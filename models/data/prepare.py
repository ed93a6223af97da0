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

from models.data.sets import Example, add_example, list_examples, read_layer, read_pixels
from models.data.sources import SOURCES, Source

# The correlation of two thumbnails over which they count as one photo.
SAME_PHOTO = 0.96
THUMBNAIL = 24
UNLABELLED_SIDE, LEAST_SIDE = 512, 220


def thumbnail(photo: Path) -> np.ndarray:
    """A unit vector that resizing, re-exposing and JPEG hardly change."""
    grey = read_pixels(photo, cv2.IMREAD_REDUCED_GRAYSCALE_4)
    small = cv2.resize(grey, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    return (small - small.mean()) / (THUMBNAIL * small.std() + 1e-3)


def read_mask(path: Path) -> np.ndarray:
    if path.suffix != ".mat":
        return np.asarray(Image.open(path).convert("L"))
    (labels,) = (array for name, array in loadmat(path).items() if not name.startswith("__"))
    return (labels > 0.5) * np.uint8(255)


def add_unlabelled(folder: Path, photo: Path) -> None:
    """Named by content, because these sets repeat both names and photos."""
    colour = read_layer(Example(photo, None), UNLABELLED_SIDE).colour
    if max(colour.shape) >= LEAST_SIDE:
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
    parser.add_argument("out", type=Path)
    parser.add_argument("--tests", type=Path, nargs="*", default=[], help="test sets, whose photos to keep out")
    options = parser.parse_args(arguments)
    if missing := [folder for folder in options.tests if not list_examples(folder)]:
        parser.error(f"{missing[0]}: no photos under images/")
    tests = [thumbnail(example.image) for folder in options.tests for example in list_examples(folder)]
    test_thumbnails = np.array(tests, np.float32).reshape(-1, THUMBNAIL**2)
    for name, source in SOURCES.items():
        checkout, out = options.checkouts / Path(source.repository).name, options.out / name
        if checkout.is_dir():
            (out / "images").mkdir(parents=True, exist_ok=True)
            lay_out(source, checkout, out, test_thumbnails)
            print(f"{name}: {len(list_examples(out))} photos")
        else:
            print(f"{name}: needs github.com/{source.repository} at {source.commit}, checked out as {checkout}")


if __name__ == "__main__":
    main()
