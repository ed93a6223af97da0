"""What a Lifter found in one photo."""

from __future__ import annotations

import numpy as np

from lift.cutout import Cutout
from lift.errors import NoSubjectError
from lift.photo import Photo
from lift.pipeline import Look, Pipeline


class Result(Cutout):
    """The photo's subject. When `found` is false, `alpha` is all zeros and there is nothing to save."""

    def __init__(self, photo: Photo, look: Look, pipeline: Pipeline, min_confidence: float) -> None:
        self.confidence = look.confidence if look.coarse.any() else 0.0
        self.found = self.confidence >= min_confidence
        self._min_confidence = min_confidence
        super().__init__(photo, look.coarse if self.found else np.zeros_like(look.coarse), pipeline)

    def __repr__(self) -> str:
        return f"Result(found={self.found}, confidence={self.confidence:.3f})"

    def _encoded(self, format_name: str, mask: bool) -> list[bytes]:
        if not self.found:
            raise NoSubjectError(
                f"no subject found: confidence {self.confidence:.2f} is under {self._min_confidence:g}; "
                "lower --min-confidence (min_confidence=) to lift the best guess"
            )
        return super()._encoded(format_name, mask)
