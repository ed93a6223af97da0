"""Load an ONNX file on a device, check it against its contract, and run it."""

from __future__ import annotations

import ctypes
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar
from weakref import WeakSet

import numpy as np
import onnxruntime

from lift.errors import DeviceError, LiftError
from lift.forks import after_fork
from lift.runtime import contract, devices

SHIPPED = Path(__file__).parents[1] / "weights"
_opened_ahead: dict[tuple[Path, devices.Device, int], Future[onnxruntime.InferenceSession]] = {}


def to_planes(image: np.ndarray) -> np.ndarray:
    """H×W or H×W×C to 1×C×H×W float32."""
    return np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1)[None], np.float32)


def file_for(location: Path, terms: contract.Contract, device: devices.Device) -> Path:
    """`location` itself, or if it is an export's folder, the file there that suits the device."""
    if not location.is_dir():
        return location
    preferred = location / f"{terms.name}.{device.precision}.onnx"
    return preferred if preferred.exists() else location / f"{terms.name}.onnx"


def helper_path(main: Path, terms: contract.Contract) -> Path:
    """The file beside the main one. If it lacks one, the shipped one stands in, for all but touch."""
    beside = main.with_name(f"{terms.name}.onnx")
    return beside if beside.exists() or terms is contract.TOUCH else SHIPPED / beside.name


def edge_terms(main: Path, device: devices.Device) -> contract.Contract:
    """The form of the edge network to load: a CPU is quickest at the picture's own size, and a GPU at a fixed one.

    A model's own network comes before the shipped one, in whichever form it has.
    """
    forms = (contract.EDGES, contract.EDGE_TILE) if device is devices.CPU else (contract.EDGE_TILE, contract.EDGES)
    found = (terms for folder in (main.parent, SHIPPED) for terms in forms if (folder / f"{terms.name}.onnx").exists())
    return next(found, contract.EDGES)


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def open_ahead(threads: int) -> None:
    """Start opening the shipped network on the CPU. The next Model takes it if it fits, and else it is dropped."""
    settings = file_for(SHIPPED, contract.MATTE, devices.CPU), devices.CPU, threads
    _opened_ahead[settings] = ThreadPoolExecutor(1).submit(devices.open_session, *settings)


class Model:
    """One ONNX file, ready to run from any thread, and in a forked process."""

    _loaded: ClassVar[WeakSet[Model]] = WeakSet()
    # DirectML allows one run at a time on a device, whichever session it belongs to.
    _directml_lock = threading.Lock()

    def __init__(self, location: Path, terms: contract.Contract, device: devices.Device, threads: int) -> None:
        self.path, self.device, self._threads = file_for(location, terms, device), device, threads
        self.terms, self.outputs = terms, list(terms.outputs)
        if not self.path.is_file():
            raise LiftError(f"{self.path}: no such model file")
        self._absolute_path = self.path.absolute()
        self._session: onnxruntime.InferenceSession | None = self._open()
        self._loaded.add(self)
        self._check(terms)

    @classmethod
    def abandon_inherited_sessions(cls) -> None:
        """Freeing a session waits for its threads, which a forked child lacks. So it leaks, and a new one is opened."""
        cls._directml_lock = threading.Lock()
        for model in cls._loaded:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(model._session))  # noqa: SLF001
            model._session = None  # noqa: SLF001

    @property
    def session(self) -> onnxruntime.InferenceSession:
        if self._session is None:
            self._session = self._open()
        return self._session

    def _turn(self) -> AbstractContextManager[object]:
        return self._directml_lock if self.device.name == "directml" else nullcontext()

    def _open(self) -> onnxruntime.InferenceSession:
        settings = self._absolute_path, self.device, self._threads
        ahead = _opened_ahead.get(settings)
        _opened_ahead.clear()
        try:
            with self._turn():
                session = ahead.result() if ahead else devices.open_session(*settings)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            if self.device is devices.CPU:
                raise LiftError(f"{self.path}: not a usable ONNX model: {one_line(error)}") from error
            raise self.device.unusable(one_line(error)) from error
        if self.device.provider not in session.get_providers():
            raise self.device.unusable("its provider failed to start")
        return session

    def _check(self, terms: contract.Contract) -> None:
        version = self.session.get_modelmeta().custom_metadata_map.get(contract.VERSION_KEY)
        if version is None:
            raise LiftError(f"{self.path}: not a lift model (it has no {contract.VERSION_KEY}); see python -m export")
        if version != contract.FORMAT_VERSION:
            raise LiftError(f"{self.path}: model format {version}, but this lift reads {contract.FORMAT_VERSION}")
        sides = (
            ("input", terms.inputs, self.session.get_inputs()),
            ("output", terms.outputs, self.session.get_outputs()),
        )
        for side, wanted, tensors in sides:
            found = {
                tensor.name: tuple(size if isinstance(size, int) else None for size in tensor.shape)
                for tensor in tensors
                if tensor.type == "tensor(float)"
            }
            if found != wanted or len(tensors) != len(wanted):
                raise LiftError(f"{self.path}: the float32 {side}s must be {wanted}, but are {found}")

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        session = self.session
        try:
            with self._turn():
                return dict(zip(self.outputs, session.run(self.outputs, inputs), strict=True))
        except Exception as error:
            raise DeviceError(f"{self.path.name} failed on device {self.device.name}: {one_line(error)}") from error


after_fork(Model.abandon_inherited_sessions)


def load_on_best_device(location: Path, terms: contract.Contract, device_name: str, threads: int) -> Model:
    """Only "auto" has more than one candidate, so a named device never falls back."""
    *preferred, last = devices.candidates(device_name)
    for device in preferred:
        try:
            return Model(location, terms, device, threads)
        except DeviceError:
            continue
    return Model(location, terms, last, threads)
