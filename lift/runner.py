"""Carry out one of the command's jobs, and say how it went."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import Future
from enum import Enum
from typing import NamedTuple

from lift.errors import LiftError, NoSubjectError
from lift.jobs import STREAM, Job
from lift.lifter import Lifter
from lift.reading import read_photo
from lift.writing import check_target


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
    record: dict[str, object]
    message: str = ""


def lift_photo(job: Job, lifter: Future[Lifter], options: argparse.Namespace, record: dict[str, object]) -> None:
    # The model is still loading while the photo is decoded.
    photo = read_photo(sys.stdin.buffer.read() if job.source == STREAM else job.source, options.threads)
    result = lifter.result()(photo)
    record.update(found=result.found, confidence=round(result.confidence, 4), box=result.box if options.json else None)
    if job.target == STREAM:
        sys.stdout.buffer.write(result.encode(options.format, mask=options.mask))
    else:
        result.save(job.target, mask=options.mask, overwrite=options.overwrite)
    record["output"] = str(job.target)


def run_job(job: Job, lifter: Future[Lifter], options: argparse.Namespace) -> Outcome:
    record: dict[str, object] = {
        "input": str(job.source),
        "output": None,
        "found": None,
        "confidence": None,
        "box": None,
    }
    try:
        if options.is_batch and not options.overwrite and job.target.is_file():
            return Outcome(Status.SKIPPED, {**record, "output": str(job.target), "skipped": True})
        if job.target != STREAM:
            check_target(job.target, options.overwrite, options.inputs)
        lift_photo(job, lifter, options, record)
    except NoSubjectError as error:
        return Outcome(Status.NO_SUBJECT, record, f"{job.source}: {error}")
    except BrokenPipeError:
        raise
    except LiftError as error:
        return Outcome(Status.FAILED, {**record, "error": str(error)}, str(error))
    except Exception as error:  # out of memory, say: one photo must not end a batch
        message = f"{job.source}: {type(error).__name__}: {error}"
        return Outcome(Status.FAILED, {**record, "error": message}, message)
    return Outcome(Status.LIFTED, record)
