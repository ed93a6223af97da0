"""Calibrate the gate on held-out photos: python -m models.calibrate DATA CHECKPOINT OUT"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from models.checkpoint import load_checkpoint, save_checkpoint
from models.data.gate_samples import GateMix
from models.data.sets import Example, read_layer
from models.network import LiftNetwork
from models.train import to_batch, unchanged

# People mostly bring photos that do have a subject, and a wrong refusal costs them more than a poor cutout.
SUBJECT_PRIOR = 0.9


def held_out_photos(root: Path) -> Iterator[tuple[Example, bool]]:
    """With whether each has a subject. COCO's crowded scenes are harder than DUTS, and nearer to what users bring."""
    hard = GateMix(root, held_out=True)
    yield from ((example, True) for example in hard.mix.sets["duts"][::3])
    yield from ((photo.example, True) for photo in hard.scenes)
    yield from ((example, False) for name in hard.mix.empty for example in hard.mix.sets[name])


def fit_line(logits: np.ndarray, has_subject: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make the logits true log odds (Platt 1999)."""
    weights = np.where(has_subject, SUBJECT_PRIOR / has_subject.sum(), (1 - SUBJECT_PRIOR) / (~has_subject).sum())
    signs = np.where(has_subject, -1, 1)
    slope, offset = minimize(lambda line: weights @ np.logaddexp(0, signs * np.polyval(line, logits)), [1, 0]).x
    return slope, offset


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "checkpoint", "out"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args(arguments)
    network = load_checkpoint(LiftNetwork(), options.checkpoint).requires_grad_(False)
    examples, labels = zip(*held_out_photos(options.data), strict=True)
    images = (to_batch([unchanged(read_layer(example))]).image for example in examples)
    logits, has_subject = np.array([network(image).subject.item() for image in images]), np.array(labels)
    slope, offset = fit_line(logits, has_subject)
    network.confidence.rescale(slope, offset)
    save_checkpoint(network, options.out)
    refused = slope * logits + offset < 0
    print(f"slope {slope:.2f}, offset {offset:.2f}")
    for name, group in (("with a subject", has_subject), ("without", ~has_subject)):
        print(f"refuses {refused[group].mean():.1%} of {group.sum()} held-out photos {name}")


if __name__ == "__main__":
    main()
