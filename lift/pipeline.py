"""The loaded networks, and the steps of lifting that need them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lift import contract, devices
from lift.decide import decide
from lift.model import SHIPPED, Model, load_on_best_device, to_planes
from lift.photo import Photo
from lift.upsample import Matte, upsample


class Look(NamedTuple):
    """One pass of the network: a 512×512 uint8 matte, and how sure it is that there is a subject."""

    coarse: np.ndarray
    confidence: float


class Pipeline:
    def __init__(self, model: Path, device: str, threads: int) -> None:
        self.threads = threads
        self.matting = load_on_best_device(model, contract.MATTE, device, threads)
        # The edge network suits any matte, so a model need not bring its own. Its input changes size with
        # every photo, which accelerators pay for by recompiling, so it stays on the CPU.
        beside = self.matting.path.with_name(f"{contract.EDGES.name}.onnx")
        self.edges = Model(beside if beside.exists() else SHIPPED, contract.EDGES, devices.CPU, threads)

    def look(self, photo: Photo) -> Look:
        outputs = self.matting(image=to_planes(photo.preview(contract.SIZE)))
        return Look(decide(outputs["alpha"][0, 0]), outputs["confidence"].item())

    def upsample(self, photo: Photo, coarse: np.ndarray) -> Matte:
        return upsample(photo, coarse, self.edges, self.threads)
