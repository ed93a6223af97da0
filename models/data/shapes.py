"""Flat synthetic foregrounds with exact alpha: plush blobs, wheels, wire frames and logos."""

from __future__ import annotations

import string

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, pick, resize, smooth_noise, to_bytes

# Shapes are drawn with hard edges on this large canvas; shrinking them gives true coverage.
CANVAS = 1024
CENTRE = np.array([CANVAS / 2, CANVAS / 2])


def direction(angle: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def fill(canvas: np.ndarray, points: np.ndarray, value: int = 255) -> None:
    cv2.fillPoly(canvas, [points.astype(np.int32)], value)


def stroke(canvas: np.ndarray, points: np.ndarray, thickness: float, closed: bool = False) -> None:
    cv2.polylines(canvas, [points.astype(np.int32)], closed, 255, max(round(thickness), 2))


def lump(rng: Random, centre: np.ndarray, radius: float, wobble: float = 0.3) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 160, endpoint=False)
    ripple = sum(rng.normal(0, wobble / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in range(2, 7))
    return np.asarray(centre + radius * np.exp(ripple)[:, None] * direction(angles))


def arc(rng: Random, start: np.ndarray, heading: float, length: float) -> np.ndarray:
    angles = heading + rng.normal(0, 0.7) * np.linspace(0, 1, 24)
    return np.asarray(start + np.cumsum(direction(angles) * length / 24, axis=0))


def draw_creature(rng: Random, canvas: np.ndarray) -> None:
    """A body with limbs, legs or antennae, and sometimes a hole."""
    fill(canvas, lump(rng, CENTRE, rng.uniform(170, 260)))
    thickness = log_uniform(rng, 3, 70)
    for _ in range(rng.integers(0, 8)):
        stroke(canvas, arc(rng, CENTRE, rng.uniform(0, 7), rng.uniform(300, 460)), thickness)
    if rng.random() < 0.25:
        fill(canvas, lump(rng, CENTRE + rng.normal(0, 50, 2), rng.uniform(30, 110)), 0)


def draw_wheel(rng: Random, canvas: np.ndarray) -> None:
    """A ring, mostly with a hub and spokes."""
    squash = np.array([rng.uniform(0.5, 1), 1]) * 440
    stroke(canvas, CENTRE + squash * direction(np.linspace(0, 2 * np.pi, 200)), rng.uniform(25, 110), closed=True)
    if rng.random() < 0.75:
        fill(canvas, lump(rng, CENTRE, rng.uniform(30, 110), 0.02))
        thickness = log_uniform(rng, 3, 26)
        for angle in np.linspace(0, 2 * np.pi, rng.integers(3, 26), endpoint=False):
            stroke(canvas, np.stack([CENTRE, CENTRE + squash * direction(angle)]), thickness)


def draw_basket(rng: Random, canvas: np.ndarray) -> None:
    """A wire mesh on a solid base."""
    thickness = log_uniform(rng, 3, 14)
    for at in np.linspace(150, 870, rng.integers(4, 16)):
        stroke(canvas, np.array([[at, 150], [0.8 * at + 102, 800]]), thickness)
        inset = (at - 150) / 10
        stroke(canvas, np.array([[150 + inset, 0.9 * at + 15], [870 - inset, 0.9 * at + 15]]), thickness)
    stroke(canvas, np.array([[150, 150], [870, 150], [798, 800], [222, 800]]), 3 * thickness, closed=True)
    fill(canvas, np.array([[222, 800], [798, 800], [798, 900], [222, 900]]))


def draw_logo(rng: Random, canvas: np.ndarray) -> None:
    """A star or polygon over a short word."""
    corners = 2 * int(rng.integers(2, 8))
    radii = np.resize([280, rng.uniform(120, 280)], corners)[:, None]
    fill(canvas, CENTRE - [0, 140] + radii * direction(np.linspace(0, 2 * np.pi, corners, endpoint=False)))
    word = "".join(rng.choice(list(string.ascii_uppercase), rng.integers(3, 6)))
    cv2.putText(canvas, word, (140, 880), cv2.FONT_HERSHEY_DUPLEX, 30 / len(word), 255, int(rng.integers(12, 34)))


def paint(rng: Random, texture: np.ndarray, size: int) -> np.ndarray:
    """A size×size×3 surface: a random colour, some of the texture, and uneven light."""
    base = np.full(3, rng.uniform(215, 250)) if rng.random() < 0.15 else rng.uniform(10, 245, 3)
    mix = rng.uniform(0.05, 1)
    light = 1 + 0.12 * smooth_noise(rng, 32, 32, 4)[..., None]
    return cv2.addWeighted(resize(texture, size, size), mix, resize(to_bytes(base * light), size, size), 1 - mix, 0)


def flat_shape(rng: Random, texture: np.ndarray, size: int) -> Layer:
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    pick(rng, (draw_creature, draw_creature, draw_wheel, draw_basket, draw_logo))(rng, canvas)
    return Layer(paint(rng, texture, size), cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA))
