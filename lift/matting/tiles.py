"""Run the edge network of fixed shape over a picture of any size."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from lift.runtime.contract import EDGE_SIDE
from lift.runtime.model import Model

# The network's answer this near a tile's border shows the border, so a neighbour supplies it. Tiles start at
# multiples of the network's stride, and so see the same cells as one pass over the whole picture would.
BORDER = 64


class Span(NamedTuple):
    """Along one axis: where a tile starts, and the part of the picture that is taken from it."""

    start: int
    first: int
    stop: int

    def slices(self, step: int) -> tuple[slice, slice]:
        """That part in the picture and in the tile, on a map with one cell to `step` pixels."""
        first, stop, start = self.first // step, self.stop // step, self.start // step
        return slice(first, stop), slice(first - start, stop - start)


def spans(length: int) -> Iterator[Span]:
    first = 0
    while first < length:
        start = max(min(first - BORDER, length - EDGE_SIDE), 0)
        stop = length if start + EDGE_SIDE >= length else start + EDGE_SIDE - BORDER
        yield Span(start, first, stop)
        first = stop


def in_tiles(network: Model, **inputs: np.ndarray) -> dict[str, np.ndarray]:
    """Takes and gives the tensors of `contract.EDGES`. A picture smaller than a tile has its last pixels repeated."""
    height, width = inputs["image"].shape[2:]
    padding = (0, 0), (0, 0), (0, max(EDGE_SIDE - height, 0)), (0, max(EDGE_SIDE - width, 0))
    whole: dict[str, np.ndarray] = {}
    for down, across in product(spans(height), spans(width)):
        tile = np.s_[..., down.start : down.start + EDGE_SIDE, across.start : across.start + EDGE_SIDE]
        outputs = network(**{name: np.pad(planes[tile], padding, "edge") for name, planes in inputs.items()})
        for name, planes in outputs.items():
            step = EDGE_SIDE // planes.shape[-1]
            if name not in whole:
                whole[name] = np.empty((*planes.shape[:2], height // step, width // step), np.float32)
            (rows, tile_rows), (columns, tile_columns) = down.slices(step), across.slices(step)
            whole[name][..., rows, columns] = planes[..., tile_rows, tile_columns]
    return whole
