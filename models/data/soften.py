"""Recover soft alpha for the portraits whose backdrop is plain: python -m models.data.soften DATA

Hard masks never show what real hair looks like. Against a plain backdrop, closed-form matting (Levin et al. 2008)
recovers it well. At DUTS's size it only blurs the edge, so those photos are left alone.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from pymatting import estimate_alpha_cf
from tqdm import tqdm

from models.data.layer import Layer, bleed, to_bytes
from models.data.sets import add_example, list_examples, new_set, read_layer

# As shares of the photo's long side: how far in and out of the mask the true edge may lie.
INSIDE, OUTSIDE = 0.012, 0.03
LEAST_PLAINNESS = 6.5
# Partial alpha that is wider than this on average is a shadow or haze.
WIDEST_EDGE = 0.009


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


def soft_alpha(photo: Layer) -> np.ndarray | None:
    """None where the result could not be trusted."""
    if plainness(photo) < LEAST_PLAINNESS:
        return None
    solid = photo.alpha > 127
    trimap = np.select([share_inside(solid) > INSIDE, share_inside(~solid) > OUTSIDE], [1, 0], 0.5)
    alpha = estimate_alpha_cf(photo.colour / 255, trimap, laplacian_kwargs={"epsilon": 1e-6}, cg_kwargs={"rtol": 1e-4})
    alpha = (alpha - 0.06) / 0.86
    width = np.count_nonzero((alpha > 0.1) & (alpha < 0.9)) / np.count_nonzero(rim_of(solid))
    return to_bytes(255 * alpha) if width < WIDEST_EDGE * max(solid.shape) else None


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    root = parser.parse_args(arguments).data
    with new_set(root / "soft-portraits") as folder:
        for example in tqdm(list_examples(root / "portraits"), mininterval=5):
            if (alpha := soft_alpha(read_layer(example))) is not None:
                add_example(folder, example.image, alpha)


if __name__ == "__main__":
    main()
