"""Timing that is fair on a noisy machine: contenders take turns, so that drift hits them alike."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np

T = TypeVar("T")
SETTLE_SECONDS = 0.1  # for the last contender's threads to stop spinning
# A child starts with its parent's peak memory, so commands are launched from a process that has used none.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_command(command: Sequence[object]) -> Usage:
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Usage(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def in_turn(contenders: Mapping[str, Callable[[], T]], rounds: int, warm_up: bool = True) -> dict[str, list[T]]:
    results: dict[str, list[T]] = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, measure in contenders.items():
            time.sleep(SETTLE_SECONDS)
            results[name].append(measure())
    return {name: values[warm_up:] for name, values in results.items()}


def milliseconds(seconds: Sequence[float], prefix: str = "") -> dict[str, float]:
    median, tail = 1000 * np.percentile(seconds, (50, 95))
    return {f"{prefix}median ms": float(median), f"{prefix}p95 ms": float(tail)}


class Worker:
    """A running `worker.py`."""

    def __init__(self, python: Path | str, tool: str) -> None:
        command = [str(python), "-P", str(Path(__file__).with_name("worker.py")), tool]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def seconds_for(self, photo: Path, output: Path) -> float:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([str(photo), str(output)]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())
