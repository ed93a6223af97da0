"""Compare an export with PyTorch on real photos."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.parts import Case, Tensors
from lift.lifter import MIN_CONFIDENCE

SAMPLES = Path(__file__).parents[1] / "samples"


class ExportError(Exception):
    """An export does not do what its checkpoint does."""


class Tolerance(NamedTuple):
    """Limits on the mean absolute error of a map (relative, if its values pass 1) and of a score."""

    mean: float
    score: float

    def limit(self, output: str) -> float:
        return self.score if output in SCORES else self.mean


FP32 = Tolerance(mean=0.001, score=0.005)
FP16 = Tolerance(mean=0.002, score=0.01)
ROUNDED = Tolerance(mean=0.01, score=0.03)  # the wheel's files, where they store weights in 8 bits
INT8 = Tolerance(mean=0.03, score=0.15)
SCORES = ("confidence", "scores")


def worst_errors(name: str, run: Callable[[Tensors], Tensors], cases: Sequence[Case]) -> dict[str, float]:
    """Of each output, over the cases."""
    worst: dict[str, float] = {}
    has_subject = [bool(np.all(case.expected.get("confidence", 1) >= MIN_CONFIDENCE)) for case in cases]
    for case, is_lifted in zip(cases, has_subject, strict=True):
        actual = run(case.inputs)
        for output, expected in case.expected.items():
            # With no subject the matte is untrained and unused, and the least rounding tips whole areas of it.
            if output == "alpha" and not is_lifted and any(has_subject):
                continue
            if actual[output].shape != expected.shape:
                raise ExportError(f"{name}: {output} has shape {actual[output].shape}, not {expected.shape}")
            error = float(np.abs(actual[output] - expected).mean() / max(np.abs(expected).max(), 1))
            worst[output] = float(np.maximum(worst.get(output, 0), error))  # keeps a NaN
    return worst


def verify(
    name: str, run: Callable[[Tensors], Tensors], cases: Sequence[Case], tolerance: Tolerance
) -> dict[str, float]:
    """The worst errors. Raises ExportError if any is too large."""
    worst = worst_errors(name, run, cases)
    for output, error in worst.items():
        if not error <= (limit := tolerance.limit(output)):  # true of NaN too
            raise ExportError(f"{name}: {output} differs from PyTorch by {error:.4f}; the limit is {limit}")
    return worst
