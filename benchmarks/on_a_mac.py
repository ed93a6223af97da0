"""Core ML against the CPU: each exported package on each kind of compute unit, and a whole cutout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lift
from benchmarks.timing import in_turn, milliseconds, seconds_for
from export import exporter, verify
from export.core_ml import Package
from export.networks import parts_with_cases
from export.parts import Case
from lift.imaging.strips import core_count
from lift.runtime import devices
from lift.runtime.model import Model, one_line
from models import checkpoint
from models.evaluation.metrics import edge_error
from models.evaluation.tables import Row

UNITS = "CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE"
MAX_EDGE_DIFFERENCE = 0.01


class Outcome(NamedTuple):
    """The difference from the CPU's result, whether that is small enough, and what to time."""

    difference: float
    agrees: bool
    run: Callable[[], object]


def check_package(path: Path, units: str, cases: list[Case]) -> Outcome:
    package = Package(path, units)
    errors = verify.worst_errors(path.name, package, cases)
    agrees = all(error <= verify.FP16.limit(output) for output, error in errors.items())
    return Outcome(float(np.max(list(errors.values()))), agrees, partial(package, cases[0].inputs))


def check_cutout(export: Path, photo: Path, device: str, detail: str) -> Outcome:
    ours, reference = (lift.Lifter(export, each, min_confidence=0, detail=detail) for each in (device, "cpu"))
    error = edge_error(ours(photo).alpha, reference(photo).alpha)
    return Outcome(error, error <= MAX_EDGE_DIFFERENCE, lambda: ours(photo).alpha)


def checks(export: Path, photo: Path) -> Iterator[tuple[str, str, Callable[[], Outcome]]]:
    for detail in ("fast", "best"):
        for device in ("cpu", "coreml"):
            yield f"{detail} cutout", f"ONNX Runtime, {device}", partial(check_cutout, export, photo, device, detail)
    # The shipped checkpoints only supply real inputs. What is expected comes from the export's own ONNX files.
    for part, examples in parts_with_cases(checkpoint.SHIPPED, [photo]):
        if (package := export / f"{part.terms.name}.mlpackage").exists():
            on_cpu = Model(export, part.terms, devices.CPU, core_count())
            cases = [Case(inputs, on_cpu(**inputs)) for inputs, _ in examples]
            for units in UNITS:
                yield package.name, f"Core ML, {units}", partial(check_package, package, units, cases)


def core_ml_table(export: Path | None, photo: Path, scratch: Path, rounds: int) -> list[Row]:
    """With no `export`, one is made in `scratch`. What fails gets a row too, since that is what we need to hear."""
    if export is None:
        export = scratch / "export"
        exporter.quieten_converters()
        exporter.export(exporter.Request(checkpoint.SHIPPED, ("fp16", "coreml"), run_core_ml=False), export)
    rows: list[Row] = []
    for what, runtime, check in checks(export, photo):
        try:
            error, agrees, run = check()
            seconds = in_turn({what: partial(seconds_for, run)}, rounds, warm_up=False)[what]
            figures = {"difference": f"{error:.5f}", "agrees": "yes" if agrees else "NO", **milliseconds(seconds)}
        except Exception as failure:  # Core ML's errors share no narrower base class
            figures = {"difference": "", "agrees": f"NO: {one_line(failure)}"}
        rows.append({"what": what, "runtime": runtime, **figures})
    return rows
