"""Core ML packages: fp16 ML Programs for iOS 16 and macOS 13."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import coremltools
import numpy as np
import torch
from coremltools.converters.mil import Function
from coremltools.optimize import coreml as optimise
from PIL import Image

from export import mil
from export.parts import Part, Tensors
from export.rewrites import ForNeuralEngine
from lift.runtime import contract

DESCRIPTIONS = {
    "image": "The upright sRGB photo or a part of it, stretched to fill the square",
    "coarse": "The matte so far, from 0 to 1, over the same part",
    "alpha": "The subject's matte, from 0 to 1",
    "confidence": "From 0 to 1: under 0.5, the photo has no subject",
}


def write_package(part: Part, path: Path, compress: bool) -> None:
    def describe_input(name: str, shape: contract.Shape) -> object:
        if name == "image":
            return coremltools.ImageType(name, shape, color_layout=coremltools.colorlayout.RGB)
        return coremltools.TensorType(name, shape, dtype=np.float16)

    def describe_output(name: str) -> object:
        if name == "alpha":
            return coremltools.ImageType(name, color_layout=coremltools.colorlayout.GRAYSCALE_FLOAT16)
        return coremltools.TensorType(name, dtype=np.float16)

    with torch.no_grad(), ForNeuralEngine():
        traced = torch.jit.trace(part.module, part.example_inputs(), check_trace=False)
    model = coremltools.convert(
        traced,
        inputs=[describe_input(*item) for item in part.terms.inputs.items()],
        outputs=[describe_output(name) for name in part.terms.outputs],
        convert_to="mlprogram",
        compute_precision=coremltools.precision.FLOAT16,
        minimum_deployment_target=coremltools.target.iOS16,
        skip_model_load=True,
    )
    if compress:
        eight_bits = optimise.OpLinearQuantizerConfig(mode="linear_symmetric", weight_threshold=50_000)
        model = optimise.linear_quantize_weights(
            model, optimise.OptimizationConfig(op_type_configs={"conv": eight_bits})
        )
    model.author, model.version = "the lift maintainers", contract.FORMAT_VERSION
    model.short_description = f"subject-lift: the {part.terms.name} network"
    model.license = "Trained on data that is licensed for research use; see the model card"
    model.user_defined_metadata[contract.VERSION_KEY] = contract.FORMAT_VERSION
    for described, names in (
        (model.input_description, part.terms.inputs),
        (model.output_description, part.terms.outputs),
    ):
        for name in DESCRIPTIONS.keys() & names:
            described[name] = DESCRIPTIONS[name]
    model.save(str(path))


class Package:
    """A saved package, run by Core ML itself on the named compute `units` of a Mac, or with none op by op."""

    def __init__(self, path: Path, units: str | None = None) -> None:
        self.path, self.native = path, None
        if units:
            self.native = coremltools.models.MLModel(str(path), compute_units=coremltools.ComputeUnit[units])

    @cached_property
    def function(self) -> Function:
        return mil.load_function(self.path)

    def __call__(self, inputs: Tensors) -> Tensors:
        if self.native is None:
            return mil.evaluate(self.function, inputs)
        feeds: dict[str, object] = dict(inputs)
        if "image" in inputs:
            feeds["image"] = Image.fromarray(inputs["image"][0].transpose(1, 2, 0).astype(np.uint8))
        # An image comes back with only its two sides.
        return {name: np.array(value, np.float32, ndmin=4) for name, value in self.native.predict(feeds).items()}
