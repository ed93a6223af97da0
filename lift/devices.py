"""Where the network runs: ONNX Runtime's execution providers, and what each one wants."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from lift.errors import DeviceError, LiftError


class Device(NamedTuple):
    name: str
    provider: str
    precision: str
    remedy: str

    def unusable(self, cause: str) -> DeviceError:
        return DeviceError(f"device {self.name} is not usable: {cause}; {self.remedy}")


# In order of preference. fp32 programs are barred from the Neural Engine, and GPUs are faster in fp16.
DEVICES = {
    device.name: device
    for device in (
        Device("cuda", "CUDAExecutionProvider", "fp16", "replace onnxruntime with 'onnxruntime-gpu[cuda,cudnn]'"),
        Device("coreml", "CoreMLExecutionProvider", "fp16", "install onnxruntime on macOS 13 or later"),
        Device("directml", "DmlExecutionProvider", "fp16", "on Windows, replace onnxruntime with onnxruntime-directml"),
        Device("cpu", "CPUExecutionProvider", "fp32", "reinstall onnxruntime"),
    )
}
CPU = DEVICES["cpu"]


def candidates(name: str) -> list[Device]:
    """The devices to try for a `device=` argument, best first."""
    installed = [device for device in DEVICES.values() if device.provider in onnxruntime.get_available_providers()]
    if name == "auto":
        return installed
    if name not in DEVICES:
        raise LiftError(f"unknown device {name!r}: choose auto, {', '.join(DEVICES)}")
    if DEVICES[name] not in installed:
        raise DEVICES[name].unusable(f"this onnxruntime has no {DEVICES[name].provider}")
    return [DEVICES[name]]


def provider_options(device: Device, model: Path) -> dict[str, str]:
    if device.name == "cuda":
        # The default, an exhaustive search for convolution kernels, costs seconds on the first photo.
        return {"cudnn_conv_algo_search": "HEURISTIC"}
    if device.name == "coreml":
        # The provider never checks its cache against the model, so the folder is named after the content.
        files = {model, model.with_name(model.name.replace(".fp16", ""))}  # the first may borrow the second's weights
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files) if file.exists())).hexdigest()
        cache = Path.home() / "Library" / "Caches" / "subject-lift" / digest[:32]
        cache.mkdir(parents=True, exist_ok=True)
        return {"ModelFormat": "MLProgram", "MLComputeUnits": "ALL", "ModelCacheDirectory": str(cache)}
    return {}


def session_options(device: Device, threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures reach us as exceptions
    # Idle inference threads would otherwise spin on the cores that the pixel work needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # DirectML forbids memory patterns, and elsewhere they only add a second set of buffers.
    options.enable_mem_pattern = False
    if device.name == "cuda":
        onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
    return options
