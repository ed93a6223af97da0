"""Patches of edge for the edge network: the truth, and what the matting network made of it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch

from lift.decide import decide
from lift.upsample import UNDECIDED, trimap
from models.data.layer import Layer, Random, log_uniform, pick, pick_weighted, resize, wobbled
from models.data.samples import TrainingMix, real_sample
from models.feed import planes
from models.network import LiftNetwork
from models.trainer import mixed_precision

PATCH = 80
PATCHES_PER_SCENE = 14
# Of scenes: real photos from each of these sets. The rest are composites.
REAL_SHARES = {"duts": 0.04, "soft-portraits": 0.1}
BLUNT_SHARE = 0.55
# Where the matting network chose another subject, there is no edge to mend.
LEAST_IOU = 0.8
MOST_PATCH_ERROR = 0.15 * 255


class Patch(NamedTuple):
    """`coarse` is PATCH×PATCH uint8. `truth` is that size or, as for a photo above the working size, twice it."""

    truth: Layer
    coarse: np.ndarray


def coarse_matte(network: LiftNetwork, image: np.ndarray, size: int) -> np.ndarray:
    device = next(network.parameters()).device
    batch = planes([resize(image, size, size)]).to(device)
    with torch.no_grad(), mixed_precision(device):
        return decide(network(batch).matte.float().sigmoid()[0, 0].cpu().numpy())


def blunted(rng: Random, alpha: np.ndarray, size: int) -> np.ndarray:
    """An outline as a person draws it, with no wisps.

    The matting network learned from such masks, and draws real fur that way far more often than a composite's.
    """
    moved = wobbled(rng, resize(alpha, size, size), size // 12, rng.uniform(0, 0.7))
    sigma = log_uniform(rng, 0.6, 3)
    steepness = sigma * rng.uniform(1.2, 2.5) + 0.5
    smooth = cv2.GaussianBlur(moved, (0, 0), sigma)
    return cv2.addWeighted(smooth, steepness, smooth, 0, 127.5 - steepness * rng.uniform(110, 145))


def scene_patches(rng: Random, mix: TrainingMix, network: LiftNetwork) -> list[Patch]:
    """Patches along one scene's outline. Running the network at 256 px stands in for a photo twice as large."""
    name = pick_weighted(rng, {**REAL_SHARES, "": 1 - sum(REAL_SHARES.values())})
    if name in mix.sets:
        photo = mix.read(rng, name)
        factor, working = 1, 8 * round(max(*photo.alpha.shape, 2 * PATCH) * rng.uniform(0.8, 1.1) / 8)
        scene = real_sample(rng, photo, working).layer
    else:
        factor = pick(rng, (1, 2))
        working = 8 * round(log_uniform(rng, 360, 800 if factor == 1 else 640) / 8)
        scene = mix.composite(rng, factor * working).layer
    size = 512 if rng.random() < (0.6 if factor == 1 else 0.1) else 256
    is_blunt = name != "duts" and rng.random() < BLUNT_SHARE
    matte = blunted(rng, scene.alpha, size) if is_blunt else coarse_matte(network, scene.colour, size)
    coarse, truth = resize(matte, working, working), resize(scene.alpha, working, working)
    if np.minimum(coarse, truth).sum() <= LEAST_IOU * np.maximum(coarse, truth).sum():
        return []
    rows, columns = np.nonzero(trimap(cv2.addWeighted(coarse, 0.5, truth, 0.5, 0) / 255) == UNDECIDED)
    if not len(rows):  # the subject fills the frame
        return []
    patches = []
    for index in rng.integers(len(rows), size=min(PATCHES_PER_SCENE, len(rows) // 600 + 1)):
        top, left = np.clip(np.array([rows[index], columns[index]]) - rng.integers(4, PATCH - 4, 2), 0, working - PATCH)
        window = np.s_[factor * top : factor * (top + PATCH), factor * left : factor * (left + PATCH)]
        small = np.s_[top : top + PATCH, left : left + PATCH]
        if cv2.absdiff(coarse[small], truth[small]).mean() < MOST_PATCH_ERROR:
            patches.append(Patch(Layer(*[part[window].copy() for part in scene]), coarse[small].copy()))
    return patches
