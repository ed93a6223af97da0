"""Train the matting network: python -m models.train DATA --out RUN"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lift.contract import SIZE
from models.checkpoint import load_checkpoint, save_checkpoint
from models.data.layer import Layer, resize
from models.data.samples import Sample, Sampler, TrainingMix
from models.data.sets import read_layer
from models.feed import on_device, planes, seeded_feed
from models.losses import PIXELS, Batch, matting_loss, soft_iou
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.trainer import Task, Trainer, mixed_precision, move_to

ENCODER_RATE, DECODER_RATE = 2.5e-4, 2.5e-3


def to_batch(samples: Sequence[Sample]) -> Batch:
    layers, has_subject, exact = zip(*samples, strict=True)
    colours, alphas = zip(*layers, strict=True)
    return Batch(planes(colours), planes(alphas), torch.tensor(has_subject), torch.tensor(exact))


def unchanged(layer: Layer) -> Sample:
    return Sample(Layer(*[resize(part, SIZE, SIZE) for part in layer]), bool(layer.alpha.any()), exact=False)


def held_out_samples(root: Path) -> list[Sample]:
    mix, rng = TrainingMix(root, held_out=True), np.random.default_rng(0)
    photos = [unchanged(read_layer(example)) for example in mix.sets["duts"]]
    return photos + [draw(rng, SIZE) for draw in (mix.composite, mix.no_subject) for _ in range(len(photos) // 8)]


def validate(network: LiftNetwork, samples: Sequence[Sample], device: str) -> dict[str, float]:
    """Mean IoU and MAE over the samples with a subject, and how often the gate is right at one half."""
    rows = []
    for start in range(0, len(samples), 8):
        batch = on_device(to_batch(samples[start : start + 8]), device)
        with mixed_precision(batch.image.device):
            prediction = network(batch.image)
        alpha, truth = prediction.matte.float().sigmoid(), batch.alpha / 255
        gate_is_right = (prediction.subject.flatten() > 0) == batch.has_subject
        errors = (alpha - truth).abs().mean(PIXELS)
        rows.append(torch.stack([soft_iou(alpha, truth), errors, gate_is_right, batch.has_subject]))
    iou, error, gate, has_subject = torch.cat(rows, dim=1).cpu().numpy().astype(float)
    with_subject = has_subject > 0
    return {"score": iou[with_subject].mean(), "mae": error[with_subject].mean(), "gate": gate.mean()}


def matting_groups(network: LiftNetwork, rate: float) -> list[dict[str, Any]]:
    """All but the encoder's early stages."""
    early = set(network.encoder.early_stages().parameters())
    encoder = [parameter for parameter in network.encoder.parameters() if parameter not in early]
    decoder = [parameter for name, parameter in network.named_parameters() if not name.startswith("encoder.")]
    return [{"params": encoder, "lr": rate * ENCODER_RATE}, {"params": decoder, "lr": rate * DECODER_RATE}]


def matting_task(
    network: LiftNetwork,
    groups: list[dict[str, Any]],
    sampler: Sampler,
    held_out: Sequence[Sample],
    options: argparse.Namespace,
) -> Task[Batch]:
    move_to(network, options.device)
    network.encoder.early_stages().requires_grad_(False)
    forward = torch.compile(network, disable=not options.compile)

    def loss(batch: Batch) -> Tensor:
        with mixed_precision(batch.image.device):
            prediction = forward(batch.image)
        return matting_loss(prediction, batch)

    return Task(
        network,
        groups,
        feed=seeded_feed(lambda rng: to_batch([sampler(rng, SIZE) for _ in range(options.batch)]), options),
        loss=loss,
        validate=lambda: validate(network, held_out, options.device),
        save_best=lambda: save_checkpoint(network, options.out / "lift.safetensors"),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_run_options(run_parser("Train the matting network.", minutes=120, batch=8), arguments)
    network = load_checkpoint(LiftNetwork(), options.start_from) if options.start_from else LiftNetwork(pretrained=True)
    groups = matting_groups(network, options.rate)
    task = matting_task(network, groups, TrainingMix(options.data), held_out_samples(options.data), options)
    Trainer(task, options.out).run(options.minutes, validations=8)


if __name__ == "__main__":
    main()
