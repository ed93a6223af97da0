"""ONNX graphs in fp32, fp16 and int8."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

from export.parts import Part
from lift.runtime import contract

OPSET = 18
# Smaller tensors are biases and constants: not worth rounding, and ONNX Runtime reads some while loading.
LARGE_TENSOR = 2048
# The 1×1 convolutions of the encoder's last two stages: three quarters of its weights.
HUGE_TENSOR = 90_000


def resize_by_sizes(model: onnx.ModelProto) -> None:
    """ONNX Runtime's Core ML provider refuses a Resize by fractional `scales`, which would split the graph there."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    inferred = onnx.shape_inference.infer_shapes(model).graph
    shapes = {
        value.name: [side.dim_value for side in value.type.tensor_type.shape.dim]
        for value in (*inferred.value_info, *inferred.output)
    }
    for node in graph.node:
        if node.op_type != "Resize" or node.input[2] not in constants:
            continue
        sizes = shapes.get(node.output[0])
        if sizes and all(sizes) and (numpy_helper.to_array(constants[node.input[2]]) % 1).any():
            graph.initializer.append(numpy_helper.from_array(np.array(sizes, np.int64), f"{node.output[0]}.sizes"))
            node.input[2:] = ["", graph.initializer[-1].name]
    used = {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]


def trace(part: Part) -> onnx.ModelProto:
    """The fp32 graph, stamped with the contract."""
    varying = [
        {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate(shape) if size is None}
        for shape in part.terms.inputs.values()
    ]
    program = torch.onnx.export(
        part.module,
        part.example_inputs(),
        input_names=list(part.terms.inputs),
        output_names=list(part.terms.outputs),
        dynamic_shapes=varying,
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter notes the source file and line of everything, with the exporting machine's paths.
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    resize_by_sizes(model)
    onnx.helper.set_model_props(model, {contract.VERSION_KEY: contract.FORMAT_VERSION})
    return model


def large_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [tensor for tensor in model.graph.initializer if np.prod(tensor.dims) >= LARGE_TENSOR]


def with_8_bit_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same arithmetic; the encoder's largest weights are stored in 8 bits, with a scale for each output channel.

    An fp32 graph and its fp16 copy get the same bytes, so that one can borrow them from the other.
    """
    model = copy.deepcopy(model)
    graph = model.graph
    for tensor in large_tensors(model):
        name, kind = tensor.name, tensor.data_type
        if "encoder" not in name or tensor.dims[2:] != [1, 1] or np.prod(tensor.dims) < HUGE_TENSOR:
            continue
        weights = numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32)
        scales = np.abs(weights).max(axis=(1, 2, 3), keepdims=True).clip(min=1e-12) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.round(weights / scales).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scales.ravel(), f"{name}.scales"))
        # A Cast and a Mul would need no session option to be folded, but load more slowly than fp16 does.
        widened = name if kind == onnx.TensorProto.FLOAT else f"{name}.fp32"
        if widened != name:
            graph.node.insert(0, onnx.helper.make_node("Cast", [widened], [name], to=kind))
        graph.node.insert(
            0, onnx.helper.make_node("DequantizeLinear", [tensor.name, f"{name}.scales"], [widened], axis=0)
        )
    return model


def with_half_size_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same arithmetic; fp32 weights are stored in fp16, as in the checkpoint, and widened on loading."""
    model = copy.deepcopy(model)
    for tensor in large_tensors(model):
        if tensor.data_type != onnx.TensorProto.FLOAT:
            continue
        name = tensor.name
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}.fp16"))
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model


def in_fp16(model: onnx.ModelProto) -> onnx.ModelProto:
    """fp16 arithmetic between fp32 inputs and outputs."""
    rounded = copy.deepcopy(model)
    # Rounded here, as in the fp32 file, because the converter rounds the smallest weights another way.
    for tensor in large_tensors(rounded):
        tensor.raw_data = numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32).tobytes()
    halved: onnx.ModelProto = convert_float_to_float16(rounded, keep_io_types=True, op_block_list=[])
    # The converter appends its casts, but a valid graph lists each node before its users.
    input_names = {value.name for value in halved.graph.input}
    halved.graph.node.sort(key=lambda node: input_names.isdisjoint(node.input))
    return halved


def with_short_names(model: onnx.ModelProto) -> onnx.ModelProto:
    """The exporter's long names for nodes and inner tensors come to half of a graph's size."""
    model = copy.deepcopy(model)
    graph = model.graph
    names = {value.name: value.name for value in (*graph.input, *graph.output)} | {"": ""}

    def short(name: str) -> str:
        return names.setdefault(name, str(len(names)))

    graph.ClearField("value_info")
    for tensor in graph.initializer:
        tensor.name = short(tensor.name)
    for node in graph.node:
        node.ClearField("name")
        node.input[:], node.output[:] = [*map(short, node.input)], [*map(short, node.output)]
    return model


def borrowing_weights(model: onnx.ModelProto, lender: Path) -> onnx.ModelProto:
    """Point the weights that have copies inside another file at those, so that the wheel holds them once."""
    model, content = copy.deepcopy(model), lender.read_bytes()
    for tensor in large_tensors(model):
        if (offset := content.find(tensor.raw_data)) >= 0:
            onnx.external_data_helper.set_external_data(tensor, lender.name, offset, len(tensor.raw_data))
            tensor.ClearField("raw_data")
    return model


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[dict[str, np.ndarray]]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def write_int8(model: onnx.ModelProto, path: Path, feeds: Iterable[dict[str, np.ndarray]]) -> None:
    """Quantise the convolutions that hold the arithmetic. Weights use 7 bits: 8 saturate on x86 without VNNI."""
    sizes = {tensor.name: tensor.dims for tensor in model.graph.initializer}

    def is_heavy(node: onnx.NodeProto) -> bool:
        return (
            node.op_type == "Conv"
            and "encoder" in node.input[1]
            and ".se." not in node.input[1]
            and sizes[node.input[1]][1] > 3
        )

    quantization.quantize_static(
        copy.deepcopy(model),
        path,
        Calibration(feeds),
        nodes_to_quantize=[node.name for node in model.graph.node if is_heavy(node)],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    onnx.save(with_half_size_weights(onnx.load(path)), path)
