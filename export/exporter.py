"""Write each file of an export, and let it into the folder only once all have been verified."""

from __future__ import annotations

import logging
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import onnx

from export import onnx_files, verify
from export.networks import CONTRACTS, parts_with_cases
from export.parts import Case, Part
from export.verify import ExportError, Tolerance
from lift.imaging.strips import core_count
from lift.runtime import contract, devices
from lift.runtime.model import Model
from models.evaluation.tables import Row

FORMATS = ("fp32", "fp16", "int8", "coreml")
# coremltools has no build for Windows.
AVAILABLE_FORMATS = tuple(name for name in FORMATS if name != "coreml" or find_spec("coremltools"))
SUFFIXES = ".onnx", ".fp16.onnx", ".int8.onnx", ".mlpackage"
FILE_NAMES = tuple(terms.name + suffix for terms in CONTRACTS for suffix in SUFFIXES)


class Request(NamedTuple):
    """`photos` are what exports are verified on, and int8 calibrated on. `shared_weights` is for the wheel.

    Unless `run_core_ml`, packages are verified op by op.
    """

    checkpoint: Path
    formats: Sequence[str] = AVAILABLE_FORMATS
    photos: Sequence[Path] = tuple(sorted(verify.SAMPLES.glob("*.jpg")))
    compress: bool = False
    shared_weights: bool = False
    run_core_ml: bool = sys.platform == "darwin"


def quieten_converters() -> None:
    """They talk a great deal about themselves; verification is what says whether they worked."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


def summary(path: Path, errors: dict[str, float]) -> dict[str, object]:
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    scores = [error for name, error in errors.items() if name in verify.SCORES]
    row = {"file": path.name, "MB": size / 1e6, "mean error": f"{errors.get('alpha', next(iter(errors.values()))):.5f}"}
    return row | ({"score error": f"{scores[0]:.5f}"} if scores else {})


def verify_onnx(path: Path, part: Part, cases: Sequence[Case], tolerance: Tolerance) -> Row:
    model = Model(path, part.terms, devices.CPU, core_count())
    return summary(path, verify.verify(path.name, lambda inputs: model(**inputs), cases, tolerance))


def for_wheel(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    model, lender = onnx_files.with_short_names(model), devices.lender_of(path)
    return onnx_files.borrowing_weights(model, lender) if lender else model


def export_onnx(part: Part, cases: Sequence[Case], request: Request, folder: Path) -> Iterator[Row]:
    """Only the matting network is large enough to be worth other precisions."""
    graph, path = onnx_files.trace(part), folder / f"{part.terms.name}.onnx"
    is_matting = part.terms is contract.MATTE

    def write(model: onnx.ModelProto, target: Path, tolerance: Tolerance) -> Row:
        stored = onnx_files.with_8_bit_weights(model) if request.shared_weights else model
        if stored != model:
            tolerance = verify.ROUNDED
        stored = onnx_files.with_half_size_weights(stored)
        onnx.save(for_wheel(stored, target) if request.shared_weights else stored, target)
        return verify_onnx(target, part, cases, tolerance)

    yield write(graph, path, verify.FP32)
    if is_matting and "fp16" in request.formats:
        yield write(onnx_files.in_fp16(graph), path.with_suffix(".fp16.onnx"), verify.FP16)
    if is_matting and "int8" in request.formats:
        onnx_files.write_int8(graph, path.with_suffix(".int8.onnx"), [case.inputs for case in cases])
        yield verify_onnx(path.with_suffix(".int8.onnx"), part, cases, verify.INT8)


def export_core_ml(part: Part, cases: Sequence[Case], request: Request, folder: Path) -> Row:
    from export import core_ml, neural_engine  # coremltools is slow to import, and absent on Windows

    path = folder / f"{part.terms.name}.mlpackage"
    core_ml.write_package(part, path, request.compress)
    package = core_ml.Package(path, "ALL" if request.run_core_ml else None)
    if obstacles := neural_engine.obstacles(package.function):
        raise ExportError(f"{path.name} would not run wholly on the Neural Engine: {'; '.join(obstacles)}")
    errors = verify.verify(path.name, package, cases, verify.INT8 if request.compress else verify.FP16)
    return {**summary(path, errors), "G multiply-adds": neural_engine.multiply_adds(package.function) / 1e9}


def export(request: Request, folder: Path) -> list[Row]:
    """A row of figures for each file."""
    if "coreml" in request.formats and "coreml" not in AVAILABLE_FORMATS:
        raise ExportError("Core ML packages need coremltools, which runs on macOS and Linux")
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unverified-") as staging:
        for part, cases in parts_with_cases(request.checkpoint, request.photos):
            rows += export_onnx(part, cases, request, Path(staging))
            if "coreml" in request.formats and part.terms.is_fixed:
                rows.append(export_core_ml(part, cases, request, Path(staging)))
        # Files of an earlier export would otherwise be loaded beside ones from another checkpoint.
        for name in FILE_NAMES:
            shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink(missing_ok=True)
        for path in Path(staging).iterdir():
            path.replace(folder / path.name)
    return rows
