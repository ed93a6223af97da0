import onnx
import onnxruntime
import pytest

from lift import Lifter, LiftError, contract, devices
from lift.model import SHIPPED


def test_a_missing_device_says_what_to_install(monkeypatch, command):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [devices.CPU.provider])
    with pytest.raises(LiftError, match="onnxruntime-gpu"):
        Lifter(device="cuda")
    status, out, _ = command("devices")
    assert status == 0 and "cpu       works" in out and "onnxruntime-directml" in out


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_only_auto_falls_back_when_a_provider_fails_to_start(monkeypatch):
    broken = devices.DEVICES["directml"]._replace(provider="BrokenExecutionProvider")
    monkeypatch.setitem(devices.DEVICES, "directml", broken)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [broken.provider, devices.CPU.provider])
    assert Lifter().device == "cpu"
    with pytest.raises(LiftError, match="device directml is not usable"):
        Lifter(device="directml")


def test_core_ml_gets_an_ml_program_and_a_cache_for_each_content(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model, caches = tmp_path / "lift.fp16.onnx", set()
    model.write_text("graph")
    for weights in ("first", "second"):
        (tmp_path / "lift.onnx").write_text(weights)
        options = devices.provider_options(devices.DEVICES["coreml"], model)
        caches.add(options["ModelCacheDirectory"])
    assert options["ModelFormat"] == "MLProgram" and len(caches) == 2


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "not a lift model"),
        ({contract.VERSION_KEY: "99"}, "format 99"),
        ({contract.VERSION_KEY: "1"}, "inputs must be"),
    ],
)
def test_a_model_that_breaks_the_contract_is_explained(tmp_path, metadata, message):
    model = onnx.load(SHIPPED / "edges.onnx")
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(LiftError, match=message):
        Lifter(tmp_path / "other.onnx")


def test_a_file_that_is_no_model_is_explained(folder):
    with pytest.raises(LiftError, match="not a usable ONNX model"):
        Lifter("subject.jpg")
    with pytest.raises(LiftError, match="no such model file"):
        Lifter(folder)
