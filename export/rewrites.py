"""The few operations of our networks that the Neural Engine does not take, in terms of those that it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from export.neural_engine import MAX_POOLED_MAP


def sides_of(features: Tensor) -> list[int]:
    """Channels, height and width as plain numbers, which a trace takes for constants."""
    return [int(size) for size in features.shape[1:]]


def stretching(side: int, factor: float) -> Tensor:
    """The 1×1×side×(side·factor) matrix that resizes a row."""
    centres = (np.arange(int(side * factor)) + 0.5) / factor - 0.5
    weights = np.maximum(1 - abs(centres.clip(0, side - 1) - np.arange(side)[:, None]), 0)
    return torch.from_numpy(weights[None, None].astype(np.float32))


def interpolate(features: Tensor, scale_factor: float, **options: Any) -> Tensor:
    """By any factor but 2, as two matrix products."""
    if scale_factor == 2 or options["mode"] != "bilinear":
        return functional.interpolate(features, scale_factor=scale_factor, **options)
    _, height, width = sides_of(features)
    return stretching(height, scale_factor).transpose(2, 3) @ (features @ stretching(width, scale_factor))


def avg_pool2d(features: Tensor, kernel: int, *stride_and_padding: Any) -> Tensor:
    """Shrinking a large map, as convolutions that each halve it."""
    channels, height, width = sides_of(features)
    if stride_and_padding or kernel % 2 or height * width <= MAX_POOLED_MAP:
        return functional.avg_pool2d(features, kernel, *stride_and_padding)
    halved = functional.conv2d(features, torch.full((channels, 1, 2, 2), 0.25), stride=2, groups=channels)
    return halved if kernel == 2 else avg_pool2d(halved, kernel // 2)


def clamp(features: Tensor, low: float, high: float) -> Tensor:
    return features - functional.relu(features - high) + functional.relu(low - features)


REWRITES: dict[object, Callable[..., Tensor]] = {
    functional.interpolate: interpolate,
    functional.avg_pool2d: avg_pool2d,
    Tensor.clamp: clamp,
}


class ForNeuralEngine(TorchFunctionMode):
    """Trace under this. The networks stay as they are, since each rewrite is slower on a CPU."""

    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return REWRITES.get(func, func)(*args, **(kwargs or {}))
