"""Fit the small networks to an encoder that has moved, without training them.

Each reads the encoder through a 1×1 convolution, so the linear map that best turns the new features back into the old
ones folds into that.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.correct import CorrectionNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomNetwork
from models.training.run import Run

SCALES = TERMINAL, DEEP, MIDDLE, FINE = range(4)
RIDGE = 1e-4
# Enough for the coarsest map, which has a hundred cells in each.
PHOTOS = 300


class Reader(NamedTuple):
    """A `conv_norm` whose first channels are one of the encoder's maps, perhaps after a batch norm."""

    scale: int
    layer: str
    norm: str | None = None


READERS: dict[type[nn.Module], tuple[Reader, ...]] = {
    TouchNetwork: (Reader(TERMINAL, "terminal"), Reader(DEEP, "deep")),
    CorrectionNetwork: (
        Reader(TERMINAL, "terminal"),
        Reader(DEEP, "deep"),
        Reader(MIDDLE, "likeness.1.narrow"),
        Reader(FINE, "likeness.0.narrow"),
    ),
    KindNetwork: (Reader(TERMINAL, "terminal", "terminal_norm"), Reader(DEEP, "deep", "deep_norm")),
    ZoomNetwork: (Reader(DEEP, "context.project", "deep_norm"),),
}


@torch.no_grad()
def maps_back(old: LiftNetwork, new: LiftNetwork, batches: Iterable[Tensor]) -> list[Tensor]:
    """For each of the four coarsest maps, the (C + 1)-square matrix that takes (new features, 1) to (old ones, 1)."""
    sums: dict[int, Tensor] = {}
    for images in batches:
        before, after = (each.eval().encode(each.normalise(images)) for each in (old, new))
        for scale in SCALES:
            wanted, given = (
                functional.pad(each[scale].movedim(1, 3).flatten(0, 2).cpu().double(), (0, 1), value=1)
                for each in (before, after)
            )
            sums[scale] = sums.get(scale, 0) + torch.stack([given.T @ given, given.T @ wanted])
    # The ridge pulls towards no change.
    ridged = (each + RIDGE * each[0].diag().diag() for each in sums.values())
    return [torch.linalg.solve(*each).T for each in ridged]


def as_matrix(norm: nn.BatchNorm2d) -> Tensor:
    state = {name: each.cpu().double() for name, each in norm.state_dict().items()}
    gain = state["weight"] / (state["running_var"] + norm.eps).sqrt()
    matrix = functional.pad(gain, (0, 1), value=1).diag()
    matrix[:-1, -1] = state["bias"] - gain * state["running_mean"]
    return matrix


@torch.no_grad()
def realign(network: nn.Module, maps: list[Tensor]) -> nn.Module:
    for scale, layer, norm in READERS[type(network)]:
        back = maps[scale]
        if isinstance(before := norm and network.get_submodule(norm), nn.BatchNorm2d):
            back = as_matrix(before) @ back @ as_matrix(before).inverse()
        weights = network.get_parameter(f"{layer}.0.weight")[:, : len(back) - 1, 0, 0]
        folded = weights @ back[:-1].to(weights)
        weights.copy_(folded[:, :-1])
        network.get_buffer(f"{layer}.1.running_mean").sub_(folded[:, -1])
    return network


def refit(run: Run, new: LiftNetwork, kinds: Iterable[type[nn.Module]], batches: Iterable[Tensor], size: int) -> None:
    """Move those of the run's networks from its own encoder to `new`. Each of the `batches` has `size` photos."""
    if readers := [run.load(kind()) for kind in kinds if run.has(kind)]:
        maps = maps_back(run.require(LiftNetwork()), new, islice(batches, PHOTOS // size + 1))
        run.save(*[realign(each, maps) for each in readers])
