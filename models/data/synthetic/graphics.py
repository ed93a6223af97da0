"""Lettering, signatures and logos, and packets with pictures printed on them."""

from __future__ import annotations

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from models.data.layer import Layer, Random, log_uniform, over, pick, resize, scaled, smooth_noise, to_bytes, trim
from models.data.synthetic.shapes import CANVAS, CENTRE, fill, in_perspective, oval, stroke


def ink(rng: Random) -> np.ndarray:
    return np.asarray(pick(rng, (np.full(3, rng.uniform(0, 50)), *rng.uniform(0, 230, (2, 3)))), np.uint8)


def inked(alpha: np.ndarray, colour: np.ndarray) -> Layer:
    return Layer(resize(colour.reshape(1, 1, 3), *alpha.shape[::-1]), alpha)


def lettering(rng: Random, fonts: Sequence[Path], lines: int) -> Layer:
    font, case = ImageFont.truetype(pick(rng, fonts), 160), pick(rng, (str.upper, str.title, str.lower))
    letters = list(string.ascii_lowercase + "aeiou" * 2 + " &8")
    text = "\n".join(case("o" + "".join(rng.choice(letters, rng.integers(2, 11))))[::-1] for _ in range(lines))
    left, top, right, bottom = map(round, ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font))
    page = Image.new("L", (right - left + 24, bottom - top + 24))
    ImageDraw.Draw(page).text((12 - left, 12 - top), text, 255, font, align=pick(rng, ("left", "center")))
    return inked(np.array(page), ink(rng))


def signature(rng: Random) -> Layer:
    """A pen that loops as it drifts to the right."""
    canvas = np.zeros((CANVAS // 2, CANVAS), np.uint8)
    along = np.linspace(0, 1, 900)
    swing, pace, drift = (smooth_noise(rng, 900, 1, cells)[0] for cells in (9, 14, 5))
    turn = 2 * np.pi * rng.uniform(5, 14) * along + 1.5 * pace
    loops = (55 + 35 * swing)[:, None] * np.stack([0.5 * np.cos(turn) - 0.3 * np.sin(turn), np.sin(turn)], axis=1)
    path, thickness = np.stack([130 + 760 * along, 256 + 20 * drift], axis=1) + loops, log_uniform(rng, 2, 12)
    for part in np.array_split(path, rng.integers(1, 4)):
        stroke(canvas, part[20:], thickness)
    return trim(inked(canvas, ink(rng)), margin=8)


def logo(rng: Random, emblem: Layer, fonts: Sequence[Path]) -> Layer:
    """An emblem above or beside a name."""
    if rng.random() < 0.4:
        emblem = inked(emblem.alpha, ink(rng))
    axis = int(rng.integers(2))
    name = scaled(lettering(rng, fonts, pick(rng, (1, 1, 2))), 700)
    parts = [scaled(emblem, rng.uniform(250, 650) if axis == 0 else rng.uniform(180, 400)), name]
    breadth, gap = max(part.alpha.shape[1 - axis] for part in parts), int(rng.integers(4, 30))

    def padded(picture: np.ndarray, border: int) -> np.ndarray:
        spare = breadth - picture.shape[1 - axis]
        along, across = (gap, gap), (spare // 2, spare - spare // 2)
        (top, bottom), (left, right) = (across, along) if axis else (along, across)
        return cv2.copyMakeBorder(picture, top, bottom, left, right, border)

    colour = np.concatenate([padded(part.colour, cv2.BORDER_REPLICATE) for part in parts], axis)
    return Layer(colour, np.concatenate([padded(part.alpha, cv2.BORDER_CONSTANT) for part in parts], axis))


def outlined(rng: Random, drawing: Layer) -> Layer:
    """As a cartoon: a few flat colours within dark lines. Some are as white as the page, and still belong to it."""
    colour, alpha = (cv2.copyMakeBorder(part, 8, 8, 8, 8, cv2.BORDER_CONSTANT) for part in drawing)
    solid = cv2.medianBlur(alpha, 5) > 127
    if not solid.any():
        return drawing
    palette = rng.choice(colour[solid], 5)
    distances = [np.abs(colour - each.astype(np.int16)).sum(axis=2, dtype=np.int16) for each in palette]
    areas = cv2.medianBlur(np.where(solid, np.argmin(distances, axis=0), len(palette)).astype(np.uint8), 7)
    palette[rng.random(len(palette)) < rng.uniform(0.3, 0.9)] = 255
    borders = cv2.morphologyEx(areas, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    away = cv2.distanceTransform((~borders).view(np.uint8), cv2.DIST_L2, 5)
    lines = to_bytes(255 * (log_uniform(rng, 0.7, 3.5) + 0.5 - cv2.GaussianBlur(away, (3, 3), 0)))
    pen = inked(lines, np.full(3, rng.integers(50), np.uint8))
    filled = over(pen, np.vstack([palette, pen.colour[0, :1]])[np.asarray(areas, np.intp)])
    return Layer(filled, np.maximum(lines, (areas < len(palette)) * np.uint8(255)))


def packet(rng: Random, picture: Layer, fonts: Sequence[Path]) -> Layer:
    """A box, a book or a disc. The picture on it has a subject of its own, but the whole packet is the thing."""
    canvas, radii = np.zeros((CANVAS, CANVAS), np.uint8), rng.uniform((270, 330), 500)
    is_disc = rng.random() < 0.15
    fill(canvas, oval(CENTRE, np.full(2, 480)) if is_disc else oval(CENTRE, radii, log_uniform(rng, 8, 200)))
    if is_disc:
        fill(canvas, oval(CENTRE, np.full(2, 60)), 0)
    colour = inked(canvas, pick(rng, (ink(rng), ink(rng), rng.integers(200, 250, 3, np.uint8)))).colour
    half = np.full(2, 500) if is_disc or rng.random() < 0.35 else radii * rng.uniform(0.55, 0.95, 2)
    (left, top), (right, bottom) = (CENTRE - half).astype(int), (CENTRE + half).astype(int)
    printed = Layer(*[resize(part, right - left, bottom - top) for part in picture])
    is_cut_out = rng.random() < 0.45
    colour[top:bottom, left:right] = (
        over(printed, colour[top:bottom, left:right].copy()) if is_cut_out else printed.colour
    )
    if rng.random() < 0.35:  # a band
        start = rng.integers(CANVAS)
        colour[start : start + rng.integers(40, 200)] = rng.integers(0, 255, 3)
    for down in rng.choice([-0.85, -0.6, 0.6, 0.8], rng.integers(1, 4), replace=False):
        words = scaled(lettering(rng, fonts, 1), radii[0] * rng.uniform(0.7, 1.6))
        words = inked(words.alpha[:160], pick(rng, (ink(rng), np.full(3, 250, np.uint8))))
        height, width = words.alpha.shape
        place = colour[round(CANVAS / 2 + down * radii[1] - height / 2) :, (CANVAS - width) // 2 :][:height, :width]
        place[:] = over(words, np.ascontiguousarray(place))
    if rng.random() < 0.4:  # the box's side
        colour[:, round(CANVAS / 2 + radii[0] * rng.uniform(0.7, 0.95)) :] = ink(rng)
    seen = in_perspective(rng, cv2.merge([colour, canvas]), pick(rng, (0, 0.06, 0.15)))
    return trim(Layer(seen[..., :3], np.ascontiguousarray(seen[..., 3])), margin=6)
