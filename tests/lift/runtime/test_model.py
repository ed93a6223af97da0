from pathlib import Path
from unittest import mock

import onnx
import onnxruntime
import pytest
from PIL import Image

from lift import Lifter, LiftError
from lift.cli import main as cli
from lift.cli.arguments import parse_arguments
from lift.cli.plan import Job
from lift.runtime import contract, devices
from lift.runtime.model import SHIPPED, Model, open_ahead, to_planes
from tests.support import SAMPLES, difference, export_with


def test_a_missing_device_says_what_to_install(monkeypatch, command):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [devices.CPU.provider])
    with pytest.raises(LiftError, match="onnxruntime-gpu"):
        Lifter(device="cuda")
    status, out, _ = command("devices")
    assert status == 0 and "cpu       works" in out and "onnxruntime-directml" in out


def install(monkeypatch, *names):
    providers = [devices.DEVICES[name].provider for name in (*names, "cpu")]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_only_auto_falls_back_when_a_provider_fails_to_start_and_nothing_is_printed(monkeypatch, capsys):
    monkeypatch.setitem(devices.DEVICES, "cuda", devices.DEVICES["cuda"]._replace(provider="BrokenExecutionProvider"))
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas"))
    install(monkeypatch, "cuda")
    assert Lifter().device == "cpu"
    with pytest.raises(LiftError, match="device cuda is not usable"):
        Lifter(device="cuda")
    out, error = capsys.readouterr()
    assert out == "" and "libcublas" in error


@pytest.fixture
def opened(monkeypatch):
    """Stand-in GPUs that are really the CPU. Gives the device that each file was opened on."""
    open_session, seen = devices.open_session, {}

    def on_the_cpu(model, device, threads):
        seen[model.name] = device.name
        return open_session(model, devices.CPU, threads)

    for name in ("cuda", "coreml"):
        monkeypatch.setitem(devices.DEVICES, name, devices.DEVICES[name]._replace(provider=devices.CPU.provider))
    monkeypatch.setattr(devices, "open_session", on_the_cpu)
    return seen


def test_on_a_gpu_every_network_runs_there(opened, tmp_path):
    export, photo = export_with(tmp_path, "edges", "edge_tile"), SAMPLES / "coffee.jpg"
    result = Lifter(export, "cuda", detail="best")(photo)
    assert result.at(300, 150).alpha.any()
    assert {"lift.fp16.onnx", "edge_tile.onnx", "zoom.onnx", "touch.onnx"} <= set(opened)
    assert set(opened.values()) == {"cuda"} and "edges.onnx" not in opened
    assert difference(result.alpha, Lifter(export, "cpu", detail="best")(photo).alpha) < 0.002
    assert opened["edges.onnx"] == "cpu"


def test_an_export_with_no_edge_tile_keeps_its_own_edges_on_a_gpu(opened, tmp_path):
    assert Lifter(export_with(tmp_path, "edges"), "cuda")._pipeline.edges.path == tmp_path / "edges.onnx"
    assert opened["edges.onnx"] == "cuda"


def test_zoom_stays_on_the_cpu_where_core_ml_cannot_be_handed_its_weights(opened, monkeypatch):
    monkeypatch.setattr(devices, "COPY_IN", "a_method_of_later_versions")
    assert Lifter(device="coreml", detail="best")(SAMPLES / "cat.jpg").alpha.any()
    assert opened.pop("zoom.onnx") == "cpu" and set(opened.values()) == {"coreml"}


def test_no_weight_is_widened_on_every_run(tmp_path, monkeypatch):
    options = devices.session_options(devices.CPU, 1)
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    monkeypatch.setattr(devices, "session_options", lambda *_: options)
    devices.open_session(SHIPPED / "lift.onnx", devices.CPU, 1)
    assert not {node.op_type for node in onnx.load(tmp_path / "loaded.onnx").graph.node} & {"Cast", "DequantizeLinear"}


def test_auto_takes_no_device_that_has_never_been_run(monkeypatch):
    install(monkeypatch, "cuda", "coreml", "directml")
    assert [device.name for device in devices.candidates("auto")] == ["cuda", "cpu"]
    assert [device.name for device in devices.candidates("coreml")] == ["coreml"]


