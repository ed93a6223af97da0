"""What an edit costs, beside the photo's first cutout. Each is timed up to a preview, as the page asks for one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import lift
from benchmarks.timing import in_turn, seconds_for
from benchmarks.touch import touch_on
from lift.imaging.masks import widened
from lift.results import Cutout, encoded
from models.evaluation.tables import Row

PREVIEW = 1024
REACH = 0.03  # of the long side: how far outside the subject a click adds, and a brush's radius


def preview(make: Callable[[], Cutout]) -> None:
    with suppress(lift.NoSubjectError):  # a click may take all of it
        b"".join(encoded(make(), "png", lift.Style(), longest=PREVIEW))


def reach_in(solid: np.ndarray) -> int:
    return round(REACH * int(max(solid.shape)))


def points_in_and_beside(solid: np.ndarray) -> tuple[tuple[int, int], tuple[int, int]]:
    return touch_on(solid), touch_on(widened(solid, 2 * reach_in(solid) + 1) & ~solid)


def edit_row(label: str, path: Path, rounds: int) -> Row:
    """The edits are as multiples of the first cutout's median time."""
    lifter = lift.Lifter(min_confidence=0)
    result = lifter(path)
    solid = result.alpha > 0.5
    reach = reach_in(solid)
    (x, y), beside = points_in_and_beside(solid)
    around = np.add((x, y, x, y), (-reach, -reach, reach, reach)).clip(0, solid.shape[::-1] * 2).tolist()
    work: dict[str, Callable[[], Cutout]] = {
        "first": partial(lifter, path),
        "click in it": partial(result.remove, (x, y)),
        "click beside it": partial(result.add, beside),
        "box": partial(result.remove, box=around),
        "stroke": partial(result.remove, stroke=[(x, y), beside], radius=reach),
        "paint": partial(result.remove, stroke=[(x, y), beside], radius=reach, exact=True),
    }
    times = in_turn({name: partial(seconds_for, partial(preview, each)) for name, each in work.items()}, rounds)
    first = float(np.median(times.pop("first")))
    return {
        "photo": label,
        "first cutout ms": 1000 * first,
        **{name: np.median(each) / first for name, each in times.items()},
    }
