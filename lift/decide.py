"""Turn the network's doubt into decisions: a thing is in or out, and only edges are soft."""

from __future__ import annotations

import cv2
import numpy as np

from lift.masks import square, widened

# In pixels of the network's matte.
WIDEST_SOFT_EDGE = 9
LONGEST_WISP = 16
NEIGHBOURHOOD = 61
WIDEST_BITE = 15
# Levels of the uint8 matte under and over which the network is sure.
SURELY_OUT, SURELY_IN = 20, 235
# A separate piece smaller than this share of the largest one, and not close to a larger piece, is a speck.
SPECK_SHARE = 0.02


def doubtful_holes(inside: np.ndarray, matte: np.ndarray, ghost: np.ndarray) -> np.ndarray:
    """The holes in `inside` that come from a ghost, and that the network is mostly unsure of."""
    count, holes = cv2.connectedComponents(np.pad(~inside, 1, constant_values=True).view(np.uint8), connectivity=4)
    if count <= 2:
        return np.zeros_like(inside)
    outside, holes = holes[0, 0], holes[1:-1, 1:-1]
    area, sure, haunted = (
        np.bincount(holes[where], minlength=count) for where in (~inside, matte < SURELY_OUT // 2, ghost)
    )
    is_doubtful = (haunted > 0) & (sure < 0.25 * area)
    is_doubtful[[0, outside]] = False
    return np.take(is_doubtful, np.asarray(holes, np.intp))


def without_ghosts(matte: np.ndarray) -> np.ndarray:
    """Round partial alpha wherever it spreads too wide to be an edge."""
    around = square(WIDEST_SOFT_EDGE)
    result = matte * (cv2.dilate(matte, around) > SURELY_OUT)
    is_partial = (matte > SURELY_OUT) & (matte < SURELY_IN)
    ghost = cv2.morphologyEx(is_partial.view(np.uint8), cv2.MORPH_OPEN, around)
    if ghost.any():
        region, inside = widened(ghost, 5) & is_partial, matte > 127
        # A ghost's own mean has most of the say, so that it tends to go in or out whole.
        total, weight = (
            cv2.boxFilter(part, cv2.CV_32F, (NEIGHBOURHOOD,) * 2)[region] for part in (matte * ghost, ghost)
        )
        inside[region] = 0.35 * cv2.GaussianBlur(matte, (5, 5), 0)[region] + 0.65 * total / weight > 127
        # A ghost that is nearly all in would otherwise be left with ragged bites.
        inside |= region & cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, square(WIDEST_BITE)).view(bool)
        holes = doubtful_holes(inside, matte, ghost > 0)
        rounded = cv2.blur((inside | holes) * np.uint8(255), (3, 3))
        cv2.copyTo(rounded, cv2.dilate((region | holes).view(np.uint8), square(3)), result)
    result[cv2.erode(result, around) > 127] = 255
    return result


def without_specks(matte: np.ndarray) -> np.ndarray:
    """Keep the sizeable pieces and whatever lies near them or hangs from them."""
    solid = (matte > 127).astype(np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(solid, square(7)), ltype=cv2.CV_16U)
    if count == 1:
        return np.zeros_like(matte)
    if count > 2:
        areas = np.bincount(labels[solid > 0], minlength=count)
        solid &= (areas >= SPECK_SHARE * areas.max()).take(labels)
    reach = cv2.blur(cv2.dilate(solid * 255, square(2 * LONGEST_WISP + 1)), (9, 9))
    return cv2.multiply(matte, reach, scale=1 / 255)


def decide(alpha: np.ndarray) -> np.ndarray:
    """The network's H×W float alpha as a uint8 matte with no ghosts, specks or haze."""
    return without_specks(without_ghosts(cv2.convertScaleAbs(alpha, alpha=255)))
