"""The `lift` command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

from lift.cli.arguments import parse_arguments
from lift.cli.plan import Job, passed_over, plan
from lift.cli.report import Outcome, Status, report, summary
from lift.cli.request import Request
from lift.cli.resume import recipe_digest
from lift.cli.runner import Runner
from lift.cli.terminal import Progress, say, silence_libraries
from lift.errors import LiftError, for_command
from lift.imaging.strips import MAX_THREADS, core_count
from lift.io.files import abandon_unfinished_files
from lift.io.naming import ending
from lift.lifter import Lifter
from lift.runtime import devices
from lift.video.read import frame_count, is_clip

INTERRUPTED = 130
MAX_NAMES_SHOWN = 5


def jobs_for(request: Request) -> list[Job]:
    """Says what it passes over."""

    def ending_for(source: Path) -> str:
        return ending(request.style.mask, request.format_for(source))

    if request.out_file:
        return [Job(request.inputs[0], request.out_file)]
    jobs = plan(request.inputs, request.out_folder, ending_for)
    for reason, paths in passed_over(request.inputs, jobs).items():
        names, more = ", ".join(map(str, paths[:MAX_NAMES_SHOWN])), len(paths) - MAX_NAMES_SHOWN
        say(f"passed over {len(paths)} ({names}{f' and {more} more' if more > 0 else ''}): {reason}")
    if not jobs:
        raise LiftError(f"{', '.join(map(str, request.inputs))}: no photos found")
    return jobs


def device_for(request: Request, jobs: list[Job]) -> str:
    """A command pays for the GPU's start each time, so "auto" takes it only for enough work."""
    if request.device != "auto" or devices.candidates("auto") == [devices.CPU]:
        return request.device
    sources = (job.source for job in jobs if request.overwrite or not os.path.exists(request.first_file(job.target)))
    pictures = sum(frame_count(source) if is_clip(source) else 1 for source in sources)
    return "auto" if pictures >= devices.MIN_PICTURES_FOR_GPU else devices.CPU.name


def run_batch(jobs: list[Job], runner: Runner, workers: int) -> list[Outcome]:
    runner.lifter.result()  # a bad model or device is one error, not one for each photo
    progress, outcomes = Progress(f"{len(jobs)} photos"), []
    pool = ThreadPoolExecutor(workers)
    try:
        for outcome in pool.map(runner, jobs):
            outcomes.append(outcome)
            report(outcome, runner.request.json)
            progress(len(outcomes) / len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    say(summary(outcomes, f" in {progress.seconds:.1f} s"))
    return outcomes


def lift_files(request: Request) -> int:
    jobs = jobs_for(request)
    # A photo to a core keeps every core busy, even while a JPEG is being decoded.
    cores = request.threads or core_count()
    workers = min(len(jobs), cores, MAX_THREADS)
    threads = min(cores // workers, MAX_THREADS)
    with ThreadPoolExecutor(2) as loader:
        lifter = loader.submit(
            Lifter, request.model, device_for(request, jobs), request.min_confidence, threads, request.detail
        )
        runner = Runner(request, jobs, lifter, loader.submit(recipe_digest, request))
        if request.report:
            from lift.cli.review import Review  # a plain cutout has no need to wait for it

            review = Review(request.report, runner)
        outcomes = run_batch(jobs, runner, workers) if request.is_batch else [runner(jobs[0])]
    if not request.is_batch:
        report(outcomes[0], request.json)
    if request.report:
        review.write(jobs, outcomes, workers)
    statuses = {outcome.status for outcome in outcomes}
    return next((status.exit_code for status in (Status.FAILED, Status.NO_SUBJECT) if status in statuses), 0)


def list_devices(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(prog="lift devices", description="List the devices, best first.").parse_args(arguments)
    for name, device in devices.DEVICES.items():
        try:
            Lifter(device=name)
            print(f"{name:9} works ({device.precision}){'' if device.is_tested else ', but only if named'}")
        except LiftError as error:
            print(f"{name:9} {str(error).removeprefix(f'device {name} is ')}")
    return 0


def serve(arguments: Sequence[str]) -> int:
    try:
        from lift.cli.serve import launch
    except ModuleNotFoundError as error:
        raise LiftError(f"lift serve needs {error.name}: in the checkout, run pip install '.[serve]'") from error
    launch(arguments)
    return 0


def run(arguments: Sequence[str]) -> int:
    try:
        if arguments and (subcommand := {"devices": list_devices, "serve": serve}.get(arguments[0])):
            return subcommand(arguments[1:])
        return lift_files(parse_arguments(arguments))
    except LiftError as error:
        say(for_command(error))
        return Status.FAILED.exit_code


def leave(status: int) -> NoReturn:
    """Tearing down the libraries would only add to the wait."""
    abandon_unfinished_files()
    os._exit(status)


def interrupt(*_: object) -> NoReturn:
    """Exit from the handler itself: an exception could be swallowed by a library, or cut short by a second signal."""
    try:
        say("interrupted")
    finally:  # the terminal may be gone
        leave(INTERRUPTED)


def main() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    silence_libraries()
    try:
        status = run(sys.argv[1:])
    except BrokenPipeError:
        status = Status.FAILED.exit_code
    except OSError as error:
        say(f"{error.filename or 'standard output'}: {error.strerror}")
        status = Status.FAILED.exit_code
    leave(status)
