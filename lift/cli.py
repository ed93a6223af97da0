"""The `lift` command."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from lift.arguments import parse_arguments
from lift.devices import DEVICES
from lift.errors import LiftError
from lift.jobs import Job, plan
from lift.lifter import Lifter
from lift.runner import Outcome, Status, run_job
from lift.strips import MOST_THREADS, core_count

INTERRUPTED = 130


def say(message: str) -> None:
    """One line on standard error. File names may hold line breaks or terminal escapes."""
    clear_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in message)
    print(f"{clear_progress}lift: {text}", file=sys.stderr)


def report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome.record), flush=True)
    if outcome.message:
        say(outcome.message)


def run_batch(jobs: list[Job], lifter: Future[Lifter], workers: int, options: argparse.Namespace) -> int:
    started, tally = time.monotonic(), Counter[Status]()
    pool = ThreadPoolExecutor(workers)
    try:
        for outcome in pool.map(lambda job: run_job(job, lifter, options), jobs):
            tally[outcome.status] += 1
            report(outcome, options.json)
            if sys.stderr.isatty():
                left = (time.monotonic() - started) * (len(jobs) / tally.total() - 1)
                print(
                    f"\r{tally.total()}/{len(jobs)} photos, {left:.0f} s left\x1b[K",
                    end="",
                    file=sys.stderr,
                    flush=True,
                )
    finally:
        pool.shutdown(cancel_futures=True)
    counts = ", ".join(f"{tally[status]} {status.label}" for status in Status)
    say(f"{counts} in {time.monotonic() - started:.1f} s")
    return next((status.exit_code for status in (Status.FAILED, Status.NO_SUBJECT) if tally[status]), 0)


def lift_files(options: argparse.Namespace) -> int:
    if options.out_file:
        jobs = [Job(options.inputs[0], options.out_file)]
    else:
        jobs = plan(options.inputs, options.out_folder, f"-{'mask' if options.mask else 'cutout'}.{options.format}")
    if not jobs:
        raise LiftError(f"{', '.join(map(str, options.inputs))}: no photos found")
    # A photo to a core keeps every core busy, even while a JPEG is being decoded.
    cores = options.threads or core_count()
    workers = min(len(jobs), cores, MOST_THREADS)
    options.threads = min(cores // workers, MOST_THREADS)
    with ThreadPoolExecutor(1) as loader:
        lifter = loader.submit(Lifter, options.model, options.device, options.min_confidence, options.threads)
        if options.is_batch:
            lifter.result()  # a bad model or device is one error, not one for each photo
            return run_batch(jobs, lifter, workers, options)
        outcome = run_job(jobs[0], lifter, options)
    report(outcome, options.json)
    return outcome.status.exit_code


def list_devices(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(prog="lift devices", description="List the devices, best first.").parse_args(arguments)
    for name, device in DEVICES.items():
        try:
            Lifter(device=name)
            print(f"{name:9} works ({device.precision})")
        except LiftError as error:
            print(f"{name:9} {str(error).removeprefix(f'device {name} is ')}")
    return 0


def run(arguments: Sequence[str]) -> int:
    try:
        if arguments and arguments[0] == "devices":
            return list_devices(arguments[1:])
        return lift_files(parse_arguments(arguments))
    except LiftError as error:
        say(str(error))
        return Status.FAILED.exit_code
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished files are removed
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = Status.FAILED.exit_code
    # Every file is closed and in place; tearing down the libraries would only add to the wait.
    os._exit(status)
