"""Tumblers, stemmed glasses and bottles, empty or filled, as see-through as their glass."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, pick, resize, scaled, smooth_noise, to_bytes, trim
from models.data.synthetic.materials import SPHERE, looked_up, paint, shaded

HEIGHT, CANVAS, RINGS, SIDES = 440, 640, 640, 900
DRINKS = ((110, 15, 25), (225, 160, 30), (235, 215, 130), (60, 25, 12), (240, 130, 20), (240, 238, 230), (90, 150, 40))


class Vessel(NamedTuple):
    """Rings from the top down, in pixels, seen from `tilt` radians above. Those from `floor` on are solid glass."""

    depths: np.ndarray
    radii: np.ndarray
    floor: int
    tilt: float
    is_bottle: bool

    def cover(self, first: int, stop: int, scale: float = 1) -> np.ndarray:
        """From 0 to 1: where these rings, as discs, lie in the picture."""
        canvas = np.zeros((CANVAS, CANVAS), np.uint8)
        for depth, radius in zip(self.depths[first:stop], scale * self.radii[first:stop], strict=True):
            centre = CANVAS / 2, CANVAS / 2 + depth * np.cos(self.tilt)
            cv2.ellipse(canvas, (centre, (2 * radius, 2 * radius * np.sin(self.tilt) + 1), 0), 255, -1)
        return cv2.GaussianBlur(canvas, (0, 0), 0.7) / np.float32(255)


def vessel(rng: Random) -> Vessel:
    shape, wide, taper = pick(rng, ("tumbler", "stemmed", "bottle")), rng.uniform(0.15, 0.38), rng.uniform(0.6, 1.05)
    floor = rng.uniform(0.4, 0.75) if shape == "stemmed" else rng.uniform(0.84, 0.97)
    if shape == "tumbler":
        knots = [(0, wide * 1.2), (0.5, wide * rng.uniform(0.6, 0.7) * (1 + taper)), (1, wide * 1.2 * taper)]
    elif shape == "stemmed":
        stem, belly = rng.uniform(0.012, 0.035), wide * rng.uniform(0.8, 1)
        knots = [(0, wide * taper), (0.55 * floor, belly), (0.85 * floor, 0.75 * belly), (floor + 0.03, stem)]
        knots += [(0.93, stem), (0.975, 2 * stem), (1, 0.8 * wide)]
    else:
        neck, shoulder = wide * rng.uniform(0.2, 0.85), rng.uniform(0.08, 0.3)
        knots = [(0, neck), (shoulder, neck), (shoulder + rng.uniform(0.03, 0.2), wide), (1, wide * taper**0.3)]
    points = np.array(knots)
    # Evenly along the outline, so that a flat foot has as many rings as a wall.
    along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    rings = np.stack([np.interp(np.linspace(0, along[-1], RINGS), along, each) for each in points.T], axis=1)
    depths, radii = cv2.GaussianBlur(rings, (1, 0), 0, sigmaY=rng.uniform(8, 26), borderType=cv2.BORDER_REPLICATE).T
    first_solid = int(np.searchsorted(depths, floor))
    return Vessel(HEIGHT * (depths - 0.5), HEIGHT * radii, first_solid, rng.uniform(0.02, 0.45), shape == "bottle")


def reflections(rng: Random) -> np.ndarray:
    """By the normal's x and y: how bright a wall's lamps and windows are, and how light its own glass looks."""
    lamps = np.zeros((SPHERE, SPHERE), np.float32)
    for left, top in rng.integers(0, (SPHERE, SPHERE // 2), (rng.integers(1, 5), 2)):
        lamps[top : top + rng.integers(6, SPHERE), left : left + rng.integers(1, 5)] = log_uniform(rng, 0.15, 2)
    lightness = rng.uniform(0.05, 0.95) + rng.uniform(0.1, 0.4) * smooth_noise(rng, SPHERE, SPHERE, 14)
    return np.dstack([cv2.GaussianBlur(lamps, (0, 0), rng.uniform(0.3, 1.2)), lightness.clip(0, 1)])


def walls(rng: Random, glass: Vessel) -> tuple[np.ndarray, np.ndarray]:
    """Opacity and lightness. Points of the surface are summed, so it is densest where it is seen edge-on."""
    angles = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
    down, out = (np.gradient(each)[:, None] for each in (glass.depths, glass.radii))
    length, depths, radii = np.hypot(down, out), glass.depths[:, None], glass.radii[:, None]
    cosine, sine = np.cos(glass.tilt), np.sin(glass.tilt)
    x, y = CANVAS / 2 + radii * np.cos(angles), CANVAS / 2 + depths * cosine + radii * np.sin(angles) * sine
    facets = angles + pick(rng, (0, 0, 0.25)) * np.sin(angles * rng.integers(8, 30))
    normals = np.dstack([down * np.cos(facets), down * np.sin(facets) * sine - out * cosine]) / length[..., None]
    lamps, lightness = cv2.split(looked_up(reflections(rng), normals.astype(np.float32)))
    thickness = np.full((RINGS, 1), log_uniform(rng, 0.025, 0.11))
    thickness[glass.floor :] += rng.uniform(0.05, 0.3) * np.exp(smooth_noise(rng, 1, RINGS - glass.floor, 9) / 1.5)
    thickness[: rng.integers(2, 6)] = thickness[-4:] = rng.uniform(0.2, 0.7)
    cells = (y.astype(np.intp) * CANVAS + x.astype(np.intp)).ravel()
    area = length * radii * 2 * np.pi / SIDES

    def summed(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(cells, (area * values).ravel(), CANVAS**2).reshape(CANVAS, CANVAS)
        return cv2.GaussianBlur(sums.astype(np.float32), (0, 0), 0.9)

    lamps = lamps * np.where(np.sin(angles) > 0, 1, 0.3)
    density = summed(thickness + lamps)
    return 1 - np.exp(-density), summed(thickness * lightness + lamps) / (density + 1e-6)


def glassware(rng: Random, texture: np.ndarray, longest: int) -> Layer:
    glass = vessel(rng)
    colour, alpha = np.zeros((CANVAS, CANVAS, 3), np.float32), np.zeros((CANVAS, CANVAS), np.float32)

    def lay(front: np.ndarray, opacity: np.ndarray) -> None:
        colour[:] += opacity[..., None] * (front - colour)
        alpha[:] += opacity * (1 - alpha)

    def solid(cover: np.ndarray, surface: np.ndarray) -> np.ndarray:
        return shaded(rng, Layer(surface, to_bytes(255 * cover)), texture).colour

    if rng.random() < 0.65:
        level, is_water = round(glass.floor * rng.uniform(0.1, 0.65)), rng.random() < 0.25
        cover = glass.cover(level, glass.floor, 0.96)
        # A drink is a lens, and shows other parts of its surroundings.
        seen = cv2.GaussianBlur(resize(texture, CANVAS, CANVAS), (0, 0), log_uniform(rng, 1, 8))
        tinted = np.array(pick(rng, DRINKS)) * rng.uniform(0.8, 1.15, 3) * (1 + rng.uniform(0, 0.7) * (seen / 160 - 1))
        murk = rng.uniform(0.1, 0.35) if is_water else min(rng.uniform(0.7, 1.6), 1)
        lay(seen if is_water else solid(cover, to_bytes(tinted)), murk * cover)
        lay(np.full(3, rng.uniform(60, 255)), rng.uniform(0.1, 0.6) * glass.cover(level, level + 3, 0.96))
    opacity, lightness = walls(rng, glass)
    lay(255 * lightness[..., None] * rng.uniform(0.9, 1, 3), opacity)
    if glass.is_bottle:
        top = round(RINGS * rng.uniform(0.45, 0.65))
        label = glass.cover(top, top + int(rng.integers(60, 200))) * (1 - glass.cover(top - 60, top, 1.01))
        for cover in (glass.cover(0, int(rng.integers(25, 80)), 1.08), label):
            if rng.random() < 0.7:
                lay(solid(cover, paint(rng, texture, CANVAS, CANVAS)), cover)
    layer = Layer(to_bytes(colour / (alpha[..., None] + 1e-6)), to_bytes(255 * alpha))
    return scaled(trim(layer, margin=8), longest)
