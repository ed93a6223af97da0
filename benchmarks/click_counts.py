"""The clicks that it takes to reach an IoU of 0.9 on GrabCut, from nothing: python -m benchmarks.click_counts SETS"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import lift
from benchmarks.report import Report
from benchmarks.sam import SAM, Sam
from benchmarks.touch import Case, grabcut
from lift.results import Cutout
from models.evaluation.clicks import Click, next_click
from models.evaluation.metrics import iou
from models.evaluation.tables import Row

GOAL, MAX_CLICKS = 0.9, 20
# Given a photo, a tool returns the function that takes one more click and gives the alpha so far.
Tool = Callable[[np.ndarray], Callable[[Click], np.ndarray]]


def with_lift(lifter: lift.Lifter, photo: np.ndarray) -> Callable[[Click], np.ndarray]:
    """A touch, and then corrections."""
    result = lifter(photo)
    cutout: Cutout | None = None

    def take(click: Click) -> np.ndarray:
        nonlocal cutout
        cutout = click.on(cutout) if cutout else result.at(*click.at) or click.on(lifter(photo, mask=photo * 0))
        return cutout.alpha

    return take


def with_sam(photo: np.ndarray) -> Callable[[Click], np.ndarray]:
    """It gets all the clicks so far, and its own last mask."""
    sam, clicks = Sam(photo), list[Click]()
    last: object = None

    def take(click: Click) -> np.ndarray:
        nonlocal last
        clicks.append(click)
        points, labels = [[*each.at] for each in clicks], [int(each.adds) for each in clicks]
        mask, last = sam.answer({"input_points": [[points]], "input_labels": [[labels]]}, last)
        return mask

    return take


def clicks_needed(tool: Tool, case: Case) -> int:
    take, (truth,) = tool(case.photo), case.truths
    alpha = np.zeros(truth.shape)
    for count in range(MAX_CLICKS):
        if iou(alpha * case.known, truth) >= GOAL or not (click := next_click(alpha, truth, case.known)):
            return count
        alpha = take(click)
    return MAX_CLICKS


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder that holds grabcut")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--sam", action="store_true", help=f"also score {SAM}; needs transformers")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    tools: dict[str, Tool] = {"lift": partial(with_lift, lift.Lifter(options.model))}
    tools |= {"SAM 2.1 tiny": with_sam} if options.sam else {}
    rows: list[Row] = []
    for name, tool in tools.items():
        counts = [clicks_needed(tool, case) for case in grabcut(options.sets)]
        rows.append(
            {"model": name, "mean clicks": float(np.mean(counts)), f"{MAX_CLICKS} or more": counts.count(MAX_CLICKS)}
        )
    Report(options.out, "click_counts").add(f"clicks to an IoU of {GOAL}", rows)


if __name__ == "__main__":
    main()
