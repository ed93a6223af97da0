import shutil

import pytest
import torch

from export import ship
from lift.runtime import model
from models import checkpoint
from models.checkpoint import load_checkpoint, save_checkpoint
from models.networks.edges import EdgeNetwork


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A copy of the shipped networks; and shipping goes to empty folders instead of the tracked ones."""
    folder = shutil.copytree(checkpoint.SHIPPED, tmp_path / "run")
    monkeypatch.setattr(ship, "TARGETS", (tmp_path / "checkpoints", tmp_path / "package"))
    return folder


def test_a_run_that_is_no_worse_is_shipped_whole(run, training_data):
    ship.main([str(run), "--data", str(training_data)])
    for ours, tracked in zip(ship.TARGETS, (checkpoint.SHIPPED, model.SHIPPED), strict=True):
        assert {path.name for path in ours.iterdir()} >= {path.name for path in tracked.iterdir()}
    sizes = {path.name: path.stat().st_size / 1e6 for path in ship.TARGETS[1].iterdir()}
    assert sizes["lift.onnx"] < 18 and sizes["lift.fp16.onnx"] < 0.5 and sizes["zoom.onnx"] < 1.5


def test_a_worse_run_is_refused_and_nothing_changes(run, training_data):
    edges = load_checkpoint(EdgeNetwork(), run)
    with torch.no_grad():
        edges.head.bias[:4] -= 0.3
    save_checkpoint(edges, run / "edges.safetensors")
    with pytest.raises(SystemExit, match="not shipped: .* worse in .*edge"):
        ship.main([str(run), "--data", str(training_data)])
    assert not any(folder.exists() for folder in ship.TARGETS)


def test_part_of_a_set_is_refused(run, training_data):
    (run / "touch.safetensors").unlink()
    with pytest.raises(SystemExit, match="lacks touch.safetensors"):
        ship.main([str(run), "--data", str(training_data)])
