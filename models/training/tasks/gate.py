"""Train the confidence branch alone, on `samples` hard cases, which are held in memory at 0.1 MB each.

The matting network's own mix has few subjects that are small in a busy scene, so its gate refuses them.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from lift.runtime.contract import SIZE
from models.data.gate_samples import GateSamples
from models.data.layer import Random
from models.networks.matting import LiftNetwork
from models.training.feed import on_device, seeded_feed
from models.training.hardware import mixed_precision
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks.matting import to_batch
from models.training.trainer import Task

DROPOUT = 0.25
# The encoder knows the training photos, so its evidence for their subjects is stronger than on new ones.
DILUTED_SHARE, MAX_DILUTION = 0.5, 0.6


class Evidence(NamedTuple):
    """What the branch reads, and what it should say."""

    terminal: Tensor
    draft: Tensor
    has_subject: Tensor


@torch.no_grad()
def gather(run: Run, network: LiftNetwork, draw: GateSamples, count: int) -> Evidence:
    size, stores = -(-count // 4) * 4, list[Tensor]()
    batches = seeded_feed(lambda rng: to_batch([draw(rng, SIZE) for _ in range(4)]), run)(0)
    for start, batch in zip(trange(0, size, 4, desc="photos", mininterval=5), batches, strict=False):
        with mixed_precision(batch.image.device):
            prediction, (terminal, *_) = network.with_features(batch.image)
        parts = network.terminal_norm(terminal.float()), prediction.drafts[0], batch.has_subject
        # In one piece: small tensors, kept among the network's large ones, fragment the heap by gigabytes.
        stores = stores or [torch.empty(size, *part.shape[1:]) for part in parts]
        for store, part in zip(stores, parts, strict=True):
            store[start : start + 4] = part
    return Evidence(*stores)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    network = run.require(LiftNetwork())
    training, held_out = (
        gather(run, network, GateSamples(run.samples(stage, side), run.extra_sets(stage)), count)
        for side, count in ((False, stage.samples), (True, stage.samples // 8 + 1))
    )

    empty = training.terminal[training.has_subject == 0]

    def draw(rng: Random) -> Evidence:
        chosen = torch.from_numpy(rng.integers(len(training.has_subject), size=stage.batch))
        terminal, draft, has_subject = (each[chosen] for each in training)
        if len(empty):
            dilution = rng.uniform(0, MAX_DILUTION, stage.batch) * (rng.random(stage.batch) < DILUTED_SHARE)
            others = empty[torch.from_numpy(rng.integers(len(empty), size=stage.batch))]
            terminal = terminal.lerp(others, torch.from_numpy(dilution).float().view(-1, 1, 1, 1))
        kept = torch.from_numpy(rng.random((*terminal.shape[:2], 1, 1)) > DROPOUT)
        return Evidence(terminal * kept / (1 - DROPOUT), draft, has_subject)

    def logits(batch: Evidence) -> Tensor:
        return network.confidence(batch.terminal, batch.draft).flatten()

    def validate() -> dict[str, float]:
        """The score is how often a photo with a subject outranks one without."""
        said, has_subject = logits(on_device(held_out, run.hardware.device)).cpu(), held_out.has_subject > 0
        return {"score": (said[has_subject, None] > said[~has_subject]).float().mean().nan_to_num().item()}

    task = Task(
        network.confidence,
        {"gate": network.confidence.parameters()},
        seeded_feed(draw, run),
        loss=lambda batch: functional.binary_cross_entropy_with_logits(logits(batch), batch.has_subject),
        validate=validate,
        save_best=lambda: run.save(network),
    )
    sitting.train(task)
