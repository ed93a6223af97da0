"""Keep everything that a still would, in every frame of a clip, and hold its edges still.

Each frame's own matte votes on what is in. Where it departs from the last few, the correction network decides.
"""

from __future__ import annotations

import cv2
import numpy as np

from lift.imaging.matte import Coarse, overlap
from lift.imaging.photo import Photo
from lift.matting.pipeline import Look, Pipeline
from lift.video.flow import Flow
from lift.video.recall import Memory, keys_for
from lift.video.track import Sighting, Trail, absent, followed, skipped, skips_earned

MIN_MEAN_TRUST = 0.3  # under this, there was a cut
MIN_IOU_TO_STAY = 0.7  # a subject that has only moved stays, even if the confidence dips under the gate
MIN_VOTE, MAX_VOTE = 0.15, 0.7  # a frame's share of the votes, by its quality
UNDISPUTED_IOU = 0.92  # over this they differ only by the motion, and the frame's own matte will do
JOIN, LEAVE = 150, 50  # the levels at which a place joins the subject, and leaves it


def where_disputed(matte: np.ndarray, fresh: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """`matte` where the `fresh` one differs from the `votes`, and `fresh` elsewhere, so that no drift can build up."""
    lowest = cv2.subtract(fresh, cv2.addWeighted(fresh, 4, votes, -4, -4 * (255 - JOIN - 32)))
    highest = cv2.add(fresh, cv2.addWeighted(votes, 4, fresh, -4, -4 * (LEAVE - 32)))
    return np.asarray(np.clip(matte, lowest, highest))


class Steadier:
    """Call it with each frame in turn."""

    def __init__(self, pipeline: Pipeline, min_confidence: float) -> None:
        self.pipeline, self.min_confidence, self.flow = pipeline, min_confidence, Flow()
        self.trail: Trail | None = None
        self.votes: Coarse
        self.memory: Memory

    def __call__(self, photo: Photo) -> Sighting:
        trail = self.trail if self.trail and self.trail.photo.frame == photo.frame else None
        self.trail = (trail and self._skip(photo, trail)) or self._look(photo, trail)
        return self.trail.sighting if self.trail else absent(photo)

    def _skip(self, photo: Photo, trail: Trail) -> Trail | None:
        if not trail.skips:
            return None
        motion = self.flow.between(trail.photo, photo, trail.sighting.coarse.window)
        if by_flow := skipped(trail, photo, motion, motion.carry(trail.sighting.coarse)):
            self.votes = Coarse(motion.carry(self.votes), motion.window)
        return by_flow

    def _look(self, photo: Photo, trail: Trail | None) -> Trail | None:
        whole = self.pipeline.look(photo)
        if not whole.subject_confidence:
            return None
        look, is_found = self._closer(photo, whole, trail), whole.confidence >= self.min_confidence
        fresh, window = look.coarse
        motion = trail and self.flow.between(trail.photo, photo, window)
        if trail and motion and motion.trust.mean() >= MIN_MEAN_TRUST:
            carried = motion.carry(trail.sighting.coarse)
            if not is_found and overlap(carried, fresh) < MIN_IOU_TO_STAY:
                return None
            # Where the flow fails, earlier votes say little.
            vote = np.maximum(whole.quality * (1 - motion.trust), max(MAX_VOTE * whole.quality**3, MIN_VOTE))
            votes = cv2.blendLinear(motion.carry(self.votes), fresh, 1 - vote, vote)
            self.votes = Coarse(votes, window)
            agreed = np.maximum(carried * (votes > LEAVE), fresh * (votes > JOIN))
            matte = fresh
            if overlap(agreed, fresh) < UNDISPUTED_IOU:
                matte = where_disputed(followed(self.pipeline, photo, look, agreed, self.memory), fresh, votes)
            if matte.max() > 127:
                sighting = Sighting(Coarse(motion.blend(carried, matte), window), whole.confidence)
                # What the still has lost can wait, but a newcomer cannot.
                return Trail(photo, sighting, skips_earned(carried, np.maximum(matte, fresh)))
        self.votes, self.memory = look.coarse, Memory(keys_for(photo, look), fresh, 1.0)
        return Trail(photo, Sighting(look.coarse, whole.confidence)) if is_found else None

    def _closer(self, photo: Photo, whole: Look, trail: Trail | None) -> Look:
        """A still's closer look, unless its window leaves out someone whom this one frame missed."""
        closer = self.pipeline.closer_look(photo, whole.coarse) or whole
        last = trail and trail.sighting.coarse
        known = last and last._replace(matte=last.matte & 128).subject_box()
        return whole if known and known.within(closer.coarse.window) != known else closer