def test_the_command_starts_the_gpu_only_for_enough_work(monkeypatch, folder):
    install(monkeypatch, "cuda")
    frames = [Image.new("L", (8, 8), level) for level in range(250)]
    frames[0].save("clip.png", save_all=True, append_images=frames[1:])
    photo, request = Job(Path("subject.jpg"), Path("new.png")), parse_arguments(["."])
    assert cli.device_for(request, [photo] * 20) == "cpu" and cli.device_for(request, [photo] * 300) == "auto"
    assert cli.device_for(request, [photo._replace(target=Path("empty.jpg"))] * 300) == "cpu"
    assert cli.device_for(request, [photo._replace(source=Path("clip.png"))]) == "auto"
    assert cli.device_for(request._replace(device="cuda"), [photo]) == "cuda"


def test_core_mls_cache_is_for_one_content_and_version_and_never_half_written(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model, caches = tmp_path / "lift.fp16.onnx", set()
    model.write_text("graph")
    for weights, version in [("first", "1"), ("second", "1"), ("second", "2")]:
        (tmp_path / "lift.onnx").write_text(weights)
        monkeypatch.setattr(onnxruntime, "__version__", version)
        with pytest.raises(KeyboardInterrupt), devices.core_ml_cache(model) as cache:
            (cache / "half").touch()
            raise KeyboardInterrupt
        with devices.core_ml_cache(model) as cache:
            assert not (cache / "half").exists()
            (cache / "whole").touch()
        with devices.core_ml_cache(model) as cache:
            assert (cache / "whole").exists()
        caches.add(cache)
    assert len(caches) == 3


def test_core_ml_is_handed_its_weights_in_memory(tmp_path, monkeypatch, lifter, astronaut):
    monkeypatch.setenv("HOME", str(tmp_path))
    real_session, seen = onnxruntime.InferenceSession, {}

    def on_the_cpu(path, options, providers, **_):
        seen.update(providers[0][1])
        return real_session(path.read_bytes(), options)  # with no path, it could not find the other file

    monkeypatch.setattr(onnxruntime, "InferenceSession", on_the_cpu)
    session = devices.open_session(SHIPPED / "lift.fp16.onnx", devices.DEVICES["coreml"], 1)
    (confidence,) = session.run(["confidence"], {"image": to_planes(astronaut)})
    assert seen["ModelFormat"] == "MLProgram"
    assert confidence.item() == pytest.approx(lifter(astronaut).confidence, abs=0.02)


@pytest.mark.parametrize("borrower", ["lift.fp16.onnx", "zoom.onnx"])
def test_borrowed_weights_load_where_each_file_is_a_link_into_a_store(tmp_path, lifter, astronaut, borrower):
    for name, shipped in (("lift.onnx", "lift.onnx"), (borrower, "lift.fp16.onnx")):
        (store := tmp_path / f"store of {name}").mkdir()
        (store / "blob").write_bytes((SHIPPED / shipped).read_bytes())
        (tmp_path / name).symlink_to(store / "blob")
    session = devices.open_session(tmp_path / borrower, devices.CPU, 1)
    (confidence,) = session.run(["confidence"], {"image": to_planes(astronaut)})
    assert confidence.item() == pytest.approx(lifter(astronaut).confidence, abs=0.02)


def test_a_failure_at_run_time_is_a_lift_error(lifter, astronaut, monkeypatch):
    def fail(*_):
        raise RuntimeError("out of\nmemory")

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", fail)
    with pytest.raises(LiftError, match="failed on device cpu: out of memory"):
        lifter(astronaut)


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


@pytest.mark.parametrize(("threads", "opened"), [(1, 1), (2, 2)])
def test_a_network_opened_ahead_is_used_once_and_only_if_it_fits(monkeypatch, threads, opened):
    monkeypatch.setattr(devices, "open_session", spy := mock.Mock(wraps=devices.open_session))
    open_ahead(1)
    first = Model(SHIPPED, contract.MATTE, devices.CPU, threads)
    assert first.session.get_session_options().intra_op_num_threads == threads and spy.call_count == opened
    assert Model(SHIPPED, contract.MATTE, devices.CPU, 1).session is not first.session
    assert spy.call_count == opened + 1
