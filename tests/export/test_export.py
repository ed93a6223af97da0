import json
import shutil
from copy import copy
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
from PIL import Image

from benchmarks import latency, timing
from export import core_ml, exporter, mil, neural_engine, verify
from export.exporter import Request, export, verify_onnx
from export.networks import CONTRACTS, parts_with_cases
from lift import Lifter
from lift.imaging.photo import Photo
from lift.runtime import contract, devices, model
from models import checkpoint
from models.evaluation.metrics import edge_error
from tests.support import ROOT, SAMPLES, difference

REQUEST = Request(checkpoint.SHIPPED / "lift.safetensors", photos=[SAMPLES / "astronaut.jpg", SAMPLES / "gravel.jpg"])


@pytest.fixture(scope="module")
def parts():
    return {part.terms.name: (part, cases) for part, cases in parts_with_cases(REQUEST.checkpoint, REQUEST.photos)}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    export(REQUEST, folder)
    return folder


@pytest.mark.parametrize("path", sorted(model.SHIPPED.glob("*.onnx")), ids=lambda path: path.name)
def test_each_shipped_file_matches_its_checkpoint(parts, path):
    tolerance = verify.ROUNDED if path.name.startswith(("lift", "zoom")) else verify.FP32
    row = verify_onnx(path, *parts[path.name.split(".")[0]], tolerance)
    assert float(row["mean error"]) < tolerance.mean
    assert str(ROOT).encode() not in path.read_bytes()


@pytest.mark.parametrize("name", ["", "lift.onnx", "lift.fp16.onnx", "lift.int8.onnx"])
def test_lift_loads_each_export(exported, lifter, astronaut, name):
    assert difference(Lifter(exported / name)(astronaut).alpha, lifter(astronaut).alpha) < (
        0.04 if "int8" in name else 0.01
    )


def test_every_network_has_a_fixed_shape_in_both_formats(exported, parts):
    assert {"lift", "edges", "edge_tile", "zoom", "touch"} <= set(parts)
    for name in set(parts) - {"edges"}:
        inputs = onnx.load(exported / f"{name}.onnx").graph.input
        assert all(side.dim_value for value in inputs for side in value.type.tensor_type.shape.dim)
        assert (exported / f"{name}.mlpackage").is_dir()


def test_a_matting_checkpoint_alone_gets_the_shipped_edges_and_nothing_else(tmp_path):
    alone = Path(shutil.copy(REQUEST.checkpoint, tmp_path / "tuned.safetensors"))
    assert [part.terms.name for part, _ in parts_with_cases(alone, [])] == ["lift", "edges", "edge_tile"]


def test_edges_in_fp16_give_the_same_cutout(exported, lifter, astronaut):
    """Verification weighs a coefficient like any other number, but each one is multiplied by up to 255."""
    package, pipeline = core_ml.Package(exported / "edge_tile.mlpackage"), copy(lifter._pipeline)
    pipeline.edges = Mock(terms=contract.EDGE_TILE, side_effect=lambda **inputs: package(inputs))
    photo = Photo(astronaut)
    coarse = pipeline.look(photo).coarse
    halved, full = (each.upsample(photo, coarse).alpha / 255 for each in (pipeline, lifter._pipeline))
    assert 0 < edge_error(halved, full) < 0.002


def test_no_resize_is_by_a_fraction_which_core_ml_refuses(exported):
    graph = onnx.load(exported / "lift.fp16.onnx").graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    amounts = [constants[node.input[-1]] for node in graph.node if node.op_type == "Resize"]
    assert amounts and not any((amount % 1).any() for amount in amounts)


def test_without_coremltools_asking_for_core_ml_fails_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setattr(exporter, "AVAILABLE_FORMATS", ("fp32", "fp16", "int8"))
    with pytest.raises(verify.ExportError, match="need coremltools"):
        export(REQUEST._replace(formats=["coreml"]), tmp_path)


