"""Put foregrounds on a backdrop so that nothing but their nature tells them from it."""

from __future__ import annotations

from functools import reduce

import cv2
import numpy as np

from lift.imaging.colour import union
from models.data.camera import blur_kernel
from models.data.layer import (
    Layer,
    Random,
    bleed,
    cut_sides,
    log_uniform,
    over,
    pick,
    resize,
    scaled,
    smooth_noise,
    to_bytes,
    trim,
)


def cut_out(photo: Layer, longest: int, soft: bool) -> Layer:
    """Lift a labelled subject at about `longest` pixels. Whatever its label got wrong, its alpha is now exact."""
    subject = bleed(trim(photo, margin=8))
    colour, alpha = scaled(subject, longest)
    if not soft:
        # Round off the label's staircase, then bring its outline back to about one pixel.
        sigma = 0.8 * max(longest / max(subject.alpha.shape), 1)
        alpha = cv2.addWeighted(cv2.GaussianBlur(alpha, (0, 0), sigma), 2 * sigma, alpha, 0, 127.5 - 255 * sigma - 15)
    return Layer(colour, alpha)


def place(rng: Random, layer: Layer, size: int, spread: float, tilt: float = 6) -> Layer:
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

    angle = 0 if left or top or right or bottom else rng.normal(0, tilt)
    matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1), float)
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
    small = resize(alpha, 128, 128)
    _, top, _, height = cv2.boundingRect(small)
    ground = top + height
    if rng.random() < 0.5:
        squash, shear = rng.uniform(0.08, 0.35), rng.normal(0, 0.4)
        matrix = np.array([[1, shear, -shear * ground], [0, squash, (1 - squash) * ground + 1]])
    else:
        matrix = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.normal(2, 2)]])
    shadow = cv2.GaussianBlur(cv2.warpAffine(small, matrix, (128, 128)), (0, 0), log_uniform(rng, 0.7, 5))
    return darkened(backdrop, rng.uniform(0.2, 0.7) / 255 * shadow)


def rows_of(alpha: np.ndarray, length: float) -> np.ndarray:
    """H×1: 1 at the subject's foot and below, falling to 0 over `length` of its height above."""
    _, top, _, height = cv2.boundingRect(alpha)
    return np.clip(1 + (np.arange(len(alpha))[:, None] - top - height) / (length * height + 1), 0, 1)


def darkened(image: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """`shade` is from 0 to 1, at any size."""
    light = resize(to_bytes(255 - 255 * shade), *image.shape[1::-1])
    return cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def in_its_own_shadow(rng: Random, layer: Layer, backdrop: np.ndarray) -> tuple[Layer, np.ndarray]:
    """Standing on the ground: its underside and the floor there are both dark, with hardly an edge between."""
    small = resize(layer.alpha, 192, 192)
    foot = rows_of(small, rng.uniform(0.1, 0.5))
    beneath = cv2.dilate(small, np.ones((rng.integers(2, 14), rng.integers(3, 22))), anchor=(-1, 1))
    beneath = np.roll(beneath, rng.integers(1, 8), axis=0) * np.minimum(2 * foot, 1) / 255
    near, far = (cv2.GaussianBlur(beneath, (0, 0), sigma) for sigma in (log_uniform(rng, 0.6, 3), rng.uniform(4, 9)))
    if rng.random() < 0.3:  # a glossy floor
        _, top, _, height = cv2.boundingRect(layer.alpha)
        flip = np.array([[1, 0, 0], [0, -1, 2 * (top + height) - rng.uniform(0, 0.04) * height]])
        colour, alpha = (cv2.blur(cv2.warpAffine(part, flip, part.shape[1::-1]), (3, 7)) for part in layer)
        fade = np.clip(1 - (np.arange(len(alpha))[:, None] - top - height) / (0.4 * height + 1), 0, 1)
        backdrop = over(Layer(colour, (alpha * (rng.uniform(0.1, 0.45) * fade)).astype(np.uint8)), backdrop)
    floor = darkened(backdrop, 1 - (1 - rng.uniform(0.5, 0.95) * near) * (1 - rng.uniform(0.1, 0.6) * far))
    return Layer(darkened(layer.colour, rng.uniform(0.2, 0.9) * foot), layer.alpha), floor


def with_light_wrap(rng: Random, layer: Layer, backdrop: np.ndarray) -> Layer:
    """A rim that reflects the backdrop is still wholly the subject's."""
    side = 2 * round(log_uniform(rng, 1, 8) * len(backdrop) / 512) + 1
    rim = cv2.convertScaleAbs(cv2.blur(~layer.alpha, (side, side)), alpha=rng.uniform(0.2, 1))
    return Layer(over(Layer(cv2.blur(backdrop, (31, 31)), rim), layer.colour), layer.alpha)


def camouflage(rng: Random, layer: Layer, backdrop: np.ndarray) -> np.ndarray:
    """The backdrop, brought near to the subject's own colour: white on white, or black on black."""
    share = rng.uniform(0.4, 0.85)
    own = np.array(cv2.mean(layer.colour, (layer.alpha > 127).view(np.uint8))[:3]) * rng.uniform(0.75, 1.3)
    light = to_bytes(own * (1 + 0.06 * smooth_noise(rng, 16, 16, 3)[..., None]))
    return cv2.addWeighted(backdrop, 1 - share, resize(light, *backdrop.shape[1::-1]), share, 0)


def arrange(
    rng: Random, foregrounds: list[Layer], backdrop: np.ndarray, spread: float = 1
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The foregrounds, back to front, on a square backdrop, and where each one's alpha ended up."""
    size, image, alphas = len(backdrop), backdrop, []
    for foreground in foregrounds:
        layer = place(rng, match_colour(rng, foreground, backdrop), size, spread, tilt=pick(rng, (0, 6, 6)))
        if rng.random() < 0.15:
            kernel = blur_kernel(rng, log_uniform(rng, 0.8, 3) * size / 640)
            layer = Layer(*[cv2.filter2D(part, -1, kernel) for part in layer])
        if rng.random() < 0.25:
            layer = with_light_wrap(rng, layer, backdrop)
        if (shadow := rng.random()) < 0.3:
            image = cast_shadow(rng, layer.alpha, image)
        elif shadow < 0.65 and not cut_sides(layer)[3]:
            layer, image = in_its_own_shadow(rng, layer, image)
        image = over(layer, image)
        alphas.append(layer.alpha)
    return image, alphas


def compose(rng: Random, foregrounds: list[Layer], backdrop: np.ndarray) -> Layer:
    """The foregrounds on a backdrop that may be out of focus, with the matte of them all."""
    if rng.random() < 0.4:
        backdrop = cv2.GaussianBlur(backdrop, (0, 0), log_uniform(rng, 0.6, 4))
    if rng.random() < 0.2:
        backdrop = camouflage(rng, foregrounds[0], backdrop)
    image, alphas = arrange(rng, foregrounds, backdrop)
    return Layer(image, reduce(union, alphas))
