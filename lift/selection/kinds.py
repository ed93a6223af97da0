"""Tell what kind of thing a mask covers, and find all the things of some kinds.

The kind network's map is too coarse to cut by. It says where to touch, and which of the answers to believe.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce

import cv2
import numpy as np

from lift.errors import LiftError
from lift.imaging.geometry import Box, bounding_box
from lift.imaging.masks import body_of, piece_at, pieces_of, widened
from lift.imaging.matte import Coarse, overlap
from lift.imaging.photo import Photo
from lift.matting.pipeline import SQUARE, Choice, Pipeline, with_context
from lift.runtime.contract import KIND_NAMES, KIND_SIZE, SIZE
from lift.runtime.prompt import Prompt, cell_at, deepest_point, points_across
from lift.selection.given import redrawn
from lift.selection.instances import divide, snap
from lift.selection.pick import MIN_SCORE, confined

Kinds = str | Iterable[str]
# Probabilities. A pixel under MIN_LIKELIHOOD counts against a mask. A mask whose mean is not SURE must reach
# MIN_CONFIRMATION in a closer look, which has CHECK_CONTEXT around it.
MIN_LIKELIHOOD, SURE, MIN_CONFIRMATION = 0.45, 0.8, 0.35
CHECK_CONTEXT = 0.4
# An instance may be two things, such as a rider and a horse, if this share of it is surely of another kind.
MIXED_SHARE = 0.15
MIN_WHOLE = 0.85  # an IoU, predicted or found
MIN_DEPTH = 7  # in pixels of the network's matte; anything narrower is where the map and a mask differ in outline
JOINED_SIZE = 2 * SIZE, 2 * SIZE


def kinds_named(given: Kinds) -> tuple[str, ...]:
    """From a name, names with commas between, or a list of either. Each comes once, in a fixed order."""
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = [name.strip().lower() for text in texts for name in str(text).split(",")]
    if not names:
        raise LiftError(f"name at least one kind: {', '.join(KIND_NAMES)}")
    for name in names:
        if name not in KIND_NAMES:
            raise LiftError(f"a kind is {', '.join(KIND_NAMES[:-1])} or {KIND_NAMES[-1]}, not {name[:40]!r}")
    return tuple(name for name in KIND_NAMES if name in names)


def kind_under(logits: np.ndarray, mask: np.ndarray) -> str:
    """`logits` are the kind network's, and `mask` is uint8 over the same window."""
    weights = cv2.resize(mask.astype(np.float32), (KIND_SIZE, KIND_SIZE), interpolation=cv2.INTER_AREA)
    return KIND_NAMES[np.tensordot(logits[:-1], weights).argmax()]


def likelihood_of(kinds: Collection[str], logits: np.ndarray) -> np.ndarray:
    """At the network's size: the probability that a pixel is of one of these kinds."""
    odds = np.exp(logits - logits.max(axis=0))
    return cv2.resize(odds[[KIND_NAMES.index(each) for each in kinds]].sum(axis=0) / odds.sum(axis=0), SQUARE)


def is_confirmed(photo: Photo, pipeline: Pipeline, kinds: Collection[str], mask: np.ndarray) -> bool:
    """Whether a closer look also finds one of the kinds under a uint8 mask of the photo."""
    thing = Coarse(mask * (mask > 127), photo.frame)
    window = with_context(thing.subject_box() or photo.frame, photo, CHECK_CONTEXT)
    likelihood = likelihood_of(kinds, pipeline.kinds(pipeline.look(photo, window), photo))
    return cv2.mean(likelihood, thing.view(window, SQUARE))[0] > MIN_CONFIRMATION


