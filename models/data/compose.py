"""Put foregrounds on a backdrop so that nothing but their nature tells them from it."""

from __future__ import annotations

from functools import reduce

import cv2
import numpy as np

from lift.colour import union
from models.data.camera import blur_kernel
from models.data.layer import Layer, Random, bleed, cut_sides, log_uniform, over, resize, to_bytes, trim


def cut_out(photo: Layer, longest: int, soft: bool) -> Layer:
    """Lift a labelled subject at about `longest` pixels. Whatever its label got wrong, its alpha is now exact."""
    subject = bleed(trim(photo, margin=8))
    scale = longest / max(subject.alpha.shape)
    width, height = (max(round(side * scale), 2) for side in subject.alpha.shape[::-1])
    alpha = resize(subject.alpha, width, height)
    if not soft:
        # Round off the label's staircase, then bring its outline back to about one pixel.
        sigma = 0.8 * max(scale, 1)
        alpha = cv2.addWeighted(cv2.GaussianBlur(alpha, (0, 0), sigma), 2 * sigma, alpha, 0, 127.5 - 255 * sigma - 15)
    return Layer(resize(subject.colour, width, height), alpha)


def place(rng: Random, layer: Layer, size: int, spread: float) -> Layer:
    """The layer on a size×size canvas, nearer the middle if `spread` is under 1.

    A side where it was cut off stays out of the frame.
    """
    height, width = layer.alpha.shape
    left, top, right, bottom = cut_sides(layer)

    def position(extent: int, cut_before: bool, cut_after: bool) -> float:
        if cut_after:
            return size - extent / 2 + 3
        if cut_before:
            return extent / 2 - 3
        return size / 2 + rng.uniform(-0.55, 0.55) * spread * abs(size - extent)

    angle = 0 if left or top or right or bottom else rng.normal(0, 8)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    # What is too tall for the frame loses its feet rather than its head.
    down = height / 2 + rng.uniform(-0.05, 0.15) * size if height > 1.05 * size else position(height, top, bottom)
    matrix[:, 2] += position(width, left, right) - width / 2, down - height / 2
    if not angle:
        matrix = matrix.round()
    colour = cv2.warpAffine(layer.colour, matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)
    return Layer(colour, cv2.warpAffine(layer.alpha, matrix, (size, size)))


def match_colour(rng: Random, layer: Layer, backdrop: np.ndarray) -> Layer:
    """Tint the layer part of the way towards the backdrop's light."""
    ambient = np.array(cv2.mean(backdrop[::8, ::8])[:3]) + 30
    gains = (ambient / ambient.mean()) ** rng.uniform(0, 0.5) * (ambient.mean() / 150) ** rng.uniform(0, 0.4)
    return Layer(cv2.transform(layer.colour, np.diag(gains)), layer.alpha)


def cast_shadow(rng: Random, alpha: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    """Darken the backdrop behind the subject, or on the ground under it. A shadow is never part of the matte."""
    size = len(alpha)
    small = resize(alpha, 128, 128)
    _, top, _, height = cv2.boundingRect(small)
    ground = top + height
    if rng.random() < 0.5:
        squash, shear = rng.uniform(0.08, 0.35), rng.normal(0, 0.4)
        matrix = np.array([[1, shear, -shear * ground], [0, squash, (1 - squash) * ground + 1]])
    else:
        matrix = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.normal(2, 2)]])
    shadow = cv2.GaussianBlur(cv2.warpAffine(small, matrix, (128, 128)), (0, 0), log_uniform(rng, 0.7, 5))
    light = cv2.cvtColor(resize(to_bytes(255 - rng.uniform(0.2, 0.7) * shadow), size, size), cv2.COLOR_GRAY2RGB)
    return cv2.multiply(backdrop, light, scale=1 / 255)


def arrange(
    rng: Random, foregrounds: list[Layer], backdrop: np.ndarray, spread: float = 1
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The foregrounds, back to front, on a square backdrop, and where each one's alpha ended up."""
    size, image, alphas = len(backdrop), backdrop, []
    for foreground in foregrounds:
        layer = place(rng, match_colour(rng, foreground, backdrop), size, spread)
        if rng.random() < 0.2:
            kernel = blur_kernel(rng, log_uniform(rng, 0.8, 3.5) * size / 512)
            layer = Layer(*[cv2.filter2D(part, -1, kernel) for part in layer])
        if rng.random() < 0.5:
            image = cast_shadow(rng, layer.alpha, image)
        image = over(layer, image)
        alphas.append(layer.alpha)
    return image, alphas


def compose(rng: Random, foregrounds: list[Layer], backdrop: np.ndarray) -> Layer:
    """The foregrounds on a backdrop that may be out of focus, with the matte of them all."""
    if rng.random() < 0.4:
        backdrop = cv2.GaussianBlur(backdrop, (0, 0), log_uniform(rng, 0.6, 4))
    image, alphas = arrange(rng, foregrounds, backdrop)
    return Layer(image, reduce(union, alphas))
