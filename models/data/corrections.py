"""What the correction network is asked to do with a view, and what it is asked next, given its answer."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.masks import holes_in, iou, square, widened
from lift.runtime.cues import Aim, Cue, clicked_change, joined_to, open_to, shrunk
from lift.runtime.prompt import Point, cell_at, depth_in
from lift.video import recall
from models.data import mistakes
from models.data.layer import Random, pick, pick_weighted, to_bytes
from models.data.views import SIDE, View

# "add" stands for a click of either kind on any mistake, and "remove" for one in an opening.
AIMS: dict[Aim, float] = {"add": 4.3, "remove": 1.5, "follow": 3.8, "pick": 1.5, "redraw": 0.6}
MIN_DEPTH = 1.3  # in cells: a mistake any thinner is an error of outline
LARGE_HOLE, BAY_SHARE = 8, 0.2
EASY_IOU, EASY_SHARE = 0.92, 0.35
CENTRED_SHARE, GONE_SHARE, DRIFTED_SHARE, NEWCOMER_SHARE = 0.6, 0.03, 0.65, 0.2
ROWS, COLUMNS = np.divmod(np.arange(recall.SIDE**2), recall.SIDE)
CELLS_APART = np.hypot(ROWS - ROWS[:, None], COLUMNS - COLUMNS[:, None])

# From a view and a point, to the touch network's mask.
Toucher = Callable[[View, Point], np.ndarray]


class Exercise(NamedTuple):
    """`mask` is to become `truth`. All three are uint8 at `views.SIDE`."""

    view: View
    truth: np.ndarray
    matte: np.ndarray
    mask: np.ndarray
    cue: Cue

    @property
    def is_click(self) -> bool:
        return self.cue.aim in ("add", "remove")

    def goal(self) -> tuple[np.ndarray, np.ndarray]:
        """What to answer, and the pixels that count. For a click, that is the mistake under it and no other."""
        if not (self.is_click and self.cue.point):
            return self.truth, np.ones((SIDE, SIDE), bool)
        adds, cell = self.cue.aim == "add", cell_at(self.cue.point, SIDE)
        is_open, wanted = open_to(self.mask, adds, cell), self.truth if adds else ~self.truth
        wrong = is_open & (wanted > 127)
        return wanted, is_open & (~wrong | widened(joined_to(wrong, cell), 7))

    def answered(self, alpha: np.ndarray) -> np.ndarray:
        """The mask once the network's uint8 `alpha` has been applied."""
        if not (self.is_click and self.cue.point):
            return alpha
        adds = self.cue.aim == "add"
        change = to_bytes(255 * clicked_change(alpha / np.float32(255), self.mask, adds, self.cue.point))
        return np.asarray(np.maximum(self.mask, change) if adds else np.minimum(self.mask, ~change))


def point_at(rng: Random, depth: np.ndarray) -> Point:
    """People aim for the middle of things."""
    chances = np.cumsum(np.square(depth * (depth > depth.max() / 3)), dtype=float)
    index = depth.argmax() if rng.random() < CENTRED_SHARE else np.searchsorted(chances, rng.random() * chances[-1])
    row, column = divmod(int(index), len(depth))
    return (column + 0.5) / len(depth), (row + 0.5) / len(depth)


def click_on_mistake(rng: Random, truth: np.ndarray, mask: np.ndarray) -> Cue | None:
    wanted, solid = shrunk(truth) > 127, shrunk(mask) > 127
    missing, extra = depth_in(wanted & ~solid), depth_in(solid & ~wanted)
    adds = missing.max() > extra.max()
    depth = missing if adds else extra
    return Cue("add" if adds else "remove", point_at(rng, depth)) if depth.max() > MIN_DEPTH else None


def union(masks: list[np.ndarray]) -> np.ndarray:
    return reduce(cv2.add, masks)


def one_thing(rng: Random, view: View) -> np.ndarray:
    things = view.shot.things
    return things[pick_weighted(rng, {index: cv2.countNonZero(each) ** 0.7 for index, each in enumerate(things)})]


def some_things(rng: Random, view: View) -> np.ndarray:
    """Mostly those that stand out."""
    things = view.shot.things
    stands_out = [cv2.mean(view.matte, each)[0] / 255 for each in things]
    chosen = [each for each, share in zip(things, stands_out, strict=True) if rng.random() < 0.25 + 0.58 * share]
    return union(chosen or [one_thing(rng, view)])