def test_the_package_takes_an_image_on_ios_16(exported):
    specification = core_ml.coremltools.utils.load_spec(str(exported / "lift.mlpackage"))
    assert specification.specificationVersion == 7 and specification.WhichOneof("Type") == "mlProgram"
    assert specification.description.input[0].type.imageType.width == 512
    assert [output.name for output in specification.description.output][:2] == ["alpha", "confidence"]


def test_a_changed_weight_fails_verification(exported, parts, tmp_path):
    package = shutil.copytree(exported / "lift.mlpackage", tmp_path / "changed.mlpackage")
    first = mil.load_function(package).find_ops(op_type="conv")[0].weight.val
    changed = first.copy()
    changed.flat[0] += 1
    blob = next(package.rglob("weight.bin"))
    blob.write_bytes(blob.read_bytes().replace(first.tobytes(), changed.tobytes()))
    with pytest.raises(verify.ExportError, match="differs from PyTorch"):
        verify.verify("changed", core_ml.Package(package), parts["lift"][1], verify.FP16)


def test_overflow_and_ops_that_leave_the_neural_engine_are_caught():
    from coremltools.converters.mil import Builder
    from coremltools.converters.mil.mil import types

    @Builder.program([Builder.TensorSpec((1, 1, 4, 4), types.fp16)], opset_version=core_ml.coremltools.target.iOS16)
    def program(x):
        return Builder.upsample_bilinear(x=Builder.mul(x=x, y=x), scale_factor_height=1.5, scale_factor_width=1.5)

    function = program.functions["main"]
    assert any("another factor" in line for line in neural_engine.obstacles(function))
    with pytest.raises(verify.ExportError, match="overflows"):
        mil.evaluate(function, {"x": np.full((1, 1, 4, 4), 300, np.float32)})


def test_on_a_mac_the_benchmark_says_where_core_ml_agrees_with_the_cpu(exported, tmp_path, monkeypatch):
    """The stand-in for Core ML is right on the CPU, wrong on the GPU, and fails on the Neural Engine."""
    real_model, terms = core_ml.coremltools.models.MLModel, {each.name: each for each in CONTRACTS}

    def stand_in(path, compute_units=None, **options):
        if compute_units is None:
            return real_model(path, **options)
        if compute_units.name == "CPU_AND_NE":
            raise RuntimeError("cannot\ncompile")
        network = model.Model(exported, terms[Path(path).stem], devices.CPU, 1)

        def predict(feeds):
            if "image" in feeds:
                assert isinstance(feeds["image"], Image.Image)
                feeds["image"] = model.to_planes(np.asarray(feeds["image"]))
            return {name: value + (compute_units.name == "CPU_AND_GPU") for name, value in network(**feeds).items()}

        return Mock(predict=predict)

    monkeypatch.setattr(core_ml.coremltools.models, "MLModel", stand_in)
    monkeypatch.setattr(latency, "IS_MAC", True)
    monkeypatch.setattr(devices.onnxruntime, "get_available_providers", lambda: [devices.CPU.provider])
    monkeypatch.setattr(timing, "SETTLE_SECONDS", 0)
    latency.main(f"--sections coreml --megapixels 0.1 --rounds 1 --export {exported} --out {tmp_path}".split())
    rows = json.loads((tmp_path / "latency.json").read_text())["Core ML against the CPU"]
    verdicts = {(row["what"], row["runtime"].split()[-1]): row["agrees"] for row in rows}
    assert (
        verdicts["best cutout", "cpu"] == "yes" and "device coreml is not usable" in verdicts["best cutout", "coreml"]
    )
    for package in exported.glob("*.mlpackage"):
        found = [verdicts[package.name, units] for units in ("CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE")]
        assert found == ["yes", "NO", "NO: cannot compile"]


def test_compressed_weights_shrink_the_package(exported, parts, tmp_path):
    row = exporter.export_core_ml(*parts["zoom"], REQUEST._replace(compress=True), tmp_path)
    assert row["MB"] < 0.75 * exporter.summary(exported / "zoom.mlpackage", {"alpha": 0})["MB"]
