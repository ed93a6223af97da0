"""A short mark in every still that lift writes, by which a batch knows its own outputs and finished work."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

NAME = "subject-lift"
PATTERN = re.compile(rb"subject-lift(?: [0-9a-f]{16})?")
# Each format keeps its text near one end of the file.
REACH = 2**17


def stamp_for(photo: Path, settings: object) -> str:
    """Says which photo and options an output came from, and nothing about them."""
    with photo.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr(settings).encode())
    return f"{NAME} {digest.hexdigest()[:16]}"


def read_stamp(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            ends = file.read(REACH)
            file.seek(max(path.stat().st_size - REACH, 0))
            found = PATTERN.search(ends + file.read())
    except OSError:
        return None
    return found[0].decode() if found else None
