"""Start from a mask that the user brings, in place of the network's own."""

from __future__ import annotations

import cv2
import numpy as np

from lift.errors import LiftError
from lift.imaging.masks import square, steepened
from lift.imaging.matte import Coarse, Matte
from lift.imaging.photo import Photo, Pyramid
from lift.io.read import Source, read_photo
from lift.matting.clean import without_haze
from lift.matting.pipeline import SQUARE, Pipeline, near_outline, with_context
from lift.matting.upsample import empty_matte
from lift.runtime.cues import Cue
from lift.selection.instances import distance_to

LEEWAY = 24  # how far the outline may move, in the network's pixels
SURE = 230


def read_mask(source: Source) -> Photo:
    """As any photo; and arrays of booleans, or of floats from 0 to 1."""
    if isinstance(source, np.ndarray) and source.dtype.kind in "bfi":
        most = 255 if source.dtype.kind == "i" else 1
        if not ((source >= 0) & (source <= most + 1e-3)).all():
            raise LiftError(f"a mask of type {source.dtype} must hold values from 0 to {most}")
        source = np.rint(source * (255 // most)).astype(np.uint8)
    return read_photo(source)


def levels_of(mask: Photo) -> np.ndarray:
    """At the network's size: a cutout's alpha, or else a picture's brightness, where the brightest is solid."""
    is_cutout = mask.alpha is not None and mask.alpha.min() < 128
    levels = mask.alpha if mask.alpha is not None and is_cutout else np.maximum.reduce(cv2.split(mask.pixels))
    levels = cv2.convertScaleAbs(levels, alpha=255 / max(int(levels.max()), 1))
    stretched = Pyramid(levels).view(mask.frame, SQUARE)
    slope = max(SQUARE[0] / max(levels.shape) / 2, 1)  # or a small mask's blur would pass for transparency
    return steepened(stretched, slope)


def own_alpha(photo: Photo) -> np.ndarray:
    """At the network's size."""
    if photo.alpha is None:
        raise LiftError("the photo has no transparency to keep as it is")
    return Pyramid(photo.alpha).view(photo.frame, SQUARE)


def middles(mask: np.ndarray) -> np.ndarray:
    """Of the sure straps, small pieces and small holes of a uint8 mask, which are too narrow to have an inside."""
    depths = (distance_to(~sure) for sure in (mask > SURE, mask < 255 - SURE))
    around = square(LEEWAY + 1)
    first, second = ((depth > 0.6 * cv2.dilate(depth, around)) & (depth > 0) for depth in depths)
    return np.asarray(first | second)


def redrawn(photo: Photo, rough: Coarse, pipeline: Pipeline) -> Coarse:
    """The mask says what the subject is, so only its outline may move."""
    box = rough._replace(matte=rough.matte * (rough.matte > 127)).subject_box()
    if box is None:
        return rough
    look = pipeline.look(photo, with_context(box, photo))
    given = rough.view(look.coarse.window, SQUARE)
    matte = without_haze(pipeline.correct(photo, look, given, Cue("redraw")))
    return Coarse(np.where(middles(given), given, near_outline(matte, given, LEEWAY)), look.coarse.window)


def finish_rough(pipeline: Pipeline, photo: Photo, rough: Coarse) -> Matte:
    return pipeline.upsample(photo, redrawn(photo, rough, pipeline))


def finish_as_is(pipeline: Pipeline, photo: Photo, coarse: Coarse) -> Matte:
    """The file's own alpha and colours."""
    nothing = empty_matte(photo)
    return nothing if photo.alpha is None else nothing._replace(alpha=photo.alpha)
