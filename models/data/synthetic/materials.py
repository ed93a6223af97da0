"""Give a flat silhouette the look of metal or plastic, by lighting it as if it were rounded."""

from __future__ import annotations

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, pick, resize, smooth_noise, to_bytes

SPHERE = 48
METALS = ((235, 190, 90), (225, 225, 230), (215, 140, 100), (110, 112, 120))


def paint(rng: Random, texture: np.ndarray, width: int, height: int) -> np.ndarray:
    """A surface: a colour, some of the texture, and uneven light. Products are often white or black."""
    base = pick(rng, (np.full(3, rng.uniform(215, 250)), np.full(3, rng.uniform(8, 45)), *rng.uniform(10, 245, (3, 3))))
    mix = rng.uniform(0.15, 1) ** 2
    light = resize(to_bytes(base * (1 + 0.12 * smooth_noise(rng, 32, 32, 4)[..., None])), width, height)
    return cv2.addWeighted(resize(texture, width, height), mix, light, 1 - mix, 0)


def normals_of(alpha: np.ndarray, radius: float) -> np.ndarray:
    """H×W×2 float32: the x and y of the surface's normal, where edges are rounded off over `radius` pixels."""
    height, width = alpha.shape
    small = resize(alpha, (width + 1) // 2, (height + 1) // 2)
    depth = cv2.GaussianBlur(
        cv2.distanceTransform((small > 60).view(np.uint8), cv2.DIST_L2, 3), (0, 0), 1 + radius / 25
    )
    tilt = np.maximum(1 - 2 * depth / np.float32(radius), 0)
    slopes = [cv2.Sobel(depth, cv2.CV_32F, dx, 1 - dx, scale=-1 / 8) * tilt for dx in (1, 0)]
    return cv2.resize(cv2.merge(slopes), (width, height))


def lit_sphere(rng: Random, surroundings: np.ndarray, shine: float) -> np.ndarray:
    """By the normal's x and y: the diffuse light (128 is 1), and three channels of reflection."""
    y, x = np.mgrid[-1 : 1 : SPHERE * 1j, -1 : 1 : SPHERE * 1j]
    z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
    across, down, ambient = rng.normal(0, 0.5), rng.normal(-0.5, 0.3), rng.uniform(0.3, 0.85)
    diffuse = ambient + (1.1 - ambient) * np.maximum(across * x + down * y + 0.8 * z, 0)
    glint = np.exp(-(np.square(x - across / 2) + np.square(y - down / 2)) / log_uniform(rng, 0.005, 0.08))
    mirrored = (resize(surroundings, SPHERE, SPHERE) / 255) ** 2 * (0.15 + (1 - z) ** 2)[..., None]
    return to_bytes(np.dstack([255 * shine * (mirrored + glint[..., None]), 128 * diffuse]))


def looked_up(sphere: np.ndarray, normals: np.ndarray) -> np.ndarray:
    places = (normals + 1) * np.float32((SPHERE - 1) / 2)
    return cv2.remap(sphere, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def shaded(rng: Random, layer: Layer, surroundings: np.ndarray) -> Layer:
    """The layer's colours as a solid, more or less glossy thing."""
    normals = normals_of(layer.alpha, max(layer.alpha.shape) * log_uniform(rng, 0.008, 0.12))
    light = looked_up(lit_sphere(rng, surroundings, rng.uniform(0.05, 0.9)), normals)
    diffuse = cv2.cvtColor(cv2.extractChannel(light, 3), cv2.COLOR_GRAY2RGB)
    colour = cv2.add(cv2.multiply(layer.colour, diffuse, scale=1 / 128), cv2.cvtColor(light, cv2.COLOR_RGBA2RGB))
    return Layer(colour, layer.alpha)


def metallic(rng: Random, alpha: np.ndarray, surroundings: np.ndarray) -> Layer:
    """All reflection, in bands of light and dark that look like anything but one thing."""
    bands = 0.7 + rng.uniform(0.1, 0.4) * smooth_noise(rng, SPHERE, SPHERE, int(rng.integers(3, 10)))[..., None]
    sphere = to_bytes(pick(rng, METALS) * bands * (0.6 + resize(surroundings, SPHERE, SPHERE) / 255))
    return Layer(looked_up(sphere, normals_of(alpha, max(alpha.shape) * log_uniform(rng, 0.015, 0.1))), alpha)


def any_material(rng: Random, alpha: np.ndarray, texture: np.ndarray) -> Layer:
    if rng.random() < 0.35:
        return metallic(rng, alpha, texture)
    colour = paint(rng, texture, *alpha.shape[::-1])
    if rng.random() < 0.4:  # a border between two materials is no outline
        cut = round(len(alpha) * rng.uniform(0.15, 0.85))
        colour[cut:] = paint(rng, texture, *alpha.shape[::-1])[cut:]
    return shaded(rng, Layer(colour, alpha), texture)
