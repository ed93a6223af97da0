"""Train the touch network on a matting network's features: python -m models.train_touch DATA --out RUN"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from models.checkpoint import SHIPPED, load_checkpoint, save_checkpoint
from models.data.layer import Random, pick
from models.data.scenes import Scene, SceneMix
from models.data.touches import Encoded, Touch, draw_touch, encode
from models.feed import on_device, planes, seeded_feed
from models.losses import region_loss, soft_iou
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.touch_network import Choices, TouchNetwork
from models.trainer import Task, Trainer, mixed_precision, move_to

RATE = 2.5e-3


class TouchBatch(NamedTuple):
    """`masks` are uint8."""

    inputs: list[Tensor]
    masks: Tensor


def to_batch(touches: Sequence[Touch]) -> TouchBatch:
    features, prompts, masks = zip(*touches, strict=True)
    scales = [torch.stack(scale).permute(0, 3, 1, 2) for scale in zip(*features, strict=True)]
    return TouchBatch([planes([prompt.transpose(1, 2, 0) for prompt in prompts]), *scales], planes(masks))


def choice_ious(choices: Choices, truth: Tensor) -> Tensor:
    """B×CHOICES. Nothing is a good answer to a touch on the backdrop, so there it is 0."""
    ious = [soft_iou((mask > 0).float(), truth) for mask in choices.masks.split(1, dim=1)]
    return torch.stack(ious, dim=1) * (truth.amax((1, 2, 3)) > 0)[:, None]


def choose(network: TouchNetwork, batch: TouchBatch) -> Choices:
    with mixed_precision(batch.masks.device):
        return Choices(*[each.float() for each in network(*[each.float() for each in batch.inputs])])


def touch_loss(network: TouchNetwork, batch: TouchBatch) -> Tensor:
    """Mostly the best of the choices is corrected, so that they come to mean different things."""
    choices, truth = choose(network, batch), batch.masks / 255
    losses = torch.stack([region_loss(mask, truth) for mask in choices.masks.split(1, dim=1)])
    ranking = functional.mse_loss(choices.scores.flatten(1), choice_ious(choices, truth))
    return 0.7 * losses.amin(0).mean() + 0.3 * losses.mean() + ranking


def validate(network: TouchNetwork, touches: list[Touch], device: str) -> dict[str, float]:
    """The mean IoU of the top-ranked choice."""
    ious = []
    for start in range(0, len(touches), 16):
        batch = on_device(to_batch(touches[start : start + 16]), device)
        choices = choose(network, batch)
        best = choices.scores.flatten(1).argmax(1, keepdim=True)
        ious.append(choice_ious(choices, batch.masks / 255).gather(1, best))
    return {"score": torch.cat(ious).mean().item()}


def encode_scenes(matting: LiftNetwork, draw: Callable[[Random], Scene], count: int, seed: int) -> list[Encoded]:
    rng = np.random.default_rng(seed)
    batches = ([draw(rng) for _ in range(4)] for _ in trange(0, count, 4, desc="scenes", mininterval=5))
    return [scene for batch in batches for scene in encode(matting, batch)]


def touch_task(
    network: TouchNetwork, scenes: list[Encoded], held_out: list[Encoded], path: Path, options: argparse.Namespace
) -> Task[TouchBatch]:
    rng = np.random.default_rng(0)
    move_to(network, options.device)
    tests = [draw_touch(rng, scene._replace(is_complete=False)) for scene in held_out * 2]
    loss = torch.compile(touch_loss, disable=not options.compile)
    return Task(
        network,
        [{"params": list(network.parameters()), "lr": options.rate * RATE}],
        feed=seeded_feed(
            lambda rng: to_batch([draw_touch(rng, pick(rng, scenes)) for _ in range(options.batch)]), options
        ),
        loss=lambda batch: loss(network, batch),
        validate=lambda: validate(network, tests, options.device),
        save_best=lambda: save_checkpoint(network, path),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = run_parser("Train the touch network.", minutes=15, batch=16)
    parser.add_argument("--matting", default=SHIPPED / "lift.safetensors", help="the checkpoint whose features to use")
    parser.add_argument("--scenes", type=int, default=6000, help="how many to hold in memory, at 1 MB each")
    options = parse_run_options(parser, arguments)
    matting = load_checkpoint(LiftNetwork(), options.matting)
    move_to(matting, options.device)
    scenes = encode_scenes(matting, SceneMix(options.data), options.scenes, options.seed)
    held_out = encode_scenes(matting, SceneMix(options.data, held_out=True), options.scenes // 20 + 2, seed=0)
    network = load_checkpoint(TouchNetwork(), options.start_from) if options.start_from else TouchNetwork()
    task = touch_task(network, scenes, held_out, options.out / "touch.safetensors", options)
    Trainer(task, options.out).run(options.minutes, validations=6, from_baseline=bool(options.start_from))


if __name__ == "__main__":
    main()
