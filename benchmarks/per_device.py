"""The network alone, on each device and in each precision present, with PyTorch and U²-Net for scale."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from benchmarks.timing import in_turn, milliseconds, seconds_for
from export.networks import matting_part
from lift.errors import LiftError
from lift.imaging.strips import core_count
from lift.runtime import contract, devices
from lift.runtime.model import SHIPPED, Model, to_planes
from models import checkpoint
from models.evaluation.tables import Row
from models.networks.matting import LiftNetwork
from models.training.hardware import best_device

Run = Callable[[], object]
Loader = Callable[[], Run]
IMAGE = np.random.default_rng(0).integers(0, 256, (contract.SIZE, contract.SIZE, 3), np.uint8)
PLANES = to_planes(IMAGE)


def load_onnx(path: Path, device: devices.Device) -> Run:
    return partial(Model(path, contract.MATTE, device, core_count()), image=PLANES)


def load_u2net(path: Path) -> Run:
    session = onnxruntime.InferenceSession(path, devices.session_options(devices.CPU, core_count()))
    return partial(session.run, None, {session.get_inputs()[0].name: PLANES[..., :320, :320] / 255})


def load_pytorch(device: str) -> Run:
    network = checkpoint.load_checkpoint(LiftNetwork(), checkpoint.SHIPPED)
    module = matting_part(network).module.to(device).requires_grad_(False)
    image = torch.from_numpy(PLANES).contiguous(memory_format=torch.channels_last)
    return lambda: module(image.to(device))[0].cpu()


def load_openvino(path: Path) -> Run:
    import openvino

    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    return partial(openvino.Core().compile_model(path, "CPU", settings), PLANES)


def loaders(export: Path | None, peers: Path | None) -> Iterator[tuple[str, Loader]]:
    folder = export or SHIPPED
    for device in devices.candidates("auto"):
        for precision, name in {"fp32": "lift.onnx", "fp16": "lift.fp16.onnx", "int8": "lift.int8.onnx"}.items():
            if (folder / name).exists():
                yield f"ONNX Runtime, {device.name}, {precision}", partial(load_onnx, folder / name, device)
    for kind in dict.fromkeys(("cpu", best_device().type)):
        yield f"PyTorch, {kind}, fp32", partial(load_pytorch, kind)
    if find_spec("openvino"):
        yield "OpenVINO, cpu, fp32", partial(load_openvino, folder / "lift.onnx")
    if peers:
        yield "U²-Net in ONNX Runtime, cpu, fp32", partial(load_u2net, peers / "u2net.onnx")


def device_table(export: Path | None, peers: Path | None, rounds: int) -> list[Row]:
    rows: dict[str, dict[str, object]] = {}
    runs = {}
    for name, load in loaders(export, peers):
        started = time.perf_counter()
        try:
            run = load()
        except LiftError as error:
            print(error, file=sys.stderr)
            continue
        rows[name] = {"runtime": name, "load ms": 1000 * (time.perf_counter() - started)}
        rows[name]["first run ms"] = 1000 * seconds_for(run)
        runs[name] = partial(seconds_for, run)
    return [{**rows[name], **milliseconds(seconds)} for name, seconds in in_turn(runs, rounds).items()]
