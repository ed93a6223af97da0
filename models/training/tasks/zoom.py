"""Train the zoomed pass's decoder on the stored scenes."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from models.networks.matting import LiftNetwork
from models.networks.zoom import ZoomNetwork, zoomed_logits
from models.training.feed import seeded_feed
from models.training.hardware import mixed_precision
from models.training.losses import PIXELS
from models.training.patch_batches import (
    Cut,
    PatchBatch,
    draw_batch,
    error_removed,
    held_out_batches,
    patch_weights,
    stored_scenes,
)
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.trainer import Task

CUT = Cut(3, 256, (0.6, 1.6))
ROUGH_SHARE = 0.08


def logits_of(matting: LiftNetwork, zoom: ZoomNetwork, batch: PatchBatch) -> Tensor:
    with mixed_precision(batch.photo.device):
        return zoomed_logits(matting, zoom, batch.photo, batch.coarse / 255).float()


def zoom_loss(logits: Tensor, batch: PatchBatch) -> Tensor:
    truth = batch.truth / 255
    error = logits.sigmoid() - truth
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    slope = error.diff(dim=2).abs().mean(PIXELS) + error.diff(dim=3).abs().mean(PIXELS)
    losses = (0.5 * cross_entropy + error.abs()).mean(PIXELS) + batch.exact * slope
    return 10 * torch.mean(losses * patch_weights(batch))


def validate(matting: LiftNetwork, zoom: ZoomNetwork, batches: list[PatchBatch]) -> dict[str, float]:
    return error_removed((logits_of(matting, zoom, batch).sigmoid(), batch) for batch in batches)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    matting, scenes = run.require(LiftNetwork()).requires_grad_(False), stored_scenes(run, "scenes")
    zoom = run.load(ZoomNetwork().starting_from(matting))
    held_out = held_out_batches(run, CUT)
    task = Task(
        zoom,
        {"zoom": zoom.parameters()},
        seeded_feed(lambda rng: draw_batch(rng, scenes, stage.batch, CUT, ROUGH_SHARE), run),
        loss=run.hardware.compiled(lambda batch: zoom_loss(logits_of(matting, zoom, batch), batch)),
        validate=lambda: validate(matting, zoom, held_out),
        save_best=lambda: run.save(zoom),
    )
    sitting.train(task)
