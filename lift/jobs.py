"""Work out which files the command reads, and where each one's cutout goes."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lift.clip_reading import is_clip
from lift.errors import LiftError
from lift.naming import has_output_name
from lift.reading import DAMAGE, open_image
from lift.stamp import read_stamp

STREAM = Path("-")
# Files that claim to be photos are tried even if they turn out not to be, so that damage is reported.
PHOTO_SUFFIXES = frozenset(".jpg .jpeg .mpo .png .heic .heif .avif .webp .tif .tiff .bmp .gif".split())
# Camera raw files start like TIFF, but all that a TIFF reader finds in them is the thumbnail.
RAW_SUFFIXES = frozenset(".dng .cr2 .nef .arw .orf .rw2 .pef .srw".split())


class Job(NamedTuple):
    source: Path
    target: Path


def is_photo(path: Path) -> bool:
    if path.suffix.lower() in PHOTO_SUFFIXES:
        return True
    if path.suffix.lower() in RAW_SUFFIXES or not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            open_image(file)
    except (LiftError, *DAMAGE):
        return False
    return True


def is_own_output(path: Path) -> bool:
    """The name alone is not enough: ski-mask.jpg may be a photo. Clips carry no stamp."""
    return has_output_name(path) and (read_stamp(path) is not None or is_clip(path))


def files_in(folder: Path, is_wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """At any depth, less hidden ones. A folder that cannot be listed is yielded itself, to be reported."""
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from filter(is_wanted, (Path(parent, name) for name in sorted(names) if not name.startswith(".")))
    yield from (Path(error.filename) for error in unreadable)


def photos_in(folder: Path, with_outputs: bool = False) -> Iterator[Path]:
    return files_in(folder, lambda path: is_photo(path) and (with_outputs or not is_own_output(path)))


def passed_over(inputs: list[Path], jobs: list[Job]) -> dict[str, list[Path]]:
    """By reason, the files with no job that a person might expect to have one."""
    planned = {os.path.abspath(job.source) for job in jobs}

    def has_no_job(path: Path) -> bool:
        return os.path.abspath(path) not in planned

    inside = (path for folder in filter(os.path.isdir, inputs) for path in files_in(folder, has_no_job))
    videos = [path for path in inside if is_clip(path) and not is_own_output(path)]
    outputs = [path for path in inputs if has_no_job(path) and is_own_output(path)]
    reasons = {
        "a video is lifted only when it is named": videos,
        "what looks like lift's own output is lifted only on its own": outputs,
    }
    return {reason: paths for reason, paths in reasons.items() if paths}


def plan(inputs: list[Path], out_folder: Path | None, ending_for: Callable[[Path], str]) -> list[Job]:
    """A job for each photo. Outputs go beside their photos, or mirror them under `out_folder`."""
    several_folders = sum(map(os.path.isdir, inputs)) > 1
    places: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        if len(inputs) > 1 and is_own_output(given):  # as from `lift *.png`, run twice
            continue
        is_folder = os.path.isdir(given)  # Path.is_dir raises on a path that cannot be reached
        outer = given.resolve().name if several_folders and is_folder else ""
        for source in photos_in(given) if is_folder else [given]:
            inner = source.relative_to(given).parent if is_folder else Path()
            place = out_folder / outer / inner if out_folder else source.parent
            places.setdefault(source.parent.resolve() / source.name, (source, place))

    @cache
    def photo_stems(folder: Path) -> Counter[str]:
        return Counter(path.stem.casefold() for path in folder.glob("*") if path.suffix.lower() in PHOTO_SUFFIXES)

    def name_for(source: Path) -> str:
        # Judged by the folder, not by this run's inputs, so that a photo gets the same name in every run.
        namesakes = photo_stems(source.parent)[source.stem.casefold()] - (source.suffix.lower() in PHOTO_SUFFIXES)
        return source.name if namesakes > 0 else source.stem

    wishes = {real: place / name_for(source) for real, (source, place) in places.items()}
    demand = Counter(str(wish).casefold() for wish in wishes.values())
    jobs = []
    for real, wish in wishes.items():
        mark = f"-{zlib.crc32(os.fsencode(real)):08x}" if demand[str(wish).casefold()] > 1 else ""
        source = places[real][0]
        jobs.append(Job(source, wish.parent / (wish.name + mark + ending_for(source))))
    return jobs
