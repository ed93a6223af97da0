"""What a camera and its owner do to a scene: framing, exposure, blur, noise and JPEG."""

from __future__ import annotations

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, pick, resize


def crop(rng: Random, layer: Layer, least: float, size: int, labelled: bool = False) -> Layer:
    """A random window, each side at least `least` of the picture's, stretched to `size` and perhaps mirrored.

    A `labelled` layer's alpha holds numbers that must not be blended.
    """
    height, width = layer.alpha.shape
    share = np.clip(rng.uniform(least, 1.08) * rng.uniform(0.9, 1.1, 2), least, 1)
    rows, columns = max(round(height * share[0]), 1), max(round(width * share[1]), 1)
    top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
    colour, alpha = (part[top : top + rows, left : left + columns] for part in layer)
    alpha = (
        cv2.resize(alpha, (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
        if labelled
        else resize(alpha, size, size)
    )
    parts = [resize(colour, size, size), alpha]
    return Layer(*[cv2.flip(part, 1) for part in parts] if rng.random() < 0.5 else parts)


def tilt(rng: Random, layer: Layer, degrees: float) -> Layer:
    height, width = layer.alpha.shape
    angle = rng.uniform(-degrees, degrees)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1 + abs(angle) / 120)
    return Layer(*[cv2.warpAffine(part, matrix, (width, height), borderMode=cv2.BORDER_REFLECT) for part in layer])


def border(rng: Random, layer: Layer) -> Layer:
    """Plain bars on two sides or on all four, as on a screenshot or a print. The size stays."""
    height, width = layer.alpha.shape
    bar = log_uniform(rng, 0.05, 0.2)
    down, across = pick(rng, ((bar, 0), (0, bar), (bar / 4, bar / 4), (bar / 2, bar / 2)))
    rows, columns = round(down * height), round(across * width)
    ink = pick(rng, ([0] * 3, [0] * 3, [255] * 3, [255] * 3, rng.integers(0, 256, 3).tolist()))
    colour, alpha = (resize(part, width - 2 * columns, height - 2 * rows) for part in layer)
    margins = rows, rows, columns, columns
    return Layer(
        cv2.copyMakeBorder(colour, *margins, cv2.BORDER_CONSTANT, value=ink),
        cv2.copyMakeBorder(alpha, *margins, cv2.BORDER_CONSTANT),
    )


def expose(rng: Random, image: np.ndarray, strength: float = 1.0) -> np.ndarray:
    """Random saturation, white balance, brightness, contrast and gamma; now and then black and white."""
    if rng.random() < 0.1:
        strength *= 2.2  # dim rooms, lamplight and glare
    saturation = 0.0 if rng.random() < 0.04 * strength else 1 + strength * rng.uniform(-0.3, 0.3)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3)
    gains = np.exp(strength * (rng.normal(0, 0.12) + rng.normal(0, 0.04, (3, 1))))
    lift = np.full((3, 1), strength * rng.normal(0, 8))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(strength * rng.normal(0, 0.15))
    return cv2.LUT(cv2.transform(image, np.hstack([gains * mix, lift])), np.rint(curve).astype(np.uint8))


def blur_kernel(rng: Random, radius: float) -> np.ndarray:
    """A lens's disc, or a third of the time a streak of motion."""
    reach = int(np.ceil(radius))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    kernel = np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)
    if rng.random() < 0.33:
        angle = rng.uniform(0, np.pi)
        kernel *= np.clip(1 - np.abs(x * np.sin(angle) - y * np.cos(angle)), 0, 1)
    return np.asarray(kernel / kernel.sum(), np.float32)


def develop(rng: Random, image: np.ndarray) -> np.ndarray:
    """Sensor noise, sharpening and JPEG over the whole frame, which hides where its parts came from."""
    if rng.random() < 0.3:
        tile = rng.normal(128, log_uniform(rng, 1, 7), (96, 96, 3)).clip(0, 255).astype(np.uint8)
        noise = cv2.copyMakeBorder(tile, 0, image.shape[0], 0, image.shape[1], cv2.BORDER_WRAP)
        image = cv2.addWeighted(image, 1, noise[: image.shape[0], : image.shape[1]], 1, -128)
    if rng.random() < 0.3:
        amount = rng.uniform(0.2, 1.0)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 1.0), -amount, 0)
    if rng.random() < 0.35:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image
