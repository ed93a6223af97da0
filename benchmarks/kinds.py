"""How often `kind` is right, and how well `only` finds people: python -m benchmarks.kinds --aim SET --coco SET ..."""

from __future__ import annotations

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import lift
from benchmarks.report import Report
from lift.runtime.contract import KIND_NAMES
from models.data.coco import coco_photos
from models.data.kinds import AIM_KINDS, aim_categories, coco_labels
from models.data.sets import list_examples, read_layer
from models.evaluation.metrics import iou
from models.evaluation.tables import Row

MIN_AREA = 0.01  # of the photo; people who cover less count as neither there nor absent


def aim_rows(lifter: lift.Lifter, folder: Path) -> Iterator[Row]:
    """The kind of each photo's main subject, against its category."""
    categories, said = aim_categories(folder), defaultdict(list)
    for example in list_examples(folder):
        subject = lifter(example.image).select()
        said[categories[example.image.stem]].append(subject.kind if subject else None)
    total = 0
    for category, kinds in sorted(said.items()):
        wrong = Counter(kinds)
        total += (right := wrong.pop(AIM_KINDS.get(category, category), 0))
        mistakes = ", ".join(f"{kind} {count}" for kind, count in wrong.most_common())
        yield {"category": category, "photos": len(kinds), "right": right, "taken for": mistakes}
    yield {"category": "all", "photos": sum(map(len, said.values())), "right": total, "taken for": ""}


def people_row(lifter: lift.Lifter, folders: Sequence[Path]) -> Row:
    """On the held-out photos. Times are CPU time, up to the full-size alpha; `only` follows the first cutout."""
    scores, absent = [], []
    for photo in {each.example.image.stem: each for each in coco_photos(folders, held_out=True)}.values():
        pixels, truth = read_layer(photo.example).colour, coco_labels(photo) == KIND_NAMES.index("person")
        started, result = time.process_time(), lifter(pixels)
        plain, between = result.alpha, time.process_time()
        alpha = things.alpha if (things := result.only("person")) else np.zeros_like(plain)
        times = 1000 * (between - started), 1000 * (time.process_time() - between)
        if truth.mean() >= MIN_AREA:
            scores.append((iou(alpha, truth), iou(plain, truth), *times))
        elif not truth.any():
            absent.append(things is not None)
    means = np.mean(scores, axis=0).tolist() if scores else [np.nan] * 4
    figures = dict(zip(("iou", "plain cutout's iou", "first cutout ms", "only ms"), means, strict=True))
    return {"photos with people": len(scores), **figures, "without": len(absent), "found there": sum(absent)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aim", type=Path, help="AIM-500's test set, with its categories")
    parser.add_argument("--coco", type=Path, nargs="+", help="training sets that have COCO JSON")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    if not (options.aim or options.coco):
        parser.error("give --aim, --coco or both")
    report = Report(options.out, "kinds")
    if options.aim:
        report.add("kind", list(aim_rows(lift.Lifter(options.model, min_confidence=0, threads=1), options.aim)))
    if options.coco:
        report.add('only("person")', [people_row(lift.Lifter(options.model, threads=1), options.coco)])


if __name__ == "__main__":
    main()
