"""Write files whole or not at all, and never over an input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lift.errors import LiftError

FileIdentity = tuple[int, int]


def identities(files: Iterable[Path | int | None]) -> set[FileIdentity]:
    """What stays the same under every name that a file has. A number is an open file's descriptor."""
    found = (os.stat(file) for file in files if file is not None and os.path.exists(file))
    return {(status.st_dev, status.st_ino) for status in found}


def check_target(path: Path, overwrite: bool, inputs: set[FileIdentity]) -> None:
    if not os.path.lexists(path):
        return
    if identities([path]) & inputs:
        raise LiftError(f"{path}: this is an input, and lift never overwrites one")
    if path.exists() and not path.is_file():
        raise LiftError(f"{path}: not a regular file")
    if not overwrite:
        raise LiftError(f"{path}: already exists; use --overwrite (overwrite=True) to replace it")


@contextmanager
def atomic_file(path: Path, overwrite: bool, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block succeeds."""
    protected = identities(inputs)
    partial = path.with_name(f".lift-{os.urandom(8).hex()}.partial")
    try:
        check_target(path, overwrite, protected)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            check_target(path, overwrite, protected)  # writing took time
            if path.exists():
                partial.chmod(path.stat().st_mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LiftError(f"{path}: cannot write: {error.strerror or error}") from error
