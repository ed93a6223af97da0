"""Frames with no subject: backdrops for composites, and hard negatives for the gate."""

from __future__ import annotations

import string

import cv2
import numpy as np

from models.data.layer import Layer, Random, log_uniform, pick, resize, smooth_noise, to_bytes

# Green and blue screens, and red paper. The least of one that is left in a fringe shows.
SCREENS, SCREEN_SHARE = ((15, 185, 55), (15, 185, 55), (10, 70, 200), (200, 25, 35)), 0.15


def studio(rng: Random, size: int, screen: bool = False) -> np.ndarray:
    """Pure white, or an unevenly lit sweep of a pale colour, any colour or a screen's, perhaps with a table's edge."""
    kind = 1 if screen else rng.random()
    if kind < 0.25:
        return np.full((size, size, 3), 255, np.uint8)
    base = rng.uniform(170, 255) + rng.normal(0, 4, 3) if kind < 0.6 else rng.uniform(0, 255, 3)
    if kind > 1 - SCREEN_SHARE:
        base = np.array(pick(rng, SCREENS)) * rng.uniform(0.7, 1.25) + rng.normal(0, 15, 3)
    light = 1 + log_uniform(rng, 0.004, 0.12) * smooth_noise(rng, 128, 128, 3)
    if rng.random() < 0.3:
        light[rng.integers(64, 116) :] *= rng.uniform(0.7, 1.1)
    return resize(to_bytes(base * light[..., None]), size, size)


def plain(rng: Random, graphic: Layer) -> np.ndarray:
    """One colour, mostly white, that the graphic's outline stands out from."""
    solid = (graphic.alpha > 127).view(np.uint8)
    rim = graphic.colour[solid > cv2.erode(solid, np.ones((3, 3)))]
    colours = [
        np.full(3, 255),
        np.full(3, rng.uniform(215, 255)),
        rng.uniform(0, 255, 3),
        np.full(3, rng.uniform(0, 30)),
    ]
    first = rng.choice(4, p=(0.55, 0.15, 0.22, 0.08))
    visible = (
        each for each in colours[first:] + colours if np.sum(np.abs(rim - each).max(axis=1) < 25) < 0.1 * len(rim)
    )
    return resize(to_bytes(next(visible, colours[2])).reshape(1, 1, 3), *graphic.alpha.shape[::-1])


def clutter(rng: Random, size: int) -> np.ndarray:
    """Coloured noise at every scale, for when no real backdrops are at hand."""
    octaves = (
        np.dstack([smooth_noise(rng, size, size, cells) for _ in range(3)]) / cells**0.4 for cells in (3, 9, 30, 100)
    )
    return to_bytes(rng.uniform(60, 200, 3) + sum(octaves, np.zeros(3)) @ rng.normal(20, 12, (3, 3)))


def document(rng: Random, size: int) -> np.ndarray:
    """A page of text."""
    page = np.full((size, size, 3), rng.uniform(200, 255), np.uint8)
    pitch = int(size * log_uniform(rng, 0.025, 0.07))
    letters = list(string.ascii_lowercase + " " * 6)
    for baseline in range(2 * pitch, size - pitch, pitch):
        line = "".join(rng.choice(letters, int(2 * size / pitch * min(1, rng.uniform(0, 3)))))
        cv2.putText(page, line, (2 * pitch, baseline), cv2.FONT_HERSHEY_SIMPLEX, pitch / 44, (30,) * 3, 1, cv2.LINE_AA)
    return page


def beside_the_subject(layer: Layer) -> np.ndarray | None:
    """The largest strip of the photo that its subject stays out of, if there is a useful one."""
    x, y, width, height = cv2.boundingRect(layer.alpha)
    colour = layer.colour
    strips = colour[:y], colour[y + height :], colour[:, :x], colour[:, x + width :]
    widest = max(strips, key=lambda strip: min(strip.shape[:2]))
    short = min(widest.shape[:2])
    return widest[: 2 * short, : 2 * short] if short >= 0.3 * max(colour.shape[:2]) else None
