"""Rendered 3D products: bottles, vases, mugs, boxes and balls, lit and glossy, with exact alpha."""

from __future__ import annotations

import cv2
import numpy as np

from models.data.layer import Layer, Random, bleed, log_uniform, pick, resize, to_bytes
from models.data.synthetic.materials import paint

RINGS = 20


def lathe(rng: Random, sides: int) -> np.ndarray:
    """A closed surface of revolution as a rings×sides×3 grid. With four sides it is a box."""
    knots = rng.uniform(0.15, 0.6, rng.integers(2, 6)) if sides > 4 else np.full(2, rng.uniform(0.4, 0.8))
    profile = np.interp(np.linspace(0, len(knots) - 1, RINGS + 2), np.arange(len(knots)), knots)
    radii = np.pad(np.convolve(profile, np.ones(3) / 3, "valid"), 1)[:, None]
    heights = np.pad(np.linspace(-1, 1, RINGS), 1, "edge")[:, None] * rng.uniform(0.35, 0.8)
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return np.stack(np.broadcast_arrays(radii * np.cos(angles), heights, radii * np.sin(angles)), axis=-1)


def ellipsoid(rng: Random) -> np.ndarray:
    """A ball, an egg or a pebble, as a grid like a lathe's."""
    down, around = np.meshgrid(np.linspace(0, np.pi, RINGS + 2), np.linspace(0, 2 * np.pi, 49), indexing="ij")
    sphere = np.stack([np.sin(down) * np.cos(around), -np.cos(down), np.sin(down) * np.sin(around)], axis=-1)
    return np.asarray(sphere * rng.uniform(pick(rng, (0.5, 0.88)), 0.9, 3))


def handle(rng: Random, offset: float) -> np.ndarray:
    """A torus standing beside the axis."""
    around, across = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(0, 2 * np.pi, 9), indexing="ij")
    tube = rng.uniform(0.02, 0.06)
    reach = rng.uniform(0.18, 0.3) + tube * np.cos(across)
    return np.stack([offset + reach * np.cos(around), reach * np.sin(around), tube * np.sin(across)], axis=-1)


def quads(grid: np.ndarray) -> np.ndarray:
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4, 3)


def rendered_solid(rng: Random, texture: np.ndarray, size: int) -> Layer:
    sides = pick(rng, (4, 36, 36))
    body = lathe(rng, sides)
    faces = quads(body)
    if sides > 4 and rng.random() < 0.4:
        faces = np.concatenate([faces, quads(handle(rng, body[RINGS // 2, 0, 0]))])
    return rendered(rng, faces, texture, size, is_smooth=sides > 4)


def rendered_ball(rng: Random, texture: np.ndarray, size: int) -> Layer:
    return rendered(rng, quads(ellipsoid(rng)), texture, size, is_smooth=True)


def rendered(rng: Random, faces: np.ndarray, texture: np.ndarray, size: int, is_smooth: bool) -> Layer:
    """Draw the faces' normals from back to front, then light them (Blinn-Phong)."""
    spin, _ = cv2.Rodrigues(np.array([0, rng.normal(0, 0.7), 0]))
    tip, _ = cv2.Rodrigues(np.array([rng.uniform(-0.6, 0), 0, rng.normal(0, 0.12)]))
    faces = faces @ (tip @ spin).T
    normals = np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1])
    normals *= np.sign(normals[:, 2:]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)

    light = np.array([rng.normal(0, 0.7), rng.normal(-0.5, 0.4), 1])
    light /= np.linalg.norm(light)
    halfway = (light + [0, 0, 1]) / np.linalg.norm(light + [0, 0, 1])
    ambient = rng.uniform(0.45, 0.85)
    diffuse = ambient + (1.05 - ambient) * np.maximum(normals @ light, 0)
    gloss = rng.uniform(0, 0.6) * np.maximum(normals @ halfway, 0) ** log_uniform(rng, 8, 80)
    values = np.stack([128 * diffuse, 255 * gloss, np.full(len(faces), 255)], axis=1).tolist()

    canvas = np.zeros((2 * size, 2 * size, 3), np.uint8)
    corners = ((faces[..., :2] / (1.3 - 0.15 * faces[..., 2:]) + 1) * size).astype(np.int32)
    for index in np.argsort(faces[..., 2].mean(axis=1)):
        cv2.fillConvexPoly(canvas, corners[index], values[index])
    drawn = resize(canvas, size, size)
    alpha = np.ascontiguousarray(drawn[..., 2])
    smoothing = size // 40 + 1 if is_smooth else 1
    lit = cv2.blur(bleed(Layer(drawn, alpha)).colour, (smoothing, smoothing)).astype(np.float32)
    return Layer(to_bytes(paint(rng, texture, size, size) * lit[..., :1] / 128 + lit[..., 1:2]), alpha)
