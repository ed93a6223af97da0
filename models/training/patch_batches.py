"""Batches of patches from a run's stored scenes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lift import LiftError
from models.data.layer import Random, pick
from models.data.patches import Scene, cut_patches, read_scene, with_any_matte
from models.data.sets import Example, list_examples
from models.training.feed import on_device, planes
from models.training.losses import PIXELS
from models.training.run import Run


class PatchBatch(NamedTuple):
    """uint8, and of one size. `exact` holds a boolean for each patch."""

    photo: Tensor
    truth: Tensor
    coarse: Tensor
    exact: Tensor


class Cut(NamedTuple):
    """How to cut a scene: see `cut_patches`."""

    per_scene: int
    side: int
    steps: tuple[float, float]


def stored_scenes(run: Run, name: str) -> list[Example]:
    if examples := list_examples(run.set_folder(name)):
        return examples
    raise LiftError(f"{run.folder}: it has no {name}; run a scenes stage first")


def to_batch(patches: Sequence[Scene]) -> PatchBatch:
    layers, mattes, exact = zip(*patches, strict=True)
    colours, alphas = zip(*layers, strict=True)
    return PatchBatch(planes(colours), planes(alphas), planes(mattes), torch.tensor(exact))


def draw_batch(rng: Random, scenes: list[Example], size: int, cut: Cut, rough_share: float = 0) -> PatchBatch:
    patches: list[Scene] = []
    while len(patches) < size:
        patches += cut_patches(rng, with_any_matte(rng, read_scene(pick(rng, scenes)), rough_share), *cut)
    return to_batch(patches[:size])


def held_out_batches(run: Run, cut: Cut) -> list[PatchBatch]:
    """With the matting network's own mattes."""
    rng, scenes = np.random.default_rng(0), map(read_scene, stored_scenes(run, "held-out-scenes"))
    groups = (cut_patches(rng, scene, *cut) for scene in scenes if scene.exact)
    return [on_device(to_batch(patches), run.hardware.device) for patches in groups if patches]


def patch_weights(batch: PatchBatch) -> Tensor:
    """A hard edge has few pixels to get wrong, but matters as much as a head of hair."""
    partial = ((batch.truth > 5) & (batch.truth < 250)).float().mean(PIXELS)
    return (0.3 + 0.7 * batch.exact) / (1 + 1.5 * partial)


def error_removed(answers: Iterable[tuple[Tensor, PatchBatch]]) -> dict[str, float]:
    """The score is the share of the coarse matte's error that is gone, averaged over scenes."""
    errors = np.array(
        [
            [(alpha - each.truth / 255).abs().mean().item() for alpha in (each.coarse / 255, mended)]
            for mended, each in answers
        ]
    )
    before, after = errors.T + 0.002
    return {"score": float(1 - np.mean(after / before)), "error": float(after.mean()), "before": float(before.mean())}
