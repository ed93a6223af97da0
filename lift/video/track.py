"""Follow a chosen subject through a clip.

Optical flow carries the last matte to the new frame, and the correction network fits it to what is there now.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.masks import steepened
from lift.imaging.matte import Coarse, overlap
from lift.imaging.photo import Photo
from lift.matting.clean import cleaned
from lift.matting.pipeline import SQUARE, Look, Pipeline, with_context
from lift.runtime.cues import Cue
from lift.selection.instances import divide
from lift.video.flow import Flow, Motion
from lift.video.recall import Memory, keys_for
from lift.video.reidentify import Appearance

# The window has room to move in. It stays put while it can, because moving it shakes the network's answer.
ROOM, MIN_ROOM, MAX_ROOM = 0.35, 0.15, 0.7
MIN_KEPT = 0.96  # of its size from frame to frame, so that it still shows a subject who comes out of hiding
FIRMNESS = 3
SETTLED_IOU = 0.93  # a mask that moves further in one pass, as in fast motion, gets a second
# For each of these IoUs that the flow reached at the last look, one frame needs no look. Unless it fails to explain
# more than a share of the subject's area: then something has come or gone, or it would leave scraps behind.
IOUS_TO_SKIP, MAX_UNEXPLAINED, NO_TRUST = (0.9, 0.96), 0.04, 0.01
# From the first frame and a look at the whole of it, to the matte of what to follow, with ROOM around it.
Chooser = Callable[[Photo, Look], Coarse]


class Sighting(NamedTuple):
    """`confidence` is the network's, or how alike a followed subject is to itself so far; 0 when it is away."""

    coarse: Coarse
    confidence: float


class Trail(NamedTuple):
    """The last frame and its subject. `skips` is how many more frames flow alone may do for."""

    photo: Photo
    sighting: Sighting
    skips: int = 0


def absent(photo: Photo) -> Sighting:
    return Sighting(Coarse(np.zeros((1, 1), np.uint8), photo.frame), 0.0)


def next_window(photo: Photo, subject: Coarse) -> Box:
    box, window = subject.subject_box() or photo.frame, subject.window
    least, most = with_context(box, photo, MIN_ROOM), with_context(box, photo, MAX_ROOM)
    if least.within(window) == least and window.within(most) == window:
        return window
    wanted = with_context(box, photo, ROOM)
    lacking = MIN_KEPT * max(window.width, window.height) - max(wanted.width, wanted.height)
    return wanted.grown(max(int(lacking / 2), 0)).within(photo.frame)


def skips_earned(carried: np.ndarray, fresh: np.ndarray) -> int:
    return bisect(IOUS_TO_SKIP, overlap(carried, fresh))


def skipped(trail: Trail, photo: Photo, motion: Motion, carried: np.ndarray) -> Trail | None:
    """The frame by flow alone, if that will do."""
    if not trail.skips or np.count_nonzero(motion.trust < NO_TRUST) > MAX_UNEXPLAINED * np.count_nonzero(carried > 127):
        return None
    return Trail(photo, Sighting(Coarse(carried, motion.window), trail.sighting.confidence), trail.skips - 1)


def followed(pipeline: Pipeline, photo: Photo, look: Look, mask: np.ndarray, memory: Memory) -> np.ndarray:
    keys = keys_for(photo, look)
    cue = Cue("follow", None, memory.recall(keys), memory.agreement)

    def fitted(mask: np.ndarray) -> np.ndarray:
        # Made firm, or a slight doubt would grow with every frame.
        return cleaned(pipeline.correct(photo, look, steepened(mask, FIRMNESS), cue))

    matte = fitted(mask)
    if overlap(matte, mask) < SETTLED_IOU:
        matte = fitted(matte)
    memory.learn(keys, matte, overlap(look.coarse.matte, matte))
    return matte


class Tracker:
    """Call it with each frame in turn."""

    def __init__(self, pipeline: Pipeline, choose: Chooser) -> None:
        self.pipeline, self.choose, self.flow = pipeline, choose, Flow()
        self.trail: Trail | None = None
        self.known: tuple[Appearance, Memory] | None = None

    def __call__(self, photo: Photo) -> Sighting:
        if self.known is None:
            self.trail = self._start(photo)
        else:
            trail = self.trail if self.trail and self.trail.photo.frame == photo.frame else None
            self.trail = (trail and self._follow(photo, trail, *self.known)) or self._search(photo, *self.known)
        return self.trail.sighting if self.trail else absent(photo)

    def _start(self, photo: Photo) -> Trail:
        whole = self.pipeline.look(photo)
        subject = self.choose(photo, whole)
        close = self.pipeline.look(photo, subject.window)
        keys = keys_for(photo, close)
        memory = Memory(keys, subject.matte, overlap(close.coarse.matte, subject.matte))
        memory.keep(keys, subject.matte)
        memory.keep(keys_for(photo, whole), subject.view(photo.frame, SQUARE))  # for those who were not chosen
        self.known = Appearance(photo, subject), memory
        return Trail(photo, Sighting(subject, 1.0))

    def _search(self, photo: Photo, appearance: Appearance, memory: Memory) -> Trail | None:
        """Look over the whole frame for a subject that was lost."""
        look = self.pipeline.look(photo)
        shares = divide(look.coarse.matte, partial(self.pipeline.choose, look))
        ours = appearance.best_match(photo, [look.coarse.matte, *(share.mask for share in shares)])
        if ours is None:
            return None
        seen = Coarse(ours, photo.frame)
        window = with_context(seen.subject_box() or photo.frame, photo, ROOM)
        found = self._follow(
            photo, Trail(photo, Sighting(Coarse(seen.view(window, SQUARE), window), 1.0)), appearance, memory
        )
        return found and found._replace(skips=0)

    def _follow(self, photo: Photo, trail: Trail, appearance: Appearance, memory: Memory) -> Trail | None:
        last = trail.sighting.coarse
        motion = self.flow.between(trail.photo, photo, next_window(photo, last))
        carried = motion.carry(last)
        if by_flow := skipped(trail, photo, motion, carried):
            return by_flow
        fresh = followed(self.pipeline, photo, self.pipeline.look(photo, motion.window), carried, memory)
        if fresh.max() <= 127 or (similarity := appearance.update(photo, Coarse(fresh, motion.window))) is None:
            return None
        subject = Coarse(motion.blend(carried, fresh), motion.window)
        return Trail(photo, Sighting(subject, similarity), skips_earned(carried, fresh))
