"""Carry out one of the command's jobs, and say how it went."""

from __future__ import annotations

import argparse
import itertools
import shutil
import sys
import tempfile
from concurrent.futures import Future
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from lift.clip_reading import ClipSource, is_clip
from lift.cutout import Cutout
from lift.errors import LiftError, NoSubjectError
from lift.files import check_target, identities
from lift.jobs import STREAM, Job
from lift.lifter import Lifter
from lift.naming import numbered
from lift.reading import read_photo
from lift.result import Instance, Result, chosen_subject, under_the_gate
from lift.stamp import NAME, read_stamp, stamp_for
from lift.terminal import Progress

Record = dict[str, object]
STANDARD_INPUT = 0
PHOTO_FORMAT, CLIP_FORMAT = "png", "webp"


class Status(Enum):
    LIFTED = "lifted", 0
    SKIPPED = "already done", 0
    NO_SUBJECT = "with no subject", 3
    FAILED = "failed", 1

    def __init__(self, label: str, exit_code: int) -> None:
        self.label, self.exit_code = label, exit_code


class Outcome(NamedTuple):
    """`record` is the line for --json; `message` is for people."""

    status: Status
    record: Record
    message: str = ""


def default_format(source: ClipSource) -> str:
    return CLIP_FORMAT if is_clip(source) else PHOTO_FORMAT


class Runner:
    """Holds the lifter as a future, so that the model loads while the first photo is decoded."""

    def __init__(self, lifter: Future[Lifter], jobs: list[Job], options: argparse.Namespace) -> None:
        self.lifter, self.options = lifter, options
        self.inputs = identities(STANDARD_INPUT if job.source == STREAM else job.source for job in jobs)
        self.settings = [getattr(options, name) for name in ("style", "at", "not_at", "box")]
        self.is_stopping = False

    def stamp(self, source: ClipSource) -> str:
        return stamp_for(source, self.settings) if isinstance(source, Path) and source.is_file() else NAME

    def is_done(self, source: Path, output: Path) -> bool:
        """A file from another photo, or from other options, is in the way rather than done."""
        return output.is_file() and (is_clip(source) or read_stamp(output) == self.stamp(source))

    def __call__(self, job: Job) -> Outcome:
        record: Record = {"input": str(job.source), "output": None, "found": None, "confidence": None, "box": None}
        first_file = numbered(job.target, 1) if self.options.instances else job.target
        try:
            if self.options.is_batch and not self.options.overwrite and self.is_done(job.source, first_file):
                return Outcome(Status.SKIPPED, {**record, "output": str(first_file), "skipped": True})
            if job.target != STREAM:
                check_target(first_file, self.options.overwrite, self.inputs)
            source = sys.stdin.buffer.read() if job.source == STREAM else job.source
            (self.lift_clip if is_clip(source) else self.lift_photo)(source, job.target, record)
        except NoSubjectError as error:
            return Outcome(Status.NO_SUBJECT, {**record, "found": False}, f"{job.source}: {error}")
        except BrokenPipeError:
            raise
        except Exception as error:  # out of memory too: one photo must not end a batch
            cause = str(error) if isinstance(error, LiftError) else f"{type(error).__name__}: {error}"
            message = cause if cause.startswith((f"{job.source}:", f"{first_file}:")) else f"{job.source}: {cause}"
            return Outcome(Status.FAILED, {**record, "error": message}, message)
        return Outcome(Status.LIFTED, {**record, "found": True})

    def write(self, cutout: Cutout, target: Path, stamp: str) -> Record:
        if target == STREAM:
            sys.stdout.buffer.write(cutout.encode(self.options.format or PHOTO_FORMAT, self.options.style))
        else:
            cutout.save(target, self.options.style, overwrite=self.options.overwrite, stamp=stamp)
        score = {"score": round(cutout.score, 4)} if isinstance(cutout, Instance) else {}
        return {"output": str(target), "box": cutout.box if self.options.json else None, **score}

    def write_instances(self, result: Result, target: Path, stamp: str) -> Record:
        if not result.found:
            raise under_the_gate(result.confidence, self.options.min_confidence)
        if not result.instances:
            raise NoSubjectError("no subject found")
        targets = {numbered(target, number): each for number, each in enumerate(result.instances, 1)}
        for path in targets:
            check_target(path, self.options.overwrite, self.inputs)
        # The first is written last, since it is what marks the photo as done.
        records = [self.write(instance, path, stamp) for path, instance in reversed(targets.items())]
        # An earlier run may have found more.
        later = (numbered(target, number) for number in itertools.count(len(targets) + 1))
        for stale in itertools.takewhile(read_stamp, later) if self.options.overwrite else ():
            check_target(stale, True, self.inputs)
            stale.unlink()
        return {"instances": records[::-1]}

    def lift_photo(self, source: ClipSource, target: Path, record: Record) -> None:
        options = self.options
        photo = read_photo(source)
        result = self.lifter.result()(photo)
        record["confidence"] = round(result.confidence, 4)
        chosen = chosen_subject(result, options.at, options.not_at, options.box)
        stamp = self.stamp(source)
        record.update(
            self.write_instances(result, target, stamp) if options.instances else self.write(chosen, target, stamp)
        )

    def lift_clip(self, source: ClipSource, target: Path, record: Record) -> None:
        options, show = self.options, Progress("the clip")
        if options.instances or options.box or options.not_at or len(options.at) > 1:
            raise LiftError("a clip takes one --at, and no --box, --not-at or --instances")

        def progress(share: float) -> None:
            if self.is_stopping:
                raise LiftError("interrupted")
            if not options.is_batch:
                show(share)

        with tempfile.TemporaryDirectory() as scratch:
            # Encoders go back to finish their headers, which a pipe does not allow.
            path = Path(scratch, f"clip.{options.format or CLIP_FORMAT}") if target == STREAM else target
            at = options.at[0] if options.at else None
            confidence = self.lifter.result().save_clip(
                source, path, options.style, at=at, overwrite=options.overwrite, progress=progress
            )
            if target == STREAM:
                with path.open("rb") as file:
                    shutil.copyfileobj(file, sys.stdout.buffer)
        progress(1)
        record.update(output=str(target), confidence=round(confidence, 4))