class Search:
    """For the things of the wanted `kinds`, in the `main` uint8 matte and beyond it. `confirm` looks closer."""

    def __init__(
        self,
        kinds: Collection[str],
        logits: np.ndarray,
        main: np.ndarray,
        choose: Callable[[Prompt], Choice],
        confirm: Callable[[np.ndarray], bool],
    ) -> None:
        self.kinds, self.logits, self.main, self.choose, self.confirm = kinds, logits, main, choose, confirm
        self.likelihood = likelihood_of(kinds, logits)
        self.foreign = likelihood_of([each for each in KIND_NAMES if each not in kinds], logits) > SURE

    def things(self) -> list[Choice]:
        found, claimed = [], np.zeros(SQUARE, bool)
        # The members of a group vouch for one another, or a doubtful head would be left out.
        is_trusted = cv2.mean(self.likelihood, self.main)[0] > MIN_LIKELIHOOD
        for share in divide(self.main, self.choose):
            solid, is_of_kind = share.mask > 127, kind_under(self.logits, share.mask) in self.kinds
            odd = solid & (self.foreign if is_of_kind else self.likelihood > 0.5)
            if not is_of_kind:
                claimed |= solid & self._is_one_thing(share, odd)
            elif (odd[solid].mean() < MIXED_SHARE or self._is_one_thing(share, odd)) and (
                is_trusted or self._is_wanted(share.mask)
            ):
                found.append(share)
                claimed |= solid
        unclaimed = (self.likelihood > 0.5) & ~widened(claimed, MIN_DEPTH)
        while deepest_point(unclaimed)[1] >= MIN_DEPTH:  # each round rules out at least its own spot
            point, depth = deepest_point(unclaimed)
            cell = cell_at(point, SIZE)
            readings = self._readings(Prompt((point,)), piece_at(unclaimed, cell))
            best = max(readings, key=lambda reading: self._gain(reading.mask, claimed))
            if best.score >= MIN_SCORE and self._gain(best.mask, claimed) > 0 and self._is_wanted(best.mask):
                found.append(best)
                claimed |= best.mask > 127
            spot = cv2.circle(np.zeros(SQUARE, np.uint8), cell[::-1], round(2 * depth), (1,), -1).view(bool)
            unclaimed &= ~(spot | widened(claimed, MIN_DEPTH))
        return found

    def _is_wanted(self, mask: np.ndarray) -> bool:
        if kind_under(self.logits, mask) not in self.kinds:
            return False
        return bool(self.likelihood[mask > 127].mean() > SURE) or self.confirm(mask)

    def _is_one_thing(self, share: Choice, odd: np.ndarray) -> bool:
        """Whether a touch on the part that the map takes for another kind surely means the whole instance too."""
        if share.score < MIN_WHOLE or not odd.any():
            return False
        return overlap(self.choose(Prompt(deepest_point(odd)[:1])).mask, share.mask) > MIN_WHOLE

    def _gain(self, mask: np.ndarray, claimed: np.ndarray) -> float:
        return float((self.likelihood[(mask > 127) & ~claimed] - MIN_LIKELIHOOD).sum())

    def _readings(self, touch: Prompt, patch: np.ndarray) -> Iterator[Choice]:
        """Of a touch; of the box around the map's `patch` there; and of the touch without what else it took."""
        yield (first := confined(self.choose(touch), touch))
        left, top, right, bottom = np.divide(bounding_box(patch.view(np.uint8)) or (), SIZE)
        prompts = [Prompt(box=(left, top, right, bottom))]
        if others := points_across((first.mask > 127) & self.foreign, 2):
            prompts.append(touch._replace(exclude=others))
        yield from (confined(self.choose(prompt), touch) for prompt in prompts)


def drawn_together(photo: Photo, pipeline: Pipeline, main: np.ndarray, rough: np.ndarray) -> Coarse:
    """One matte of the things in a `rough` mask, with the edges of the `main` matte or else of a closer look."""
    beyond = body_of((rough > 127) & (main <= 127))
    pieces, parts, on_main = pieces_of(rough > 0), [], rough.copy()
    for number in np.unique(pieces[beyond]):
        piece = rough * (pieces == number)
        if 2 * np.count_nonzero(beyond & (piece > 127)) > np.count_nonzero(piece > 127):
            parts.append(redrawn(photo, Coarse(piece, photo.frame), pipeline))
            on_main -= piece
    if on_main.max() > 127:
        parts.append(pipeline.closer_if_small(photo, Coarse(snap(main, on_main), photo.frame)))
    if len(parts) == 1:
        return parts[0]
    window = reduce(Box.joined, (part.window for part in parts))
    return Coarse(np.maximum.reduce([part.view(window, JOINED_SIZE) for part in parts]), window)
