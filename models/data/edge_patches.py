"""Patches of edge for the edge network: the truth, and what the matting network made of it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch

from lift.decide import decide
from lift.upsample import UNDECIDED, trimap
from models.data.layer import Layer, Random, log_uniform, pick, resize
from models.data.samples import TrainingMix, real_sample
from models.data.sets import read_layer
from models.network import LiftNetwork
from models.trainer import mixed_precision

PATCH = 80
PATCHES_PER_SCENE = 14
REAL_SHARE = 0.12
# Where the matting network chose another subject, there is no edge to mend.
LEAST_IOU = 0.8
MOST_PATCH_ERROR = 0.15 * 255


class Patch(NamedTuple):
    """`coarse` is PATCH×PATCH uint8. `truth` is that size or, as for a photo above the working size, twice it."""

    truth: Layer
    coarse: np.ndarray


def coarse_matte(network: LiftNetwork, image: np.ndarray, size: int) -> np.ndarray:
    device = next(network.parameters()).device
    batch = torch.from_numpy(resize(image, size, size)[None]).to(device).float().permute(0, 3, 1, 2)
    with torch.no_grad(), mixed_precision(device):
        return decide(network(batch).matte.float().sigmoid()[0, 0].cpu().numpy())


def scene_patches(rng: Random, mix: TrainingMix, network: LiftNetwork) -> list[Patch]:
    """Patches along one scene's outline. Running the network at 256 px stands in for a photo twice as large."""
    if rng.random() < REAL_SHARE:
        factor, working = 1, 8 * int(rng.integers(44, 64))
        scene = real_sample(rng, read_layer(pick(rng, mix.sets["duts"])), working).layer
    else:
        factor = pick(rng, (1, 2))
        working = 8 * round(log_uniform(rng, 360, 800 if factor == 1 else 640) / 8)
        scene = mix.composite(rng, factor * working).layer
    matte = coarse_matte(network, scene.colour, 512 if rng.random() < (0.6 if factor == 1 else 0.1) else 256)
    coarse, truth = resize(matte, working, working), resize(scene.alpha, working, working)
    if np.minimum(coarse, truth).sum() <= LEAST_IOU * np.maximum(coarse, truth).sum():
        return []
    rows, columns = np.nonzero(trimap(cv2.addWeighted(coarse, 0.5, truth, 0.5, 0) / 255) == UNDECIDED)
    patches = []
    for index in rng.integers(len(rows), size=min(PATCHES_PER_SCENE, len(rows) // 600 + 1)):
        top, left = np.clip(
            np.array([rows[index], columns[index]]) - rng.integers(12, PATCH - 12, 2), 0, working - PATCH
        )
        window = np.s_[factor * top : factor * (top + PATCH), factor * left : factor * (left + PATCH)]
        small = np.s_[top : top + PATCH, left : left + PATCH]
        if cv2.absdiff(coarse[small], truth[small]).mean() < MOST_PATCH_ERROR:
            patches.append(Patch(Layer(*[part[window].copy() for part in scene]), coarse[small].copy()))
    return patches
