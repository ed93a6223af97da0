"""The `lift` command."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lift.arguments import parse_arguments
from lift.devices import DEVICES
from lift.errors import LiftError
from lift.jobs import Job, passed_over, plan
from lift.lifter import Lifter
from lift.naming import ending
from lift.runner import Outcome, Runner, Status, default_format
from lift.strips import MOST_THREADS, core_count
from lift.terminal import Progress, say, silence_libraries

INTERRUPTED = 130


def report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome.record), flush=True)
    if outcome.message:
        say(outcome.message)


def run_batch(jobs: list[Job], runner: Runner, workers: int) -> int:
    runner.lifter.result()  # a bad model or device is one error, not one for each photo
    progress, tally = Progress(f"{len(jobs)} photos"), Counter[Status]()
    pool = ThreadPoolExecutor(workers)
    try:
        for outcome in pool.map(runner, jobs):
            tally[outcome.status] += 1
            report(outcome, runner.options.json)
            progress(tally.total() / len(jobs))
    finally:
        runner.is_stopping = True
        pool.shutdown(cancel_futures=True)
    say(f"{', '.join(f'{tally[status]} {status.label}' for status in Status)} in {progress.seconds:.1f} s")
    return next((status.exit_code for status in (Status.FAILED, Status.NO_SUBJECT) if tally[status]), 0)


def lift_files(options: argparse.Namespace) -> int:
    def ending_for(source: Path) -> str:
        return ending(options.mask, options.format or default_format(source))

    jobs = (
        [Job(options.inputs[0], options.out_file)]
        if options.out_file
        else plan(options.inputs, options.out_folder, ending_for)
    )
    for reason, (first, *others) in passed_over(options.inputs, jobs).items():
        say(f"passed over {first}{f' and {len(others)} more' if others else ''}: {reason}")
    if not jobs:
        raise LiftError(f"{', '.join(map(str, options.inputs))}: no photos found")
    # A photo to a core keeps every core busy, even while a JPEG is being decoded.
    cores = options.threads or core_count()
    workers = min(len(jobs), cores, MOST_THREADS)
    options.threads = min(cores // workers, MOST_THREADS)
    with ThreadPoolExecutor(1) as loader:
        lifter = loader.submit(Lifter, options.model, options.device, options.min_confidence, options.threads)
        runner = Runner(lifter, jobs, options)
        if options.is_batch:
            return run_batch(jobs, runner, workers)
        outcome = runner(jobs[0])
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


def serve(arguments: Sequence[str]) -> int:
    try:
        from lift.server.launch import launch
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
        say(str(error))
        return Status.FAILED.exit_code
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished files are removed
    silence_libraries()
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = Status.FAILED.exit_code
    except OSError as error:
        say(f"{error.filename or 'standard output'}: {error.strerror}")
        status = Status.FAILED.exit_code
    # Every file is closed and in place; tearing down the libraries would only add to the wait.
    os._exit(status)
