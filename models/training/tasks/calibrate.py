"""Make the gate's confidence a true probability, on held-out photos."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from models.data.gate_samples import GateSamples
from models.data.samples import unchanged
from models.data.sets import Example, read_layer
from models.networks.matting import LiftNetwork
from models.training.feed import on_device
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks.matting import to_batch

# People mostly bring photos that do have a subject, and a wrong refusal costs them more than a poor cutout.
SUBJECT_PRIOR = 0.9


def held_out_photos(hard: GateSamples) -> Iterator[tuple[Example, bool]]:
    """With whether each has a subject. COCO's crowded scenes are harder than DUTS, and nearer to what users bring."""
    sets = hard.samples.sets
    yield from ((example, True) for example in sets["duts"][::3])
    yield from ((photo.example, True) for photo in hard.scenes)
    yield from ((example, False) for name in hard.samples.mix.empty for example in sets[name] if not example.mask)


def fit_line(logits: np.ndarray, has_subject: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make the logits true log odds (Platt 1999)."""
    weights = np.where(has_subject, SUBJECT_PRIOR / has_subject.sum(), (1 - SUBJECT_PRIOR) / (~has_subject).sum())
    signs = np.where(has_subject, -1, 1)
    slope, offset = minimize(lambda line: weights @ np.logaddexp(0, signs * np.polyval(line, logits)), [1, 0]).x
    return slope, offset


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    network = run.require(LiftNetwork()).requires_grad_(False)
    photos = held_out_photos(GateSamples(run.samples(stage, held_out=True), run.extra_sets(stage)))
    examples, labels = zip(*photos, strict=True)
    batches = (on_device(to_batch([unchanged(read_layer(example))]), run.hardware.device) for example in examples)
    logits, has_subject = np.array([network(batch.image).subject.item() for batch in batches]), np.array(labels)
    slope, offset = fit_line(logits, has_subject)
    network.confidence.rescale(slope, offset)
    run.save(network)
    refused = slope * logits + offset < 0
    print(f"slope {slope:.2f}, offset {offset:.2f}")
    for name, group in (("with a subject", has_subject), ("without", ~has_subject)):
        print(f"refuses {refused[group].mean():.1%} of {group.sum()} held-out photos {name}")
