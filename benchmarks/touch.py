"""Touch and box selection, beside SAM 2.1: python -m benchmarks.touch TEST_SETS --sam"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import lift
from benchmarks.report import Report
from benchmarks.sam import SAM, Sam
from benchmarks.timing import in_turn, milliseconds, seconds_for
from lift.imaging.geometry import Box, bounding_box
from lift.imaging.photo import Photo
from lift.lifter import pipeline_of
from lift.runtime.prompt import deepest_point
from models.data.layer import Layer, over, resize, trim
from models.data.sets import list_examples, read_layer
from models.evaluation.metrics import iou
from models.evaluation.tables import Row

UNLABELLED = 128  # in GrabCut's masks
PAIRS = 200


class Case(NamedTuple):
    """`truths` are boolean masks, one for each thing to touch; `known` is where they can be trusted."""

    photo: np.ndarray
    truths: list[np.ndarray]
    known: np.ndarray | bool = True


# Given a photo, a selector returns the function that answers a point or a box with an alpha.
Ask = Callable[[tuple[int, int] | Box], np.ndarray]
Selector = Callable[[np.ndarray], Ask]


def grabcut(root: Path) -> Iterator[Case]:
    for example in list_examples(root / "grabcut"):
        photo, mask = read_layer(example)
        yield Case(photo, [mask > UNLABELLED], mask != UNLABELLED)


def pedestrians(root: Path) -> Iterator[Case]:
    for example in list_examples(root / "pedestrians"):
        photo, labels = read_layer(example, longest=np.inf)
        yield Case(photo, [labels == number for number in np.unique(labels)[1:]])


def overlapping(root: Path) -> Iterator[Case]:
    """One photo's subject pasted at the size of another's, half a body to its side."""
    examples, rng = list_examples(root / "duts"), np.random.default_rng(0)
    for first, second in rng.choice(len(examples), (PAIRS, 2), replace=False):
        back, front = read_layer(examples[first]), trim(read_layer(examples[second]))
        box, (height, width) = bounding_box(back.alpha), back.alpha.shape
        if box is None:
            continue
        scale = min(
            max(box.width, box.height) / max(front.alpha.shape),
            0.8 * min(height / front.alpha.shape[0], width / front.alpha.shape[1]),
        )
        rows, columns = (max(round(side * scale), 2) for side in front.alpha.shape)
        edge = box.right if box.left + box.right < width else box.left
        left, top = np.clip(edge - columns // 2, 0, width - columns), np.clip(box.bottom - rows, 0, height - rows)
        margins = int(top), int(height - rows - top), int(left), int(width - columns - left)
        placed = Layer(
            *[cv2.copyMakeBorder(resize(part, columns, rows), *margins, cv2.BORDER_CONSTANT) for part in front]
        )
        if ((placed.alpha > 127) & (back.alpha > 127)).any():
            yield Case(over(placed, back.colour), [placed.alpha > 127])


def with_lift(lifter: lift.Lifter, photo: np.ndarray) -> Ask:
    result = lifter(photo)

    def ask(where: tuple[int, int] | Box) -> np.ndarray:
        instance = result.within(where) if isinstance(where, Box) else result.at(*where)
        return instance.alpha if instance else np.zeros(photo.shape[:2])

    return ask


def unprompted(lifter: lift.Lifter, photo: np.ndarray) -> Ask:
    alpha = lifter(photo).alpha
    return lambda where: alpha


def with_sam(photo: np.ndarray) -> Ask:
    sam = Sam(photo)

    def ask(where: tuple[int, int] | Box) -> np.ndarray:
        given = {"input_boxes": [[[*where]]]} if isinstance(where, Box) else {"input_points": [[[[*where]]]]}
        return sam.answer(given)[0]

    return ask


def touch_on(truth: np.ndarray) -> tuple[int, int]:
    (x, y), _ = deepest_point(truth)
    return int(x * truth.shape[1]), int(y * truth.shape[0])


def mean_ious(selector: Selector, cases: list[Case]) -> tuple[float, float]:
    """For one touch, and for the true box."""
    ious = []
    for photo, truths, known in cases:
        ask = selector(photo)
        for truth in truths:
            prompts = touch_on(truth), bounding_box(truth.view(np.uint8)) or Box(0, 0, 1, 1)
            ious.append([iou(ask(where) * known, truth) for where in prompts])
    touch, box = np.mean(ious, axis=0)
    return touch, box


def speed_table(lifter: lift.Lifter, selectors: dict[str, Selector], case: Case) -> list[Row]:
    point, result = touch_on(case.truths[0]), lifter(case.photo)

    def first_mask(selector: Selector) -> np.ndarray:
        return selector(case.photo)(point)

    work: dict[str, Callable[[], object]] = {
        f"{name}: photo to first mask": partial(first_mask, each) for name, each in selectors.items()
    }
    work["lift: main network"] = lambda: pipeline_of(lifter).look(Photo(case.photo))
    work["lift: a further touch"] = lambda: (thing := result.at(*point)) and thing.alpha
    seconds = in_turn({name: partial(seconds_for, each) for name, each in work.items()}, rounds=5)
    return [{"work": name, **milliseconds(times)} for name, times in seconds.items()]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder that holds grabcut, pedestrians and duts")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--sam", action="store_true", help=f"also score {SAM}; needs transformers")
    parser.add_argument("--every", type=int, default=1, help="use every nth photo")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    lifter, report = lift.Lifter(options.model), Report(options.out, "touch")
    selectors: dict[str, Selector] = {"lift": partial(with_lift, lifter)} | (
        {"SAM 2.1 tiny": with_sam} if options.sam else {}
    )
    scored: dict[str, Selector] = {
        **selectors,
        "lift, unprompted": partial(unprompted, lift.Lifter(options.model, min_confidence=0)),
    }
    for read in (grabcut, pedestrians, overlapping):
        cases = list(read(options.sets))[:: options.every]
        rows = [
            {"model": name, "photos": len(cases), **dict(zip(("touch", "box"), mean_ious(each, cases), strict=True))}
            for name, each in scored.items()
        ]
        report.add(read.__name__, rows)
    report.add("speed", speed_table(lifter, selectors, next(grabcut(options.sets))))


if __name__ == "__main__":
    main()
