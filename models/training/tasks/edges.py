"""Train the edge network on the stored scenes."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from lift.matting.upsample import CLEAR, SOLID
from models.data.layer import pick
from models.networks.edges import EdgeNetwork, apply_filter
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

WORKING_SIDE = 128
# A photo at the working size, and one of twice that, whose finest detail only the filter sees.
CUTS = Cut(6, WORKING_SIDE, (0.65, 1.5)), Cut(6, 2 * WORKING_SIDE, (0.55, 1.3))


def filtered(network: EdgeNetwork, batch: PatchBatch, factor: int) -> tuple[Tensor, Tensor]:
    """Unclipped alpha: the filter's at full size, and its base's at the working size, `factor` times smaller."""
    photo = batch.photo.float()
    image, coarse = (functional.avg_pool2d(each, factor) for each in (photo, batch.coarse / 255))
    with mixed_precision(photo.device):
        learned = network(image, coarse)
    return (apply_filter(learned, photo) - CLEAR) / (SOLID - CLEAR), (learned.base - CLEAR) / (SOLID - CLEAR)


def alpha_error(unclipped: Tensor, truth: Tensor) -> Tensor:
    """Overshooting a clear or solid pixel costs nothing, but a wrongly clipped pixel still has a gradient."""
    error = unclipped - truth
    return torch.where(truth > 0.99, error.clamp(max=0), torch.where(truth < 0.01, error.clamp(min=0), error))


def edge_loss(network: EdgeNetwork, batch: PatchBatch, factor: int) -> Tensor:
    (alpha, base), truth = filtered(network, batch, factor), batch.truth / 255
    error = alpha_error(alpha, truth)
    slope = error.diff(dim=2).abs().mean(PIXELS) + error.diff(dim=3).abs().mean(PIXELS)
    # The base alone decides which pixels the filter is run on, so it has to be about right by itself.
    base_error = alpha_error(base, functional.avg_pool2d(truth, factor))
    losses = (error.abs() + 0.5 * error.square()).mean(PIXELS) + 0.5 * slope + 0.2 * base_error.abs().mean(PIXELS)
    return 10 * torch.mean(losses * patch_weights(batch))


def validate(network: EdgeNetwork, batches: list[tuple[PatchBatch, int]]) -> dict[str, float]:
    """Each batch comes with its factor."""
    return error_removed((filtered(network, batch, factor)[0].clamp(0, 1), batch) for batch, factor in batches)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    network, scenes = run.load(EdgeNetwork()), stored_scenes(run, "scenes")
    held_out = [(batch, cut.side // WORKING_SIDE) for cut in CUTS for batch in held_out_batches(run, cut)]
    loss = run.hardware.compiled(edge_loss)
    task = Task(
        network,
        {"edges": network.parameters()},
        seeded_feed(lambda rng: draw_batch(rng, scenes, stage.batch, pick(rng, CUTS)), run),
        loss=lambda batch: loss(network, batch, batch.photo.shape[-1] // WORKING_SIDE),
        validate=lambda: validate(network, held_out),
        save_best=lambda: run.save(network),
    )
    sitting.train(task)
