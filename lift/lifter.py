"""The entry point: load the model once, then lift photo after photo."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from lift.errors import LiftError
from lift.model import SHIPPED
from lift.pipeline import Pipeline
from lift.reading import Source, read_photo
from lift.result import Result
from lift.strips import MOST_THREADS, core_count

MIN_CONFIDENCE = 0.5


class Lifter:
    """Lifts the subject from photos. One can be shared by threads, and pickled.

    `model` is an ONNX file or an export's folder (default: the shipped one). `device` is auto, cpu, cuda, coreml
    or directml. A photo whose confidence is under `min_confidence` has no subject; 0 turns that gate off.
    `threads` is how many one photo may use (default: the cores, up to 8).
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        min_confidence: float = MIN_CONFIDENCE,
        threads: int | None = None,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise LiftError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        if threads is not None and threads < 1:
            raise LiftError(f"threads must be 1 or more, not {threads}")
        self.min_confidence = min_confidence
        self._settings = None if model is None else Path(model).absolute(), device, threads
        location = SHIPPED if model is None else Path(model)
        self._pipeline = Pipeline(location, device, threads or min(core_count(), MOST_THREADS))

    @property
    def device(self) -> str:
        """Where the network runs."""
        return self._pipeline.matting.device.name

    def __call__(self, photo: Source) -> Result:
        """`photo` is a path, a file's bytes, a PIL image, or a height × width × 3 RGB uint8 array."""
        upright = read_photo(photo, self._pipeline.threads)
        return Result(upright, self._pipeline.look(upright), self._pipeline, self.min_confidence)

    def __reduce__(self) -> tuple[type[Lifter], tuple[object, ...]]:
        """Only the settings travel; the other process loads the model for its own hardware."""
        model, device, threads = self._settings
        return type(self), (model, device, self.min_confidence, threads)


@cache
def _shared_lifter() -> Lifter:
    return Lifter()


def lift(photo: Source) -> Result:
    """Lift the subject from a photo, with one shared default Lifter."""
    return _shared_lifter()(photo)
