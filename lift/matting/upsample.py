"""Bring a coarse matte to the photo's size with a guided filter whose coefficients are learned.

As in He and Sun 2015, "Fast Guided Filter", alpha is a linear function of each pixel's colour, with
coefficients worked out at a lower, working size. Only the pixels that the edge runs through are
evaluated; they are kept as a list, so there are no tiles and no seams.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.masks import square
from lift.imaging.matte import Coarse, Matte
from lift.imaging.photo import Photo
from lift.imaging.strips import map_strips
from lift.matting.foreground import local_colours, own_colours
from lift.matting.tiles import in_tiles
from lift.runtime import contract
from lift.runtime.model import Model, to_planes

# The edge network learned to enlarge a matte only so much.
MAX_ENLARGEMENT = 3.0
MAX_WORKING_SIDE = 16_000  # cv2.remap cannot sample a field of 32767
# In working pixels around the subject, even past the photo's own border: room for its edge to move.
MARGIN = 14
CLEAR, SOLID = 0.03, 0.97
FAINT = 0.08  # a patch that never rises above this is haze
UNDECIDED = 128
REMAP_COLUMNS = 1024
STRIP_PIXELS = 1_000_000  # few of them are on the edge


class Guide(NamedTuple):
    """The filter over `window` of the photo: `base` is h×w float32, `coefficients` is h/2×w/2×4 float32."""

    window: Box
    image: np.ndarray
    base: np.ndarray
    coefficients: np.ndarray


def empty_matte(photo: Photo) -> Matte:
    return Matte(np.zeros((photo.height, photo.width), np.uint8), np.zeros(0, np.int64), np.zeros((0, 3), np.uint8))


def learn_guide(photo: Photo, coarse: Coarse, edges: Model, working_pixels: int) -> Guide | None:
    """Run the edge network around the subject alone, so that a small subject gets the more detail."""
    window = coarse.subject_box()
    if window is None:
        return None
    zoom = min(
        1,
        math.sqrt(working_pixels / (window.width * window.height)),
        MAX_ENLARGEMENT * math.sqrt(math.prod(coarse.scale)),
        MAX_WORKING_SIDE / max(window.width, window.height),
    )
    window = window.grown(math.ceil(MARGIN / zoom))
    width, height = (
        math.ceil(side * zoom / contract.EDGE_STRIDE) * contract.EDGE_STRIDE for side in (window.width, window.height)
    )
    if zoom == 1:  # pad rather than stretch, to keep the photo's own pixels
        window = Box(window.left, window.top, window.left + width, window.top + height)
    image, enlarged = photo.view(window, (width, height)), coarse.view(window, (width, height))
    inputs = {"image": to_planes(image), "coarse": enlarged[None, None] * np.float32(1 / 255)}
    learned = in_tiles(edges, **inputs) if edges.terms.is_fixed else edges(**inputs)
    return Guide(window, image, learned["base"][0, 0], cv2.merge(list(learned["coefficients"][0])))


def trimap(base: np.ndarray) -> np.ndarray:
    """0 and 255 where the base is settled all around, so no texture can reach the alpha there; else UNDECIDED."""
    around = square(3)
    touched = cv2.dilate((base > FAINT).view(np.uint8), around)
    filled = cv2.erode((base > 1 - FAINT).view(np.uint8), around)
    return np.asarray(touched * UNDECIDED + filled * (255 - UNDECIDED))


def sample(field: np.ndarray, window: Box, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """N×C bilinear values of a `field` that covers `window`, at N pixels (float32) counted from its corner."""
    count = len(x)
    # cv2.remap takes its points as a picture, with sides under 32767.
    points = np.zeros((2, -(-count // REMAP_COLUMNS) * REMAP_COLUMNS), np.float32)
    for along, position, step in zip(
        points, (x, y), (field.shape[1] / window.width, field.shape[0] / window.height), strict=True
    ):
        along[:count] = position * step + (step - 1) / 2
    map_x, map_y = points.reshape(2, -1, REMAP_COLUMNS)
    values = cv2.remap(field, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(points.shape[1], -1)[:count]


def apply_guide(photo: Photo, guide: Guide, threads: int) -> Matte:
    """The full-size matte, and the subject's own colours wherever it is partly transparent."""
    matte, window = empty_matte(photo), guide.window
    area = window.within(photo.frame)
    inner = area.moved(-window.left, -window.top)
    codes = cv2.resize(trimap(guide.base), (window.width, len(guide.base)), interpolation=cv2.INTER_NEAREST_EXACT)
    code_rows = ((np.arange(inner.top, inner.bottom) + 0.5) * len(codes) / window.height).astype(int)
    front, back = local_colours(guide.image, guide.base)

    def refine(top: int, bottom: int) -> tuple[np.ndarray, np.ndarray]:
        strip = codes[code_rows[top:bottom], inner.left : inner.right]
        matte.alpha[area.slices][top:bottom] = strip
        rows, columns = np.divmod(np.flatnonzero(strip == UNDECIDED), area.width)
        if not len(rows):
            return matte.soft, matte.colours
        down, across = rows + (area.top + top), columns + area.left
        at = down * photo.width + across
        x, y = (columns + inner.left).astype(np.float32), (rows + (inner.top + top)).astype(np.float32)
        seen = photo.visible.at(down, across).astype(np.float32)
        weights = sample(guide.coefficients, window, x, y)
        alpha = sample(guide.base, window, x, y)[:, 0] + weights[:, 3] + np.einsum("nc,nc->n", weights[:, :3], seen)
        alpha = np.clip((alpha - CLEAR) / (SOLID - CLEAR), 0, 1)
        levels = (alpha * 255 + 0.5).astype(np.uint8)
        matte.alpha.ravel()[at] = levels

        is_soft = (levels > 0) & (levels < 255)
        if photo.alpha is not None:
            is_soft &= photo.alpha.ravel()[at] >= photo.solid_alpha  # the file's own soft pixels hold no backdrop
        soft = np.flatnonzero(is_soft)
        if not len(soft):
            return matte.soft, matte.colours
        nearby = (sample(field, window, x[soft], y[soft]) for field in (front, back))
        return at[soft], own_colours(seen.take(soft, axis=0), alpha[soft], *nearby)

    soft, colours = zip(*map_strips(refine, area.height, area.width, threads, STRIP_PIXELS), strict=True)
    if photo.alpha is not None:
        np.minimum(matte.alpha, photo.alpha, out=matte.alpha)
    return Matte(matte.alpha, np.concatenate(soft), np.concatenate(colours))


def upsample(photo: Photo, coarse: Coarse, edges: Model, working_pixels: int, threads: int) -> Matte:
    guide = learn_guide(photo, coarse, edges, working_pixels)
    return apply_guide(photo, guide, threads) if guide else empty_matte(photo)