def clicking(rng: Random, view: View) -> Exercise | None:
    truth = some_things(rng, view)
    mask = matte = (
        view.matte
        if iou(view.matte > 127, truth > 127) < 0.88 and rng.random() < 0.7
        else mistakes.doubtful_matte(rng, view)
    )
    if view.shot.earlier is not None and rng.random() < 0.4:
        mask = view.shot.earlier
    elif rng.random() < 0.25:  # after other edits, or a closer look, the mask is no longer the matte
        mask = mistakes.with_mistake(rng, view, pick(rng, (truth, some_things(rng, view))))
    cue = click_on_mistake(rng, truth, mask)
    return cue and Exercise(view, truth, matte, mask, cue)


def clearing(rng: Random, view: View) -> Exercise | None:
    """A click in an opening must not be taken for one on the thing around it."""
    truth = some_things(rng, view)
    # Bays are far more common than large holes, which would hardly ever be met if they had no share of their own.
    has_hole = depth_in(holes_in(shrunk(truth) > 127)).max() > LARGE_HOLE
    if not has_hole and rng.random() > BAY_SHARE:
        return None
    mask = mistakes.with_openings_filled(rng, truth)
    cue = click_on_mistake(rng, truth, mask)
    # A window that the mask fills is a closer look, whose matte is its own.
    is_matte = rng.random() < (0.8 if mask.min() < 127 else 0.2)
    return cue and Exercise(view, truth, mask if is_matte else view.matte, mask, cue)


def remembered(rng: Random, view: View, truth: np.ndarray) -> np.ndarray:
    """A still has no earlier frame, so each place recalls only those some way from it."""
    keys = recall.keys_of(view.features[1].float().numpy().transpose(2, 0, 1), view.shot.image)
    cosines = np.where(rng.uniform(0.5, 2.8) < CELLS_APART, keys @ keys.T, np.float32(-1))
    known = mistakes.drifted(rng, view, truth) if rng.random() < 0.2 else truth
    return recall.recalled(cosines, recall.labels_of(known))


def past_agreement(rng: Random, view: View, truth: np.ndarray) -> float:
    """At times, whatever else stands out has only just come."""
    matte = np.minimum(view.matte, cv2.dilate(truth, square(7))) if rng.random() < NEWCOMER_SHARE else view.matte
    return min(iou(matte > 127, truth > 127) + rng.uniform(-0.08, 0.08), 1)


def following(rng: Random, view: View) -> Exercise:
    truth = one_thing(rng, view) if rng.random() < 0.75 else some_things(rng, view)
    matte = view.matte if rng.random() < 0.3 else mistakes.doubtful_matte(rng, view)
    mask, agreement = mistakes.carried(rng, view, truth), past_agreement(rng, view, truth)
    if rng.random() < GONE_SHARE:
        mask, truth = np.minimum(np.roll(mask[::-1], SIDE // 3, axis=1), ~union(view.shot.things)), truth * 0
    elif rng.random() < DRIFTED_SHARE:
        mask = mistakes.drifted(rng, view, mask)
    return Exercise(view, truth, matte, mask, Cue("follow", recalled=remembered(rng, view, truth), agreement=agreement))


def first_exercise(rng: Random, view: View, aim: Aim, touch: Toucher) -> Exercise | None:
    """None for most of those that teach little, because the mask or the matte is as good as right already."""
    exercise = any_exercise(rng, view, aim, touch)
    if exercise is None:
        return None
    guess = exercise.matte if aim == "redraw" else exercise.mask
    return None if iou(guess > 127, exercise.truth > 127) > EASY_IOU and rng.random() > EASY_SHARE else exercise


def any_exercise(rng: Random, view: View, aim: Aim, touch: Toucher) -> Exercise | None:
    if aim == "add":
        return clicking(rng, view)
    if aim == "remove":
        return clearing(rng, view)
    if aim == "follow":
        return following(rng, view)
    if aim == "redraw":
        truth = some_things(rng, view)
        return Exercise(view, truth, mistakes.doubtful_matte(rng, view), mistakes.roughened(rng, truth), Cue(aim))
    truth = one_thing(rng, view)
    if not (depth := depth_in(shrunk(truth) > 127)).any():
        return None
    point = point_at(rng, depth)
    return Exercise(view, truth, view.matte, touch(view, point), Cue(aim, point))


def next_exercise(rng: Random, last: Exercise, alpha: np.ndarray) -> Exercise | None:
    """Another click on what is still wrong, or another frame, so that the network meets its own mistakes."""
    mask = last.answered(alpha)
    if last.is_click:
        cue = click_on_mistake(rng, last.truth, mask)
        return cue and last._replace(mask=mask, cue=cue)
    if last.cue.aim == "follow" and iou(mask > 127, last.truth > 127) > 0.4:
        matte = last.matte if rng.random() < 0.6 else mistakes.doubtful_matte(rng, last.view)
        return last._replace(matte=matte, mask=mistakes.carried(rng, last.view, mask))
    return None
