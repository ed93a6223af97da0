"""Train the confidence branch alone, on hard cases: python -m models.train_gate DATA --out RUN

The matting network's own mix has few subjects that are small in a busy scene, so its gate refuses them.
"""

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

from lift.contract import SIZE
from models.checkpoint import load_pair, save_checkpoint
from models.data.gate_samples import GateMix
from models.data.layer import Random
from models.data.samples import Sample
from models.feed import on_device, seeded_feed
from models.losses import deserved_confidence
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.train import to_batch
from models.trainer import Task, Trainer, mixed_precision, move_to

RATE, DROPOUT = 1e-3, 0.25


class Evidence(NamedTuple):
    """What the branch reads, and what it should say."""

    terminal: Tensor
    draft: Tensor
    deserved: Tensor


@torch.no_grad()
def gather(
    network: LiftNetwork, draw: Callable[[Random, int], Sample], count: int, options: argparse.Namespace
) -> Evidence:
    rng, parts = np.random.default_rng(options.seed), []
    for _ in trange(0, count, 4, desc="photos", mininterval=5):
        batch = on_device(to_batch([draw(rng, SIZE) for _ in range(4)]), options.device)
        with mixed_precision(batch.image.device):
            prediction, (terminal, *_) = network.with_features(batch.image)
        deserved = deserved_confidence(prediction.matte.float().sigmoid(), batch)
        parts.append((network.terminal_norm(terminal.float()), prediction.drafts[0].float(), deserved))
    return Evidence(*[torch.cat(each).cpu() for each in zip(*parts, strict=True)])


def gate_task(network: LiftNetwork, root: Path, options: argparse.Namespace) -> Task[Evidence]:
    training = gather(network, GateMix(root), options.photos, options)
    held_out = gather(network, GateMix(root, held_out=True), options.photos // 8 + 1, options)

    def draw(rng: Random) -> Evidence:
        chosen = torch.from_numpy(rng.integers(len(training.deserved), size=options.batch))
        terminal, draft, deserved = (each[chosen] for each in training)
        kept = torch.from_numpy(rng.random((*terminal.shape[:2], 1, 1)) > DROPOUT)
        return Evidence(terminal * kept / (1 - DROPOUT), draft, deserved)

    def logits(batch: Evidence) -> Tensor:
        return network.confidence(batch.terminal, batch.draft).flatten()

    def validate() -> dict[str, float]:
        """The score is how often a photo with a subject outranks one without."""
        said, has_subject = logits(on_device(held_out, options.device)).cpu(), held_out.deserved > 0
        return {"score": (said[has_subject, None] > said[~has_subject]).float().mean().nan_to_num().item()}

    return Task(
        network.confidence,
        [{"params": list(network.confidence.parameters()), "lr": options.rate * RATE}],
        seeded_feed(draw, options),
        loss=lambda batch: functional.binary_cross_entropy_with_logits(logits(batch), batch.deserved),
        validate=validate,
        save_best=lambda: save_checkpoint(network, options.out / "lift.safetensors"),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = run_parser("Train the confidence branch alone.", minutes=0.5, batch=64)
    parser.add_argument("--photos", type=int, default=7000, help="how many to hold in memory, at 0.1 MB each")
    options = parse_run_options(parser, arguments)
    network, touch = load_pair(options.start_from)
    move_to(network, options.device)
    Trainer(gate_task(network, options.data, options), options.out).run(options.minutes, 6, from_baseline=True)
    save_checkpoint(touch, options.out / "touch.safetensors")  # the encoder is as it was


if __name__ == "__main__":
    main()
