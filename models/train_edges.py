"""Train the edge network on the matting network's mistakes: python -m models.train_edges DATA --out RUN"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from lift.upsample import CLEAR, SOLID
from models.checkpoint import SHIPPED, load_checkpoint, save_checkpoint
from models.data.edge_patches import PATCH, Patch, scene_patches
from models.data.layer import Random, pick
from models.data.samples import TrainingMix
from models.edge_network import EdgeNetwork, apply_filter
from models.feed import on_device, planes, seeded_feed
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.trainer import Task, Trainer, mixed_precision, move_to

RATE = 4e-3
HAIRY_SHARE, DIM_SHARE = 0.65, 0.3
BORDER = 4  # patches lack the context that a whole photo has there


class EdgeBatch(NamedTuple):
    """`photo` and `truth` are at full size; `image` and `coarse` at the working size."""

    photo: Tensor
    truth: Tensor
    image: Tensor
    coarse: Tensor


def to_batch(patches: Sequence[Patch], rng: Random) -> EdgeBatch:
    """The patches in one random orientation, with their colour channels in a random order, and some dimmed."""
    turns, mirror = int(rng.integers(4)), pick(rng, (1, -1))

    def tensor(pictures: list[np.ndarray]) -> Tensor:
        return planes([np.rot90(picture, turns)[::mirror] for picture in pictures]).float()

    photo = tensor([patch.truth.colour for patch in patches])
    if rng.random() < 0.5:
        photo = photo[:, rng.permutation(3).tolist()].contiguous(memory_format=torch.channels_last)
    gains = np.where(rng.random(len(patches)) < DIM_SHARE, rng.uniform(0.2, 0.8, len(patches)), 1)
    photo = photo * torch.tensor(gains, dtype=torch.float32).view(-1, 1, 1, 1)
    truth, coarse = tensor([patch.truth.alpha for patch in patches]), tensor([patch.coarse for patch in patches])
    return EdgeBatch(photo, truth / 255, functional.avg_pool2d(photo, photo.shape[-1] // PATCH), coarse / 255)


def alpha_error(unclipped: Tensor, truth: Tensor) -> Tensor:
    """Overshooting a clear or solid pixel costs nothing, but a wrongly clipped pixel still has a gradient."""
    error = (unclipped - CLEAR) / (SOLID - CLEAR) - truth
    error = torch.where(truth > 0.99, error.clamp(max=0), torch.where(truth < 0.01, error.clamp(min=0), error))
    border = BORDER * truth.shape[-1] // PATCH
    return error[..., border:-border, border:-border]


def edge_loss(network: EdgeNetwork, batch: EdgeBatch) -> Tensor:
    with mixed_precision(batch.photo.device):
        learned = network(batch.image, batch.coarse)
    error = alpha_error(apply_filter(learned, batch.photo), batch.truth)
    slope = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
    # The base alone decides which pixels the filter is run on, so it has to be about right by itself.
    base_error = alpha_error(learned.base, functional.avg_pool2d(batch.truth, batch.truth.shape[-1] // PATCH))
    return 10 * (error.abs().mean() + error.square().mean() + 0.5 * slope + 0.2 * base_error.abs().mean())


def validate(network: EdgeNetwork, batches: list[EdgeBatch]) -> dict[str, float]:
    """The share of bilinear upsampling's error that the filter removes."""
    filtered = bilinear = 0.0
    for batch in batches:
        alpha = apply_filter(network(batch.image, batch.coarse), batch.photo).clamp(CLEAR, SOLID)
        filtered += alpha_error(alpha, batch.truth).abs().mean().item()
        enlarged = functional.interpolate(batch.coarse, batch.truth.shape[2:], mode="bilinear")
        bilinear += alpha_error(enlarged, batch.truth).abs().mean().item()
    return {"score": 1 - filtered / bilinear}


def gather_patches(mix: TrainingMix, matting: LiftNetwork, scenes: int, seed: int) -> list[list[Patch]]:
    """Grouped by size, as a batch must be."""
    rng = np.random.default_rng(seed)
    patches = [
        patch for _ in trange(scenes, desc="scenes", mininterval=5) for patch in scene_patches(rng, mix, matting)
    ]
    groups = ([patch for patch in patches if len(patch.truth.alpha) == factor * PATCH] for factor in (1, 2))
    return [group for group in groups if group]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = run_parser("Train the edge network.", minutes=15, batch=24)
    parser.add_argument("--matting", default=SHIPPED / "lift.safetensors", help="the checkpoint whose mattes to mend")
    parser.add_argument("--scenes", type=int, default=3000, help="how many to cut patches from")
    options = parse_run_options(parser, arguments)
    matting = load_checkpoint(LiftNetwork(), options.matting)
    move_to(matting, options.device)
    groups = gather_patches(TrainingMix(options.data, hairy_share=HAIRY_SHARE), matting, options.scenes, options.seed)
    held_out = gather_patches(
        TrainingMix(options.data, held_out=True, hairy_share=HAIRY_SHARE), matting, options.scenes // 30 + 2, seed=0
    )
    held_out_batches = [on_device(to_batch(group, np.random.default_rng(0)), options.device) for group in held_out]
    network = load_checkpoint(EdgeNetwork(), options.start_from) if options.start_from else EdgeNetwork()
    move_to(network, options.device)

    def next_batch(rng: Random) -> EdgeBatch:
        group = pick(rng, groups)
        return to_batch([pick(rng, group) for _ in range(options.batch)], rng)

    loss = torch.compile(edge_loss, disable=not options.compile, dynamic=False)
    task = Task(
        network,
        [{"params": list(network.parameters()), "lr": options.rate * RATE}],
        seeded_feed(next_batch, options),
        loss=lambda batch: loss(network, batch),
        validate=lambda: validate(network, held_out_batches),
        save_best=lambda: save_checkpoint(network, options.out / "edges.safetensors"),
    )
    Trainer(task, options.out).run(options.minutes, validations=8)


if __name__ == "__main__":
    main()
