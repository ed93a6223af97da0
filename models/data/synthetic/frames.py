"""Picture frames. What shows within one is the backdrop if it goes on outside, and a picture if it does not."""

from __future__ import annotations

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, over, pick, resize, scaled, to_bytes, trim
from models.data.synthetic.materials import METALS, paint, shaded
from models.data.synthetic.shapes import CANVAS, draw_frame, in_perspective

FILLED_SHARE = 0.3


def frame(rng: Random, picture: np.ndarray, texture: np.ndarray, longest: int) -> Layer:
    """Gilt, wood or paint, in ridges that follow the outline."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    draw_frame(rng, canvas)
    canvas = in_perspective(rng, canvas, pick(rng, (0, 0, 0.15)))
    alpha = scaled(trim(Layer(canvas, canvas), margin=8), longest).alpha
    height, width = alpha.shape
    within = cv2.fillConvexPoly(np.zeros_like(alpha), cv2.convexHull(cv2.findNonZero(alpha)), 1)
    depth = cv2.distanceTransform(within, cv2.DIST_L2, 5)
    ridges = (depth / (longest * log_uniform(rng, 0.004, 0.03))).astype(np.intp)
    light = 1 + rng.uniform(0.05, 0.45) * rng.uniform(-1, 0.6, ridges.max() + 1)
    colour = np.array(pick(rng, METALS)) if rng.random() < 0.4 else paint(rng, texture, width, height)
    layer = Layer(cv2.GaussianBlur(to_bytes(colour * light[ridges, None]), (0, 0), log_uniform(rng, 0.4, 2)), alpha)
    if rng.random() < 0.5:
        layer = shaded(rng, layer, texture)
    if rng.random() > FILLED_SHARE:
        return layer
    opening = np.where(depth > 2, np.uint8(255), np.uint8(0))
    behind = np.where(opening[..., None], resize(picture, width, height), layer.colour)
    return Layer(over(layer, behind), np.maximum(alpha, opening))
