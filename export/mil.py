"""Run a saved Core ML program without a Mac: op by op, rounding every fp16 result to fp16."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import coremltools
import numpy as np
import torch
from coremltools.converters.mil import Function, Operation
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import types
from torch import Tensor
from torch.nn import functional

from export.parts import Tensors
from export.verify import ExportError


def load_function(package: Path) -> Function:
    model = coremltools.models.MLModel(str(package), skip_model_load=True)
    specification = model.get_spec()
    return load(specification, specification.specificationVersion, model.weights_dir).functions["main"]


def padded(x: Tensor, pad_type: str, pad: list[int]) -> Tensor:
    if pad_type not in ("valid", "custom"):
        raise ExportError(f"cannot evaluate {pad_type} padding")
    return functional.pad(x, [*pad[2:], *pad[:2]])


def conv(
    x: Tensor,
    weight: Tensor,
    pad_type: str,
    pad: list[int],
    strides: Any,
    dilations: Any,
    groups: int,
    bias: Any = None,
) -> Tensor:
    return functional.conv2d(padded(x, pad_type, pad), weight, bias, strides, 0, dilations, groups)


def avg_pool(x: Tensor, kernel_sizes: Any, strides: Any, pad_type: str, pad: list[int], **_: object) -> Tensor:
    return functional.avg_pool2d(padded(x, pad_type, pad), kernel_sizes, strides)


def upsample_bilinear(
    x: Tensor, scale_factor_height: Any, scale_factor_width: Any, align_corners: bool, **_: object
) -> Tensor:
    factors = float(scale_factor_height), float(scale_factor_width)
    return functional.interpolate(x, scale_factor=factors, mode="bilinear", align_corners=align_corners)


def batch_norm(x: Tensor, mean: Tensor, variance: Tensor, gamma: Tensor, beta: Tensor, epsilon: Tensor) -> Tensor:
    return functional.batch_norm(x, mean, variance, gamma, beta, eps=float(epsilon))


def slice_by_index(x: Tensor, begin: list[int], end: list[int], end_mask: list[bool]) -> Tensor:
    ranges = zip(begin, end, end_mask, strict=True)
    return x[tuple(slice(first, None if to_the_end else last) for first, last, to_the_end in ranges)]


OPS: dict[str, Callable[..., Tensor]] = {
    "add": lambda x, y: x + y,
    "avg_pool": avg_pool,
    "batch_norm": batch_norm,
    "cast": lambda x, dtype: x,
    "concat": lambda values, axis, interleave: torch.cat(values, axis),
    "conv": conv,
    "matmul": lambda x, y, transpose_x, transpose_y: (x.mT if transpose_x else x) @ (y.mT if transpose_y else y),
    "mul": lambda x, y: x * y,
    "pixel_shuffle": lambda x, upscale_factor: functional.pixel_shuffle(x, upscale_factor),
    "real_div": lambda x, y: x / y,
    "reduce_mean": lambda x, axes, keep_dims: x.mean(axes, keepdim=keep_dims),
    "relu": lambda x: x.relu(),
    "reduce_sum": lambda x, axes, keep_dims: x.sum(axes, keepdim=keep_dims),
    "sigmoid": lambda x: x.sigmoid(),
    "silu": lambda x: functional.silu(x),
    "slice_by_index": slice_by_index,
    "sub": lambda x, y: x - y,
    "upsample_bilinear": upsample_bilinear,
}


def is_constant(op: Operation) -> bool:
    """Compressed weights are `constexpr_` ops."""
    return bool(op.op_type.startswith("const"))


def constant_value(op: Operation) -> object:
    value = np.asarray(op.outputs[0].val if op.op_type == "const" else op.materialized_val_inference())
    return torch.from_numpy(value.astype(np.float32)) if value.dtype.kind == "f" else value.tolist()


def evaluate(function: Function, inputs: Tensors) -> Tensors:
    """Sums inside one op are in fp32, as the Neural Engine's are wider than fp16."""
    values: dict[str, Any] = {name: torch.from_numpy(inputs[name]).half().float() for name in function.inputs}
    for op in function.operations:
        output = op.outputs[0]
        if is_constant(op):
            values[output.name] = constant_value(op)
            continue
        if op.op_type not in OPS:
            raise ExportError(f"cannot evaluate the op {op.op_type} ({op.name})")
        arguments = {
            name: [values[each.name] for each in given] if isinstance(given, list | tuple) else values[given.name]
            for name, given in op.inputs.items()
        }
        result = OPS[op.op_type](**arguments)
        values[output.name] = result.half().float() if output.dtype == types.fp16 else result
        if not values[output.name].isfinite().all():
            raise ExportError(f"{op.name} ({op.op_type}) overflows fp16")
    return {output.name: values[output.name].numpy() for output in function.outputs}
