"""Train the matting network, or some of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from lift import LiftError
from lift.runtime.contract import SIZE
from models.checkpoint import load_checkpoint, save_checkpoint
from models.data.renders import RENDERED
from models.data.samples import SOFT_SETS, Sample, Sampler, Samples, unchanged
from models.data.sets import read_layer
from models.evaluation.metrics import edge_error
from models.networks.matting import LiftNetwork
from models.training.feed import on_device, planes, seeded_feed
from models.training.hardware import mixed_precision
from models.training.losses import Batch, matting_loss, soft_iou
from models.training.realign import READERS, refit
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.trainer import Task


def to_batch(samples: Sequence[Sample]) -> Batch:
    layers, has_subject, exact = zip(*samples, strict=True)
    colours, alphas = zip(*layers, strict=True)
    return Batch(planes(colours), planes(alphas), torch.tensor(has_subject), torch.tensor(exact))


def held_out_samples(samples: Samples) -> dict[str, list[Sample]]:
    """In groups: photos with plain masks, photos with soft alpha, renders, and each other kind that the mix has."""
    rng = np.random.default_rng(0)
    groups = {"photos": [unchanged(read_layer(example)) for example in samples.sets["duts"]]}
    for group, names in (("soft", SOFT_SETS), ("rendered", RENDERED)):
        drawn = (example for name in names if name in samples.mix.photos for example in samples.sets[name])
        if examples := {example.image.stem: example for example in drawn}:  # one set may be part of another
            groups[group] = [unchanged(read_layer(example))._replace(exact=True) for example in examples.values()]
    for kind in sorted(samples.mix.kinds.keys() - {"photo", "empty"}):
        groups[kind] = [samples.of_kind(kind)(rng, SIZE) for _ in range(len(groups["photos"]) // 7 + 1)]
    return groups


def validate(network: LiftNetwork, groups: dict[str, list[Sample]]) -> dict[str, float]:
    """Each group's mean IoU, and its edge error if its alpha is exact. The score is half from each kind of group."""
    figures: dict[str, float] = {}
    merits: dict[bool, list[float]] = {True: [], False: []}
    for name, group in groups.items():
        samples, ious, edges = [each for each in group if each.has_subject], list[float](), list[float]()
        for start in range(0, len(samples), 8):
            batch = on_device(to_batch(samples[start : start + 8]), next(network.parameters()).device)
            with mixed_precision(batch.image.device):
                alpha, truth = network(batch.image).matte.float().sigmoid(), batch.alpha / 255
            ious += soft_iou(alpha, truth).tolist()
            edges += map(edge_error, alpha[:, 0].cpu().numpy(), truth[:, 0].cpu().numpy())
        figures[f"{name} iou"], figures[f"{name} edge"] = float(np.mean(ious)), float(np.mean(edges))
        merits[samples[0].exact].append(figures[f"{name} iou"] - samples[0].exact * figures[f"{name} edge"] / 2)
    return {"score": float(np.mean([np.mean(each) for each in merits.values() if each])), **figures}


def parts_of(network: LiftNetwork) -> dict[str, list[nn.Parameter]]:
    """`context` decides what the subject is, and `decoder` draws it."""
    early, reweighting = list(network.encoder.early_stages().parameters()), network.reweighting
    coarsest = reweighting.summarise, reweighting.scales[0], reweighting.shifts[0], network.steps[0]
    parts = {
        "early": early,
        "late": [*list(network.encoder.parameters())[len(early) :], *network.terminal_norm.parameters()],
        "gate": list(network.confidence.parameters()),
        "context": list(nn.ModuleList([network.context, *coarsest, network.coarse_draft]).parameters()),
    }
    named = {parameter for part in parts.values() for parameter in part}
    return parts | {"decoder": [parameter for parameter in network.parameters() if parameter not in named]}


@torch.no_grad()
def with_start_kept(tuned: LiftNetwork, start: LiftNetwork, shares: dict[str, float]) -> LiftNetwork:
    """A short run forgets some of a long one, and an average of the two keeps most of both (Wortsman et al. 2022)."""
    for name, share in shares.items():
        for ours, theirs in zip(parts_of(tuned)[name], parts_of(start)[name], strict=True):
            ours.lerp_(theirs, share)
    return tuned


def matting_task(
    run: Run, stage: Stage, network: LiftNetwork, sampler: Sampler, held_out: dict[str, list[Sample]]
) -> Task[Batch]:
    forward = run.hardware.compiled(network)

    def loss(batch: Batch) -> Tensor:
        with mixed_precision(batch.image.device):
            prediction = forward(batch.image)
        return matting_loss(prediction, batch)

    # Under a frozen encoder the statistics are already right, and better than a small batch's. Weights that are to be
    # averaged with their start must share its statistics.
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    return Task(
        network,
        parts_of(network),
        seeded_feed(lambda rng: to_batch([sampler(rng, SIZE) for _ in range(stage.batch)]), run),
        loss,
        validate=lambda: validate(network, held_out),
        save_best=lambda: run.save(network),
        fixed=[network.encoder, *norms] if stage.keep or stage.rates.keys() <= {"context", "decoder", "gate"} else [],
    )


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    network = run.load(LiftNetwork(pretrained=not run.has(LiftNetwork)))
    held_out = held_out_samples(run.samples(stage, held_out=True))
    # The run's own file stays as it was until the end, so that a resumed stage still has its start.
    best = sitting.folder / "best.safetensors"
    task = matting_task(run, stage, network, run.samples(stage), held_out)
    if unknown := stage.keep.keys() - task.parts.keys():
        raise LiftError(f"a matting stage has no part {unknown.pop()} to keep")
    sitting.train(replace(task, save_best=lambda: save_checkpoint(network, best)))
    with_start_kept(load_checkpoint(network, best), run.load(LiftNetwork()), stage.keep)
    if "late" in stage.rates:
        refit(run, network, READERS, (batch.image for batch in task.feed(0)), stage.batch)
    run.save(network)
