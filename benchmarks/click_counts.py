"""The clicks that it takes to reach an IoU of 0.9 on GrabCut, from nothing: python -m benchmarks.click_counts SETS"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import lift
from benchmarks.report import Report
from benchmarks.touch import SAM, Case, grabcut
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


def load_sam() -> Tool:
    """It gets all the clicks so far, and its own last mask."""
    from transformers import Sam2Model, Sam2Processor

    model, processor = Sam2Model.from_pretrained(SAM).requires_grad_(False), Sam2Processor.from_pretrained(SAM)

    def with_sam(photo: np.ndarray) -> Callable[[Click], np.ndarray]:
        inputs = processor(images=photo, return_tensors="pt")
        features, sizes = model.get_image_embeddings(inputs["pixel_values"]), inputs["original_sizes"]
        clicks, last = list[Click](), None

        def take(click: Click) -> np.ndarray:
            nonlocal last
            clicks.append(click)
            given = {
                "input_points": [[[[*each.at] for each in clicks]]],
                "input_labels": [[[int(each.adds) for each in clicks]]],
            }
            prompt = processor(original_sizes=sizes, return_tensors="pt", **given)
            answer = model(
                image_embeddings=features,
                input_masks=last,
                multimask_output=last is None,
                **{name: prompt[name] for name in given},
            )
            best = int(answer.iou_scores.argmax())
            last = answer.pred_masks[:, :, best]
            return np.asarray(processor.post_process_masks(answer.pred_masks, sizes)[0][0, best])

        return take

    return with_sam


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
    tools |= {"SAM 2.1 tiny": load_sam()} if options.sam else {}
    rows: list[Row] = []
    for name, tool in tools.items():
        counts = [clicks_needed(tool, case) for case in grabcut(options.sets)]
        rows.append(
            {"model": name, "mean clicks": float(np.mean(counts)), f"{MAX_CLICKS} or more": counts.count(MAX_CLICKS)}
        )
    Report(options.out, "click_counts").add(f"clicks to an IoU of {GOAL}", rows)


if __name__ == "__main__":
    main()
