"""Wrong masks, made to go wrong as the matting network, a hand or optical flow does. All are uint8 at `views.SIDE`."""

from __future__ import annotations

import cv2
import numpy as np

from lift.imaging.masks import piece_at, square
from models.data.layer import Random, log_uniform, pick, pick_weighted, resize, smooth_noise, wobbled
from models.data.views import LEVELS_PER_LOGIT, SIDE, View


def sigmoid_levels(logits: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.tanh(0.5 * logits), alpha=127.5, beta=127.5)


def second_guess(rng: Random, view: View) -> np.ndarray:
    """What the network nearly said. It has learned the training photos, so its first answer is too often right."""
    sway = smooth_noise(rng, SIDE, SIDE, int(rng.integers(3, 7))) * rng.uniform(2, 6) + rng.normal(0.5, 2)
    return sigmoid_levels(2 * (view.logits / np.float32(LEVELS_PER_LOGIT) + sway))


def patch_near(rng: Random, view: View, where: np.ndarray) -> np.ndarray:
    """A part that is all alike to the encoder, around some place in the boolean `where`."""
    features = view.features[pick(rng, (1, 1, 2))].float().numpy()
    side = len(features)
    places = np.argwhere(resize(where * np.uint8(255), side, side) > 127)
    if not len(places):
        return np.zeros((SIDE, SIDE), np.uint8)
    row, column = places[rng.integers(len(places))]
    unlike = np.square(features - features[row, column]).sum(axis=2)
    cells = np.arange(side, dtype=np.float32)
    distance = np.hypot(cells - column, cells[:, None] - row) / (side * log_uniform(rng, 0.1, 0.9))
    cost = cv2.blur(unlike / (np.median(unlike) + 1e-6), (2, 2)) * rng.uniform(0.3, 1) + distance
    limit = cost[row, column] + rng.uniform(0.3, 0.7)
    cost = np.where(piece_at(cost < limit, (row, column)), cost, np.maximum(cost, limit + 0.05))
    return sigmoid_levels(log_uniform(rng, 25, 120) * cv2.resize((limit - cost).astype(np.float32), (SIDE, SIDE)))


def with_mistake(rng: Random, view: View, mask: np.ndarray) -> np.ndarray:
    kind = pick_weighted(rng, {"extra": 3.0, "missing": 3.0, "filled": 1.2, "thinned": 0.8})
    if kind == "extra":
        nearby = cv2.dilate(mask, square(pick(rng, (21, 41, 121)))) > 127
        return np.maximum(mask, patch_near(rng, view, nearby & (mask < 127)))
    if kind == "missing":
        return np.minimum(mask, ~patch_near(rng, view, mask > 127))
    # Shrunk, so that a large round kernel is quick.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(log_uniform(rng, 1, 12)) + 1,) * 2)
    operation = cv2.MORPH_CLOSE if kind == "filled" else cv2.MORPH_OPEN
    changed = resize(cv2.morphologyEx(resize(mask, SIDE // 4, SIDE // 4), operation, disc), SIDE, SIDE)
    steep = cv2.addWeighted(changed, 3, changed, 0, -255)
    return np.asarray(np.maximum(mask, steep) if kind == "filled" else np.minimum(mask, cv2.dilate(steep, square(5))))


def with_openings_filled(rng: Random, mask: np.ndarray) -> np.ndarray:
    """Holes, and the bays between legs or arms."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.integers(2, 9)) + 1,) * 2)
    small = np.pad(resize(mask, SIDE // 4, SIDE // 4), len(disc))
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc) > 127
    filled = ~piece_at(~closed, (0, 0))[len(disc) : -len(disc), len(disc) : -len(disc)]
    smooth = cv2.GaussianBlur(resize(filled * np.uint8(255), SIDE, SIDE), (0, 0), 3)
    return np.maximum(mask, cv2.addWeighted(smooth, 5, smooth, 0, -700))


def doubtful_matte(rng: Random, view: View) -> np.ndarray:
    """The matte as it might be on a photo that is new to the network."""
    kind = pick_weighted(rng, {"own": 4.0, "second": 3.0, "mistaken": 3.0})
    if kind == "second":
        return second_guess(rng, view)
    return view.matte if kind == "own" else with_mistake(rng, view, view.matte)


def roughened(rng: Random, mask: np.ndarray) -> np.ndarray:
    """As another tool or a quick hand gives it: small, or a little off, or grown or shrunk."""
    side = round(log_uniform(rng, 20, 160))
    small = cv2.resize(mask, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.5:
        return resize(small, SIDE, SIDE)
    rough = cv2.GaussianBlur(wobbled(rng, resize(small, SIDE, SIDE), 12, rng.uniform(0, 3)), (0, 0), rng.uniform(1, 4))
    return cv2.addWeighted(rough, 8, rough, 0, 127.5 - 8 * rng.uniform(30, 190))


def carried(rng: Random, view: View, mask: np.ndarray) -> np.ndarray:
    """As flow brings it from the last frame: limbs lag, the outline smears, and what passed in front is still in it."""
    pace = log_uniform(rng, 0.4, 13)
    shift = np.column_stack([np.eye(2), rng.normal(0, 0.6 * pace, 2)])
    moved = cv2.warpAffine(mask, shift, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    moved = wobbled(rng, moved, int(rng.integers(4, 14)), pace * rng.uniform(0.3, 1))
    if view.shot.hidden is not None:
        behind = cv2.morphologyEx(moved, cv2.MORPH_CLOSE, square(41)) & view.shot.hidden
        was_hidden = np.roll(view.shot.hidden, rng.integers(-12, 13, 2), axis=(0, 1))
        moved = np.minimum(np.maximum(moved, behind), ~was_hidden)
    return np.maximum(mask, moved) if rng.random() < 0.15 else moved


def drifted(rng: Random, view: View, mask: np.ndarray) -> np.ndarray:
    """As after many frames: a trail left on the backdrop, a part that has come out from behind something, or a
    neighbour that has been taken along."""
    kind = pick_weighted(rng, {"trail": 3.0, "emerged": 3.5, "neighbour": 2.0, "any": 2.0})
    angle, (_, _, width, height) = rng.uniform(0, 2 * np.pi), cv2.boundingRect(mask)
    way = np.array([np.cos(angle), np.sin(angle) / 2])
    if kind == "trail":
        shift = np.column_stack([np.eye(2), way * log_uniform(rng, 0.06, 0.7) * max(width, height)])
        trail = cv2.warpAffine(mask, shift, (SIDE, SIDE))
        if rng.random() < 0.5:
            trail = trail * (smooth_noise(rng, SIDE, SIDE, 8) > 0)
        return np.maximum(mask, wobbled(rng, trail, 8, 4))
    if kind == "emerged" and (mask > 127).any():
        cells = np.arange(SIDE, dtype=np.float32)
        along = cells * way[0] + cells[:, None] * way[1] + rng.uniform(2, 25) * smooth_noise(rng, SIDE, SIDE, 7)
        return np.asarray(
            mask * (along > np.quantile(along[::4, ::4][mask[::4, ::4] > 127].tolist() or [0], rng.uniform(0.05, 0.85)))
        )
    if kind == "neighbour":
        reach = cv2.dilate(mask, square(2 * round(log_uniform(rng, 4, 40)) + 1))
        return np.maximum(mask, np.minimum(wobbled(rng, reach, 8, 6), pick(rng, [view.matte, *view.shot.things])))
    return with_mistake(rng, view, mask)
