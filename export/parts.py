"""A network as it is exported: plain tensors in and out, as its contract names them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lift.runtime import contract

EXAMPLE_SIDE = 256
Tensors = dict[str, np.ndarray]


class Case(NamedTuple):
    inputs: Tensors
    expected: Tensors


class Part(NamedTuple):
    terms: contract.Contract
    module: nn.Module

    def example_inputs(self) -> tuple[Tensor, ...]:
        return tuple(torch.zeros([size or EXAMPLE_SIDE for size in shape]) for shape in self.terms.inputs.values())

    @torch.no_grad()
    def case(self, inputs: Tensors) -> Case:
        """With what PyTorch makes of the inputs."""
        outputs = self.module(*[torch.from_numpy(inputs[name]) for name in self.terms.inputs])
        pairs = zip(self.terms.outputs, outputs if isinstance(outputs, tuple) else [outputs], strict=True)
        return Case(inputs, {name: output.numpy() for name, output in pairs})
