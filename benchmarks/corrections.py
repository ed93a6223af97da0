"""What clicks on the worst mistake do to poor cutouts: python -m benchmarks.corrections SET [SET ...]"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

import lift
from benchmarks.report import Report
from lift.results import Cutout
from models.data.layer import Layer
from models.data.sets import list_examples, one_side, read_layer
from models.evaluation.clicks import next_click
from models.evaluation.metrics import iou
from models.evaluation.tables import Row

POOR, HARM, CLICKS = 0.9, 0.02, 3


def poor_cutouts(lifter: lift.Lifter, layers: Iterable[Layer]) -> Iterator[tuple[Cutout, np.ndarray]]:
    """With their boolean truths."""
    for photo, mask in layers:
        result, truth = lifter(photo), mask > 127
        if iou(result.alpha, truth) < POOR:
            yield result, truth


def clicked_ious(cutout: Cutout, truth: np.ndarray, rng: np.random.Generator | None) -> list[float]:
    """Before any click, and after each."""
    ious = [iou(cutout.alpha, truth)]
    for _ in range(CLICKS):
        if click := next_click(cutout.alpha, truth, rng=rng):
            cutout = click.on(cutout)
        ious.append(iou(cutout.alpha, truth))
    return ious


def summary(ious: Sequence[Sequence[float]]) -> Row:
    means = {f"{count} clicks": float(mean) for count, mean in enumerate(np.mean(ious, axis=0))}
    return {"photos": len(ious), **means, "harmful clicks": float(np.mean(np.diff(ious) < -HARM))}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders that hold images and masks")
    parser.add_argument("--held-out", action="store_true", help="only the held-out side of training sets")
    parser.add_argument("--off-centre", action="store_true", help="click anywhere well inside a mistake")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every nth photo")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    lifter, rng = lift.Lifter(options.model), np.random.default_rng(0) if options.off_centre else None
    rows: list[Row] = []
    for folder in options.sets:
        examples = (one_side(folder, True) if options.held_out else list_examples(folder))[:: options.every]
        if ious := [clicked_ious(*case, rng) for case in poor_cutouts(lifter, map(read_layer, examples))]:
            rows.append({"set": folder.name, **summary(ious)})
    if not rows:
        raise SystemExit(f"no cutout is under an IoU of {POOR}")
    Report(options.out, "corrections").add(f"IoU of the cutouts under {POOR}", rows)


if __name__ == "__main__":
    main()
