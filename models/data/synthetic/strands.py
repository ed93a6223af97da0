"""Hair, fur and whiskers with exact alpha, grown on any foreground."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.colour import union
from models.data.layer import Layer, Random, cut_sides, log_uniform, resize, scaled, smooth_noise, to_bytes, trim
from models.data.synthetic.shapes import CANVAS, CENTRE, SUBPIXEL_BITS, fill, lump

POINTS_PER_STRAND = 7
# Strands are drawn at twice the size, so that they can be finer than a pixel.
OVERSAMPLING = 2


class Coat(NamedTuple):
    """Ranges: strands to a pixel of outline, their length as a share of the thing's, and how far round they grow."""

    density: tuple[float, float]
    length: tuple[float, float]
    spread: tuple[float, float]


ANY_COAT, THICK_COAT = Coat((0.3, 5), (0.012, 0.15), (0, 1.5)), Coat((1.5, 8), (0.07, 0.25), (1.5, 4))


def outline_and_normals(alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outline's N×2 points (x, y), and at each the angle that points out of the shape."""
    contours, _ = cv2.findContours((alpha > 127).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate([np.zeros((0, 1, 2), np.int32), *contours])[:, 0]
    soft = cv2.blur(alpha, (15, 15))
    slope_x, slope_y = (cv2.Sobel(soft, cv2.CV_16S, dx, 1 - dx)[points[:, 1], points[:, 0]] for dx in (1, 0))
    return points, np.arctan2(-slope_y.astype(float), -slope_x.astype(float))


def trace_strands(rng: Random, alpha: np.ndarray, length: float, coat: Coat) -> np.ndarray:
    """N×POINTS×2 paths that start just inside the outline, in tufts that lean and curl together."""
    height, width = alpha.shape
    points, normals = outline_and_normals(alpha)
    if not len(points):
        return np.zeros((0, POINTS_PER_STRAND, 2))

    def along_outline(cells: int) -> np.ndarray:
        return np.asarray(smooth_noise(rng, 64, 64, cells)[points[:, 1] * 64 // height, points[:, 0] * 64 // width])

    furry = np.clip(along_outline(3) + rng.uniform(*coat.spread), 0.01, 1).astype(float)
    roots = rng.choice(len(points), int(furry.sum() * log_uniform(rng, *coat.density)) + 1, p=furry / furry.sum())
    count = len(roots)
    lean = rng.uniform(0.1, 0.9) * along_outline(5) + rng.uniform(0, 0.5) * along_outline(32)
    heading = (normals + lean)[roots] + rng.normal(0, rng.uniform(0.05, 0.4), count)
    curl = rng.uniform(0, 0.25) * along_outline(16)[roots] + rng.normal(0, log_uniform(rng, 0.02, 0.3), count)
    angles = heading[:, None] + curl[:, None] * np.arange(POINTS_PER_STRAND)
    if rng.random() < 0.3:  # long hair hangs
        angles += np.sin(np.pi / 2 - angles) * np.linspace(0.3, 1.1, POINTS_PER_STRAND)
    lengths = length * furry[roots] * np.exp(0.3 * along_outline(32)[roots] + rng.normal(0, 0.4, count))
    lengths[rng.random(count) < 0.01] *= 2.5  # flyaways and whiskers
    steps = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * (lengths / POINTS_PER_STRAND)[:, None, None]
    return np.asarray(points[roots, None] + np.cumsum(steps, axis=1) - 3 * steps[:, :1])


def grow_hair(rng: Random, layer: Layer, coat: Coat = ANY_COAT) -> Layer:
    """Add strands in the layer's own colours, which must have been bled past its outline."""
    length = max(layer.alpha.shape) * log_uniform(rng, *coat.length)
    margin = int(1.5 * length) + 2
    left, top, right, bottom = (0 if cut else margin for cut in cut_sides(layer))
    colour = cv2.copyMakeBorder(layer.colour, top, bottom, left, right, cv2.BORDER_REPLICATE)
    alpha = cv2.copyMakeBorder(layer.alpha, top, bottom, left, right, cv2.BORDER_CONSTANT)
    height, width = alpha.shape
    paths = ((trace_strands(rng, alpha, length, coat) + 0.25) * OVERSAMPLING * 2**SUBPIXEL_BITS).astype(np.int32)

    cover = np.zeros((height * OVERSAMPLING, width * OVERSAMPLING), np.uint8)
    shade = np.full((height, width), 128, np.uint8)
    sheen, fineness = rng.uniform(4, 28), rng.uniform(0.45, 1)
    for opacity, group in zip((110, 160, 210, 255), np.array_split(paths, 4), strict=True):
        cv2.polylines(cover, list(group), False, fineness * opacity, 1, cv2.LINE_AA, SUBPIXEL_BITS)
        cv2.polylines(shade, list(group), False, rng.normal(128, sheen), 1, cv2.LINE_8, SUBPIXEL_BITS + 1)
    # Each strand is thicker and more opaque towards its root.
    cv2.polylines(
        cover, list(paths[::2, : rng.integers(4, 6)]), False, 255, int(rng.integers(1, 3)), cv2.LINE_8, SUBPIXEL_BITS
    )

    shade_rgb = cv2.cvtColor(cv2.GaussianBlur(shade, (3, 3), 0.6), cv2.COLOR_GRAY2RGB)
    colour = cv2.multiply(colour, shade_rgb, scale=1 / 128)
    if rng.random() < 0.35:  # light shines through the tips
        glow = cv2.cvtColor(cv2.blur(cv2.bitwise_not(alpha), (margin, margin)), cv2.COLOR_GRAY2RGB)
        colour = cv2.addWeighted(colour, 1, glow, rng.uniform(0.05, 0.3), 0)
    hair = resize(cover, width, height)
    if rng.random() < 0.55:  # fur too fine to resolve, or a little out of focus
        softness = log_uniform(rng, 0.5, 3.5)
        hair, alpha = cv2.GaussianBlur(hair, (0, 0), softness), cv2.GaussianBlur(alpha, (0, 0), softness)
    return Layer(colour, union(alpha, hair))


def plush(rng: Random, texture: np.ndarray, longest: int) -> Layer:
    """A pompom, a cushion or a soft toy, with long fur all round."""
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    fill(canvas, lump(rng, CENTRE, 220, log_uniform(rng, 0.03, 0.3)))
    for _ in range(rng.integers(4)):
        fill(canvas, lump(rng, CENTRE + rng.uniform(-190, 190, 2), rng.uniform(60, 160), 0.1))
    alpha = scaled(trim(Layer(canvas, canvas), margin=8), 0.75 * longest).alpha
    grain = resize(cv2.cvtColor(texture, cv2.COLOR_RGB2GRAY), *alpha.shape[::-1])[..., None] / 255
    # From black through browns to cream, or dyed.
    natural = rng.uniform(25, 255) * (1 - rng.uniform(0, 0.7) * np.array([0, 0.4, 1]))
    base = natural if rng.random() < 0.75 else rng.uniform(20, 255, 3)
    colour = to_bytes(base * (1 + rng.uniform(0.1, 0.8) * (grain - grain.mean())))
    return trim(grow_hair(rng, Layer(colour, alpha), THICK_COAT))
