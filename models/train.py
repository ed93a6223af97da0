"""Train the matting network: python -m models.train DATA --out RUN"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models.checkpoint import load_checkpoint, save_checkpoint
from models.data.layer import Layer, resize
from models.data.samples import Sample, Sampler, TrainingMix
from models.data.sets import read_layer
from models.losses import PIXELS, Batch, matting_loss, soft_iou
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.trainer import Task, Trainer, mixed_precision

SIZE = 512
ENCODER_RATE, DECODER_RATE = 2.5e-4, 2.5e-3


def to_batch(samples: Sequence[Sample], device: torch.device) -> Batch:
    def tensor(values: list[np.ndarray] | list[bool]) -> Tensor:
        return torch.from_numpy(np.array(values)).to(device).float()

    return Batch(
        image=tensor([sample.layer.colour for sample in samples]).permute(0, 3, 1, 2),
        alpha=tensor([sample.layer.alpha for sample in samples])[:, None] / 255,
        has_subject=tensor([sample.has_subject for sample in samples]),
        exact=tensor([sample.exact for sample in samples]),
    )


def unchanged(layer: Layer) -> Sample:
    return Sample(Layer(*[resize(part, SIZE, SIZE) for part in layer]), bool(layer.alpha.any()), exact=False)


def held_out_samples(root: Path) -> list[Sample]:
    mix, rng = TrainingMix(root, held_out=True), np.random.default_rng(0)
    photos = [unchanged(read_layer(example)) for example in mix.sets["duts"]]
    return photos + [draw(rng, SIZE) for draw in (mix.composite, mix.no_subject) for _ in range(len(photos) // 8)]


def validate(network: LiftNetwork, samples: Sequence[Sample], device: torch.device) -> dict[str, float]:
    """Mean IoU and MAE over the samples with a subject, and how often the gate is right at one half."""
    rows = []
    for start in range(0, len(samples), 4):
        batch = to_batch(samples[start : start + 4], device)
        with mixed_precision(device):
            prediction = network(batch.image)
        alpha = prediction.matte.float().sigmoid()
        gate_is_right = (prediction.subject.flatten() > 0) == batch.has_subject
        errors = (alpha - batch.alpha).abs().mean(PIXELS)
        rows.append(torch.stack([soft_iou(alpha, batch.alpha), errors, gate_is_right, batch.has_subject]))
    iou, error, gate, has_subject = torch.cat(rows, dim=1).cpu().numpy().astype(float)
    with_subject = has_subject > 0
    return {"score": iou[with_subject].mean(), "mae": error[with_subject].mean(), "gate": gate.mean()}


def matting_task(
    network: LiftNetwork, sampler: Sampler, held_out: Sequence[Sample], options: argparse.Namespace
) -> Task[Batch]:
    device = torch.device(options.device)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.encoder.freeze_early_stages()
    decoder = [parameter for name, parameter in network.named_parameters() if not name.startswith("encoder.")]
    encoder = [parameter for parameter in network.encoder.parameters() if parameter.requires_grad]
    forward = torch.compile(network, disable=not options.compile)

    def loss(batch: Batch) -> Tensor:
        with mixed_precision(device):
            prediction = forward(batch.image)
        return matting_loss(prediction, batch)

    return Task(
        network,
        [
            {"params": encoder, "lr": options.rate * ENCODER_RATE},
            {"params": decoder, "lr": options.rate * DECODER_RATE},
        ],
        next_batch=lambda rng: to_batch([sampler(rng, SIZE) for _ in range(options.batch)], device),
        loss=loss,
        validate=lambda: validate(network, held_out, device),
        save_best=lambda: save_checkpoint(network, options.out / "lift.safetensors"),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_run_options(run_parser("Train the matting network.", minutes=120, batch=8), arguments)
    network = load_checkpoint(LiftNetwork(), options.start_from) if options.start_from else LiftNetwork(pretrained=True)
    task = matting_task(network, TrainingMix(options.data), held_out_samples(options.data), options)
    Trainer(task, options.out, options.seed).run(options.minutes, validations=8)


if __name__ == "__main__":
    main()
