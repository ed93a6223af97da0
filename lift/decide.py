"""Turn the network's doubt into decisions: a thing is in or out, and only edges are soft."""

from __future__ import annotations

import cv2
import numpy as np

# In pixels of the network's matte.
WIDEST_SOFT_EDGE = 9
LONGEST_WISP = 16
# A separate piece smaller than this share of the largest one, and not close to a larger piece, is a speck.
SPECK_SHARE = 0.02


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def without_ghosts(matte: np.ndarray) -> np.ndarray:
    """Round partial alpha wherever it spreads too wide to be an edge."""
    partial = ((matte > 20) & (matte < 235)).astype(np.uint8)
    ghost = cv2.morphologyEx(partial, cv2.MORPH_OPEN, square(WIDEST_SOFT_EDGE))
    if not ghost.any():
        return matte
    _, rounded = cv2.threshold(cv2.GaussianBlur(matte, (5, 5), 0), 127, 255, cv2.THRESH_BINARY)
    return cv2.copyTo(cv2.blur(rounded, (3, 3)), cv2.dilate(ghost, square(5)), matte.copy())


def without_specks(matte: np.ndarray) -> np.ndarray:
    """Keep the sizeable pieces and whatever lies near them or hangs from them."""
    solid = (matte > 127).astype(np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(solid, square(7)), ltype=cv2.CV_16U)
    if count == 1:
        return np.zeros_like(matte)
    if count > 2:
        areas = np.bincount(labels[solid > 0], minlength=count)
        solid &= (areas >= SPECK_SHARE * areas.max())[labels]
    reach = cv2.blur(cv2.dilate(solid * 255, square(2 * LONGEST_WISP + 1)), (9, 9))
    return cv2.multiply(matte, reach, scale=1 / 255)


def decide(alpha: np.ndarray) -> np.ndarray:
    """The network's H×W float alpha as a uint8 matte with no ghosts, specks or haze."""
    return without_specks(without_ghosts(cv2.convertScaleAbs(alpha, alpha=255)))
