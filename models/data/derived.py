"""Sets that are worked out from other sets."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from lift.imaging.geometry import Box, bounding_box, fitted
from lift.matting.foreground import local_colours, own_colours
from models.data.layer import Layer, bleed, resize, to_bytes, trim

# As shares of the photo's long side: how far in and out of the mask the true edge may lie.
INSIDE, OUTSIDE = 0.012, 0.03
MIN_PLAINNESS = 6.5
# Partial alpha that is wider than this on average is a shadow or haze.
MAX_EDGE_WIDTH = 0.009
MIN_SEE_THROUGH = 0.2
CONTEXT, FRAMED_SIDE = 0.15, 1500


def share_inside(mask: np.ndarray) -> np.ndarray:
    """How far inside the mask each pixel is, as a share of the long side."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3) / max(mask.shape)


def rim_of(mask: np.ndarray) -> np.ndarray:
    return mask & ~cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def plainness(photo: Layer) -> float:
    """How far the subject's rim stands out from the backdrop, over how much the backdrop varies there."""
    solid = photo.alpha > 127
    away = share_inside(~solid)
    ring = (away > INSIDE) & (away < 2 * OUTSIDE)
    if not ring.any():
        return 0.0
    front, back = (bleed(Layer(photo.colour, mask * np.uint8(255))).colour for mask in (solid, away > INSIDE))
    contrast = cv2.absdiff(front, back)[rim_of(solid)].max(axis=1)
    grain = cv2.absdiff(photo.colour, cv2.medianBlur(photo.colour, 5))[ring].max(axis=1)
    return float(np.percentile(contrast, 15) / (np.percentile(grain, 90) + 2))


def softened(photo: Layer) -> Layer | None:
    """Against a plain backdrop, closed-form matting (Levin et al. 2008) recovers the hair that a hard mask omits."""
    from pymatting import estimate_alpha_cf  # compiles for a minute when first imported

    if plainness(photo) < MIN_PLAINNESS:
        return None
    solid = photo.alpha > 127
    trimap = np.select([share_inside(solid) > INSIDE, share_inside(~solid) > OUTSIDE], [1, 0], 0.5)
    alpha = estimate_alpha_cf(photo.colour / 255, trimap, laplacian_kwargs={"epsilon": 1e-6}, cg_kwargs={"rtol": 1e-4})
    alpha = (alpha - 0.06) / 0.86
    width = np.count_nonzero((alpha > 0.1) & (alpha < 0.9)) / np.count_nonzero(rim_of(solid))
    return Layer(photo.colour, to_bytes(255 * alpha)) if width < MAX_EDGE_WIDTH * max(solid.shape) else None


def unmixed(photo: Layer) -> Layer:
    """A photo with true alpha, as a cutout whose soft pixels hold none of the old backdrop."""
    height, width = photo.alpha.shape
    alpha = photo.alpha / np.float32(255)
    front, back = (resize(field, width, height).reshape(-1, 4) for field in local_colours(photo.colour, alpha))
    colour, mixed = photo.colour.copy().reshape(-1, 3), np.flatnonzero(photo.alpha < 255)
    colour[mixed] = own_colours(colour[mixed].astype(np.float32), alpha.ravel()[mixed], front[mixed], back[mixed])
    return trim(Layer(colour.reshape(height, width, 3), photo.alpha), margin=8)


def if_see_through(photo: Layer) -> Layer | None:
    """Glass, smoke and seed heads are few among photos with true alpha. As a set, they can be drawn more often."""
    partial = cv2.erode(((photo.alpha > 10) & (photo.alpha < 235)).view(np.uint8), np.ones((9, 9), np.uint8))
    return photo if np.count_nonzero(partial) > MIN_SEE_THROUGH * np.count_nonzero(photo.alpha > 10) else None


def framed(photo: Layer) -> Layer:
    """Around the subject, which in a large photo may be one thing of many. Shrinking makes a hard mask's edge soft."""
    height, width = photo.alpha.shape
    box = bounding_box(photo.alpha) or Box(0, 0, width, height)
    box = box.grown(round(CONTEXT * max(box.width, box.height))).within(Box(0, 0, width, height))
    return Layer(*[resize(part[box.slices], *fitted(box.width, box.height, FRAMED_SIDE)) for part in photo])


def keyed(photo: Layer) -> Layer | None:
    """A product on pure white, as a cutout. None unless it stands out crisply all around."""
    red, green, blue = cv2.split(photo.colour)
    darkest = cv2.min(cv2.min(red, green), blue)
    count, gaps = cv2.connectedComponents((darkest > 222).view(np.uint8), connectivity=4)
    area, white = (np.bincount(each, minlength=count) for each in (gaps.ravel(), gaps[darkest >= 252]))
    is_backdrop = (white > 0.6 * area) & (area > 30)
    is_backdrop[0] = False
    solid = cv2.medianBlur(np.where(is_backdrop, np.uint8(0), np.uint8(255)).take(np.asarray(gaps, np.intp)), 5)
    beyond = cv2.dilate(solid, np.ones((17, 17))) > cv2.dilate(solid, np.ones((7, 7)))
    if not beyond.any() or np.mean(darkest[beyond] < 246) > 0.05:
        return None
    alpha = cv2.GaussianBlur(cv2.erode(solid, np.ones((3, 3))), (0, 0), 0.8)
    return bleed(trim(Layer(photo.colour, alpha), margin=8))


# For each set, the one that it comes from, and how. A photo that gives None is left out.
DERIVED: dict[str, tuple[str, Callable[[Layer], Layer | None]]] = {
    "soft-portraits": ("portraits", softened),
    "aim-cutouts": ("aim", unmixed),
    "aim-see-through": ("aim", if_see_through),
    "dis-subjects": ("dis", framed),
    "dis-cutouts": ("dis-subjects", unmixed),
    "render-cutouts": ("renders", unmixed),
    "scan-cutouts": ("scan-renders", unmixed),
    "product-cutouts": ("products", keyed),
}
