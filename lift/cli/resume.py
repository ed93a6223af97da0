"""Tell finished work from the rest: all outputs are there, from the same input, model and settings."""

import dataclasses
import hashlib
import os
from pathlib import Path

import numpy as np
from isal import isal_zlib

from lift.cli.request import Request
from lift.errors import LiftError
from lift.imaging.photo import Photo
from lift.io.naming import numbered
from lift.io.read import read_photo
from lift.io.stamp import Stamp, read_stamp
from lift.io.videos import ClipSource
from lift.render.style import PLAIN, Style
from lift.runtime import contract, devices
from lift.runtime.model import SHIPPED, edge_terms, file_for, helper_path
from lift.video.read import is_clip

DIGEST_LENGTH = 16


def checksum(path: Path) -> int:
    """A CRC tells one model from another in a tenth of the time of a cryptographic hash."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**17):
            crc = isal_zlib.crc32(block, crc)
    return crc


def model_checksums(location: Path) -> list[int]:
    """The same wherever the model is kept, and whichever device runs it."""
    main = file_for(location, contract.MATTE, devices.CPU)
    helpers = edge_terms(main, devices.CPU), contract.TOUCH, contract.ZOOM, contract.CORRECT, contract.KINDS
    files = main, devices.lender_of(main), *(helper_path(main, terms) for terms in helpers)
    return [checksum(file) for file in files if file and file.is_file()]


def picture_digest(photo: Photo) -> str:
    digest = hashlib.sha256(repr((photo.frame, photo.profile)).encode())
    for plane in (photo.pixels, photo.alpha):
        digest.update(b"" if plane is None else np.ascontiguousarray(plane).data)
    return digest.hexdigest()


def style_settings(style: Style) -> dict[str, object]:
    """Only what differs from the defaults, so that a new option leaves finished work finished."""
    settings = {
        field.name: getattr(style, field.name)
        for field in dataclasses.fields(style)
        if field.init and getattr(style, field.name) != getattr(PLAIN, field.name)
    }
    if style.picture_path and is_clip(style.picture_path):
        settings["background"] = checksum(style.picture_path)
    elif style.backdrop is not None:
        settings["background"] = picture_digest(style.backdrop) if isinstance(style.backdrop, Photo) else style.backdrop
    return settings


def recipe_digest(request: Request) -> str:
    """Of everything but the input that decides an output."""
    mask = request.from_mask and picture_digest(read_photo(request.from_mask))
    selection = {"edits": request.edits, "box": request.box, "mask": mask, "as_is": request.as_is, "only": request.only}
    settings = {
        **style_settings(request.style),
        **{name: value for name, value in selection.items() if value},
        "min_confidence": request.min_confidence,
        "detail": request.detail,
        "model": model_checksums(request.model or SHIPPED),
    }
    return hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()[:DIGEST_LENGTH]


class Input:
    """A source and the digest of its content, which is empty for a pipe that can be read only once."""

    def __init__(self, source: ClipSource) -> None:
        self.source, self.digest = source, ""
        self._version = self._current_version()
        if isinstance(source, bytes):
            self.digest = hashlib.sha256(source).hexdigest()[:DIGEST_LENGTH]
        elif self._version:
            try:
                with source.open("rb") as file:
                    self.digest = hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
            except OSError as error:
                raise LiftError(f"{source}: {error.strerror}") from error

    def _current_version(self) -> tuple[int, ...] | None:
        if isinstance(self.source, bytes) or not os.path.isfile(self.source):
            return None
        status = self.source.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def check_unchanged(self) -> None:
        """Call it after decoding, so that the digest is of the bytes that were decoded."""
        if self._current_version() != self._version:
            raise LiftError("the file changed while it was being read")


def is_done(target: Path, stamp: Stamp, as_instances: bool) -> bool:
    """A file from another input, model or settings is in the way rather than done."""
    if not stamp.source:
        return False
    if not as_instances:
        return read_stamp(target) == stamp
    total = (read_stamp(numbered(target, 1)) or Stamp()).total
    return total > 0 and all(
        read_stamp(numbered(target, number)) == stamp.numbered(number, total) for number in range(1, total + 1)
    )
