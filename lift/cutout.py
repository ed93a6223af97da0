"""Something lifted from a photo, and what can be done with it."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
from PIL import Image

from lift import picture, writing
from lift.photo import Box, Photo, bounding_box
from lift.pipeline import Pipeline
from lift.upsample import Matte


class Cutout:
    """The full-size work waits until something needs it, and is then done once."""

    def __init__(self, photo: Photo, coarse: np.ndarray, pipeline: Pipeline) -> None:
        self._photo, self._coarse, self._pipeline = photo, coarse, pipeline
        self._upsampled: Matte | None = None
        self._alpha: np.ndarray | None = None

    # Not functools.cached_property: on Python 3.11 all instances would share one lock.
    @property
    def _matte(self) -> Matte:
        if self._upsampled is None:
            self._upsampled = self._pipeline.upsample(self._photo, self._coarse)
        return self._upsampled

    @property
    def alpha(self) -> np.ndarray:
        """float32 from 0 to 1, the upright photo's height × width."""
        if self._alpha is None:
            self._alpha = np.divide(self._matte.alpha, 255, dtype=np.float32)
        return self._alpha

    @property
    def box(self) -> Box | None:
        """(left, top, right, bottom) around every pixel that is not fully transparent."""
        return bounding_box(self._matte.alpha)

    def cutout(self) -> Image.Image:
        """An RGBA image with straight alpha, in the photo's own colours."""
        return self._picture(mask=False).to_image(self._pipeline.threads)

    def encode(self, format: str = "png", *, mask: bool = False) -> bytes:
        """The file that `save` would write."""
        return b"".join(self._encoded(format.lower(), mask))

    def save(self, path: str | os.PathLike[str], *, mask: bool = False, overwrite: bool = False) -> None:
        """Write the cutout, or with `mask` its matte, in the format that the suffix names."""
        path = Path(path)
        pieces = self._encoded(writing.format_of(path), mask)
        with writing.atomic_file(path, overwrite, [self._photo.path]) as partial, partial.open("wb") as file:
            file.writelines(pieces)

    def _picture(self, mask: bool) -> picture.Picture:
        return picture.of_array(self._matte.alpha) if mask else picture.of_cutout(self._photo, self._matte)

    def _encoded(self, format_name: str, mask: bool) -> list[bytes]:
        return writing.encode(self._picture(mask), format_name, self._pipeline.threads)
