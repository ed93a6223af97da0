"""A user's own labelled photos, in whichever layout they come, checked before any training."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from lift import LiftError
from lift.imaging import colour
from lift.imaging.geometry import fitted
from lift.imaging.orientation import Turned
from lift.imaging.photo import Photo
from lift.io.folders import photos_in
from lift.io.metadata import orientation_of
from lift.io.read import explained, open_image, read_photo
from models.data.coco import CocoPhoto, annotation_mask, read_coco
from models.data.layer import Layer, label_map, resize

LONGEST = 768
# A mask with no more values than this holds classes, not opacities.
MAX_CLASSES = 32


class Item(NamedTuple):
    """A shrunk photo, its alpha and any instance numbers, compressed so that thousands fit in memory."""

    name: str
    photo: np.ndarray
    planes: np.ndarray
    has_subject: bool
    is_cutout: bool

    def unpack(self) -> tuple[Layer, np.ndarray]:
        photo, planes = (np.asarray(cv2.imdecode(part, cv2.IMREAD_UNCHANGED)) for part in (self.photo, self.planes))
        alpha, labels = np.vsplit(planes, 2)
        return Layer(photo, alpha), labels


def pack(name: str, photo: Photo, alpha: np.ndarray, labels: np.ndarray | None = None, is_cutout: bool = False) -> Item:
    size = fitted(photo.width, photo.height, LONGEST)
    rgb = colour.convert(
        resize(photo.pixels, *size) if is_cutout else photo.view(photo.frame, size), photo.profile, None
    )
    alpha = resize(alpha, *size)
    labels = np.zeros_like(alpha) if labels is None else cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    encoded = cv2.imencode(".png" if is_cutout else ".jpg", rgb)[1], cv2.imencode(".png", np.vstack([alpha, labels]))[1]
    return Item(name, *encoded, bool(alpha.any()), is_cutout)


def lined_up(mask: np.ndarray, photo: Photo, path: Path) -> np.ndarray:
    """A mask drawn on the upright photo is kept; one drawn on its pixels as they are stored is turned."""
    if mask.shape != (photo.height, photo.width):
        with path.open("rb") as file:
            mask = Turned(mask, orientation_of(open_image(file))).upright()
    if mask.shape != (photo.height, photo.width):
        raise LiftError(
            f"{path}: the photo is {photo.width}x{photo.height}, but its mask is {mask.shape[1]}x{mask.shape[0]}"
        )
    return mask


def read_mask(path: Path) -> np.ndarray:
    """0/1, 0/255, soft, palette, coloured or transparent, as H×W uint8 alpha."""
    picture = read_photo(path)
    with explained(path), path.open("rb") as file:
        image = open_image(file)
        stored = Turned(np.asarray(image), orientation_of(image)).upright()
    if picture.alpha is not None:
        return picture.alpha
    grey = picture.pixels.max(axis=2)
    levels = stored if stored.ndim == 2 and (image.mode != "P" or grey.min() > 0) else grey
    is_coloured = (grey - picture.pixels.min(axis=2)).max() > MAX_CLASSES
    if len(np.unique(levels)) <= MAX_CLASSES:
        # JPEG rings around an edge, and those faint values are no classes.
        ringing = min(levels.max() // 2, MAX_CLASSES) if image.format == "JPEG" else 0
        return (levels > ringing) * np.uint8(255)
    return (grey > MAX_CLASSES) * np.uint8(255) if is_coloured else grey


def masked_item(path: Path, masks: list[Path]) -> Item:
    if len(masks) != 1:
        cause = (
            "its mask is missing (an all-black one marks a photo with no subject)"
            if not masks
            else "it has several masks"
        )
        raise LiftError(f"{path}: {cause}")
    photo = read_photo(path)
    return pack(str(path.with_suffix("")), photo, lined_up(read_mask(masks[0]), photo, path))


def cutout_item(path: Path) -> Item:
    photo = read_photo(path)
    if photo.alpha is None:
        raise LiftError(
            f"{path}: not a cutout, as it has no transparency; photos need masks/ beside images/, or COCO JSON"
        )
    return pack(str(path.with_suffix("")), photo, photo.alpha, is_cutout=True)


def coco_item(listed: CocoPhoto) -> Item:
    if len(listed.matches) != 1:
        raise LiftError(
            f"{listed.name}: {'several files have this name' if listed.matches else 'the photo is missing'}"
        )
    (path,) = listed.matches
    photo = read_photo(path)
    size = listed.size if all(listed.size) else (photo.width, photo.height)
    alpha, things = np.zeros(size[::-1], np.uint8), []
    for annotation in listed.annotations:
        with explained(path):
            mask = annotation_mask(annotation, size)
        alpha |= mask
        if not annotation.get("iscrowd"):  # a crowd is part of the subject, but not a thing to touch
            things.append(mask)
    labels = lined_up(label_map(things), photo, path) if things else None
    return pack(str(path.with_suffix("")), photo, lined_up(alpha, photo, path), labels)


def coco_readers(files: list[Path], root: Path, categories: Collection[str]) -> Iterator[Callable[[], Item]]:
    for path in files:
        photos = read_coco(path, root, categories)
        claims = Counter(match for listed in photos for match in listed.matches)
        for listed in photos:
            # A file that two entries end up at belongs to the one that names its folder.
            folders = listed.name.replace("\\", "/").split("/")[:-1]
            own = [match for match in listed.matches if claims[match] == 1 or folders[-1:] == [match.parent.name]]
            yield partial(coco_item, listed._replace(matches=own if len(listed.matches) == 1 else listed.matches))


def pictures_in(folder: Path) -> Iterator[Path]:
    """lift's own cutouts and masks, once corrected, make good labels."""
    return photos_in(folder, with_outputs=True)


def readers(data: Path, categories: Collection[str]) -> Iterator[Callable[[], Item]]:
    is_masked = (data / "images").is_dir() and (data / "masks").is_dir()
    found = (
        []
        if is_masked
        else [path for path in sorted(data.rglob("[!.]*.json")) if b'"annotations"' in path.read_bytes()]
    )
    coco_files = [data] if data.is_file() else found
    if categories and not coco_files:
        raise LiftError(f"{data}: --categories needs COCO JSON")
    if coco_files:
        root = data if data.is_dir() else data.parent.parent if data.parent.name == "annotations" else data.parent
        yield from coco_readers(coco_files, root, categories)
    elif is_masked:
        masks = defaultdict(list)
        for path in pictures_in(data / "masks"):
            masks[path.relative_to(data / "masks").with_suffix("")].append(path)
        for path in pictures_in(data / "images"):
            yield partial(masked_item, path, masks[path.relative_to(data / "images").with_suffix("")])
    else:
        yield from (partial(cutout_item, path) for path in pictures_in(data))


def read_user_set(data: Path, categories: Collection[str] = ()) -> list[Item]:
    """Raises a LiftError with a line for every file that is wrong."""
    if not data.exists():
        raise LiftError(f"{data}: no such file or folder")
    items, problems = [], []
    for read in tqdm(list(readers(data.absolute(), categories)), desc="checking", leave=False, disable=None):
        try:
            items.append(read())
        except LiftError as error:
            problems.append(str(error))
    if problems:
        raise LiftError("\n".join(problems))
    return items
