"""The networks as they are exported: plain tensors in and out, as each one's contract names them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lift import contract
from models.checkpoint import SHIPPED, load_checkpoint
from models.edge_network import EdgeNetwork
from models.network import LiftNetwork
from models.touch_network import TouchNetwork

EXAMPLE_SIDE = 256


class Part(NamedTuple):
    terms: contract.Contract
    module: nn.Module

    def example_inputs(self) -> tuple[Tensor, ...]:
        return tuple(torch.zeros([size or EXAMPLE_SIDE for size in shape]) for shape in self.terms.inputs.values())


class Matting(nn.Module):
    def __init__(self, network: LiftNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        prediction, features = self.network.with_features(image)
        return prediction.matte.sigmoid(), prediction.subject.sigmoid(), *features


def matting_part(checkpoint: Path = SHIPPED / "lift.safetensors") -> Part:
    return Part(contract.MATTE, Matting(load_checkpoint(LiftNetwork(), checkpoint)).eval())


def edges_part(checkpoint: Path = SHIPPED / "edges.safetensors") -> Part:
    return Part(contract.EDGES, load_checkpoint(EdgeNetwork(), checkpoint))


def touch_part(checkpoint: Path = SHIPPED / "touch.safetensors") -> Part:
    return Part(contract.TOUCH, load_checkpoint(TouchNetwork(), checkpoint))
