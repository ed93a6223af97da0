"""Carry out one of the command's jobs."""

import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lift.cli import thumbnails
from lift.cli.outputs import Outputs
from lift.cli.plan import STREAM, Job
from lift.cli.report import Outcome, Record, Status
from lift.cli.request import Request
from lift.cli.resume import Input, is_done
from lift.cli.terminal import Progress
from lift.errors import LiftError, NoSubjectError, for_command
from lift.io.memory import SpareMemory
from lift.io.read import read_photo
from lift.io.stamp import Stamp, read_stamp
from lift.lifter import Lifter, tracker_for
from lift.results import Cutout, Instance, all_of, chosen_subject, low_confidence_error
from lift.video.read import is_clip


class Runner:
    """`lifter` and `recipe` are futures, so that the model is loaded and summed while the first photo is decoded."""

    def __init__(self, request: Request, jobs: list[Job], lifter: Future[Lifter], recipe: Future[str]) -> None:
        self.request, self.lifter, self.recipe = request, lifter, recipe
        self.memory = SpareMemory()
        self.outputs = Outputs(request, jobs)

    def __call__(self, job: Job) -> Outcome:
        # Filled in as the job goes, so that a failure still reports what was known.
        record: Record = {"input": str(job.source)}
        try:
            return Outcome(self._run(job, record), record)
        except NoSubjectError as error:
            return Outcome(Status.NO_SUBJECT, {**record, "found": False}, f"{job.source}: {for_command(error)}")
        except BrokenPipeError:
            raise
        except Exception as error:  # out of memory too: one photo must not end a batch
            cause = for_command(error) if isinstance(error, LiftError) else f"{type(error).__name__}: {error}"
            is_named = cause.startswith((f"{job.source}:", f"{self.request.first_file(job.target)}:"))
            message = cause if is_named else f"{job.source}: {cause}"
            return Outcome(Status.FAILED, {**record, "error": message}, message)

    def _run(self, job: Job, record: Record) -> Status:
        request = self.request
        given = Input(sys.stdin.buffer.read() if job.source == STREAM else job.source)
        if request.is_batch and not request.overwrite and is_done(job.target, self._stamp(given), request.instances):
            first = request.first_file(job.target)
            record.update(output=str(first), quality=(read_stamp(first) or Stamp()).quality, skipped=True)
            return Status.SKIPPED
        if not request.instances:  # a set may be partly there, and its size is not known yet
            self.outputs.check(job.target)
        (self._lift_clip if is_clip(given.source) else self._lift_photo)(given, job.target, record)
        record["found"] = True
        return Status.LIFTED

    def _stamp(self, given: Input, quality: float | None = None) -> Stamp:
        return Stamp(given.digest, self.recipe.result(), quality=quality)

    def _describe(self, cutout: Cutout, path: Path) -> Record:
        if not self.request.json:
            return {"output": str(path)}
        own = {"score": round(cutout.score, 4), "kind": cutout.kind} if isinstance(cutout, Instance) else {}
        return {"output": str(path), "box": cutout.box, **own}

    def _lift_photo(self, given: Input, target: Path, record: Record) -> None:
        request = self.request
        photo = read_photo(given.source, memory=self.memory)
        given.check_unchanged()
        result = self.lifter.result()(photo, mask=request.from_mask, as_is=request.as_is)
        record.update(confidence=round(result.confidence, 4), quality=round(result.quality, 4))
        if request.report:
            self.outputs.thumbnails["photo", Path(str(record["input"]))] = thumbnails.of_photo(photo)
        stamp = self._stamp(given, result.quality)
        if not request.instances:
            chosen = chosen_subject(result, request.edits, request.box, only=request.only)
            self.outputs.write_still(chosen, target, stamp)
            record.update(self._describe(chosen, target))
        elif not (result.found or request.only):
            raise low_confidence_error(result.confidence, request.min_confidence)
        elif not (instances := (all_of(result, request.only) if request.only else result).instances):
            raise NoSubjectError("no subject found")
        else:
            paths = self.outputs.write_instances(instances, target, stamp)
            record["instances"] = list(map(self._describe, instances, paths))

    def _lift_clip(self, given: Input, target: Path, record: Record) -> None:
        from lift.video.clip import lift_clip  # photos never need these
        from lift.video.target import Target

        request = self.request
        if request.instances:
            raise LiftError("a clip takes no --instances; choose one subject with --at or --box")
        if request.as_is or any(edit.tool != ("pick" if edit.adds else "click") for edit in request.edits):
            choices = "--at, --not-at, --box, --only or --from-mask"
            raise LiftError(f"a clip takes no corrections or --as-is; choose with {choices}")

        # Only --output can ask for numbered frames: a %d that comes from the clip's own name is text.
        named = target if request.out_file else target.with_name(target.name.replace("%", ""))
        named = named.with_suffix(f".{request.format_for(given.source)}") if target == STREAM else named

        @contextmanager
        def opened(path: Path) -> Iterator[BinaryIO]:
            with self.outputs.seekable(path if named == target else target) as file:
                yield file
                given.check_unchanged()

        destination = Target(named, self.outputs.check, opened, str(self._stamp(given)))
        tracker = tracker_for(self.lifter.result(), request.edits, request.box, request.from_mask, request.only or None)
        progress = (lambda share: None) if request.is_batch else Progress("the clip")
        confidence = lift_clip(given.source, destination, tracker, request.style, progress)
        progress(1)
        record.update(output=str(target), confidence=round(confidence, 4))
