import ast
import json
import shutil

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file
from transformers import Dinov2Config, Dinov2Model

from lift import LiftError
from lift.prompt import Prompt, draw_prompt
from models import teach, train, train_edges, train_gate, train_joint, train_touch
from models.calibrate import fit_line
from models.checkpoint import SHIPPED, load_checkpoint, load_pair
from models.data import prepare
from models.data.compose import compose
from models.data.layer import Layer, over
from models.data.samples import TrainingMix
from models.data.sets import list_examples, new_set, read_layer
from models.data.soften import soft_alpha
from models.edge_network import EdgeNetwork
from models.losses import Batch
from models.network import LiftNetwork
from models.resize import Resize
from models.touch_network import TouchNetwork
from tests.support import SAMPLES


@given(st.integers(0, 10**6))
def test_samples_are_well_formed_and_repeatable(training_data, seed):
    mix = TrainingMix(training_data)
    sample, again = (mix(np.random.default_rng(seed), 128) for _ in range(2))
    assert sample.layer.colour.shape == (128, 128, 3) and sample.layer.alpha.dtype == np.uint8
    assert sample.has_subject == sample.layer.alpha.any()
    assert np.array_equal(sample.layer.colour, again.layer.colour)


@given(st.integers(0, 10**6))
def test_a_composites_alpha_is_exact(seed):
    rng = np.random.default_rng(seed)
    red = Layer(np.full((40, 40, 3), (200, 0, 0), np.uint8), np.pad(rng.integers(0, 256, (30, 30), np.uint8), 5))
    scene = compose(rng, [red], np.zeros((64, 64, 3), np.uint8))
    assert np.corrcoef(scene.colour[..., 0].ravel(), scene.alpha.ravel())[0, 1] > 0.999


def test_the_resize_gradient_is_right():
    features = torch.rand(1, 2, 5, 5, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(Resize(1.6), features)


def test_training_resumes_and_writes_a_checkpoint(training_data, tmp_path):
    arguments = [
        str(training_data),
        "--out",
        str(tmp_path),
        "--batch",
        "2",
        "--start-from",
        str(SHIPPED / "lift.safetensors"),
    ]
    train.main([*arguments, "--minutes", "0.0001"])
    first = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])
    train.main([*arguments, "--minutes", str(first["minutes"] + 0.001)])
    second = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])
    assert second["steps"] > first["steps"] > 0
    trained, shipped = (load_checkpoint(LiftNetwork(), folder / "lift.safetensors") for folder in (tmp_path, SHIPPED))
    assert not torch.equal(trained.fine_draft.weight, shipped.fine_draft.weight)


def test_joint_training_moves_both_networks_and_the_early_stages(training_data, tmp_path):
    train_joint.main(
        [str(training_data), "--out", str(tmp_path), "--batch", "2", "--minutes", "1e-4", "--workers", "1"]
    )
    trained = torch.load(tmp_path / "state.pt")["network"]
    shipped_matting, shipped_touch = load_pair(None)
    assert not torch.equal(trained["0.encoder.stages.0.0.weight"], shipped_matting.encoder.stages[0][0].weight)
    assert load_pair(tmp_path / "lift.safetensors")
    assert not torch.equal(trained["1.masks.weight"], shipped_touch.masks.weight)


def test_a_mirrored_batch_has_the_mirrored_prompt():
    def drawn(x):
        return torch.from_numpy(draw_prompt(Prompt(((x, 0.4),)), np.zeros((80, 80), np.uint8)))[None]

    blank = torch.zeros(1, 1, 1, 1)
    batch = train_joint.JointBatch(Batch(blank, blank, blank, blank), blank, drawn(0.2), blank)
    assert torch.allclose(train_joint.mirrored(batch).prompts, drawn(0.8), atol=1e-3)


def test_the_teacher_trains_and_sorts_every_unlabelled_photo(training_data, tmp_path, capsys):
    data = shutil.copytree(training_data, tmp_path / "data")
    shutil.copytree(SAMPLES, data / "unlabelled-samples" / "images", ignore=shutil.ignore_patterns("*.md", "*.txt"))
    tiny = Dinov2Config(hidden_size=8, num_hidden_layers=4, num_attention_heads=1, patch_size=14)
    Dinov2Model(tiny).save_pretrained(tmp_path / "backbone")
    options = ["--backbone", str(tmp_path / "backbone"), "--batch", "2", "--minutes", "1e-4"]
    teach.main([str(data), "--out", str(tmp_path / "run"), *options])
    counts = ast.literal_eval(capsys.readouterr().out.splitlines()[-1])
    assert sum(counts.values()) == len(list_examples(data / "unlabelled-samples"))


@pytest.mark.parametrize(
    ("confidence", "agreement", "home"),
    [(0.9, 0.95, "taught"), (0.05, 0.2, "taught-empty"), (0.4, 0.95, "unsure"), (0.9, 0.5, "unsure")],
)
def test_only_what_the_teacher_is_sure_of_is_kept(tmp_path, confidence, agreement, home):
    alpha = np.pad(np.ones((100, 100), np.float32), 50)
    with new_set(tmp_path / "taught") as taught, new_set(tmp_path / "taught-empty") as empty:
        homes = {"taught": taught, "taught-empty": empty}
        assert teach.file_photo(homes, SAMPLES / "coffee.jpg", alpha, confidence, agreement) == home
    kept = [read_layer(example).alpha.any() for example in list_examples(tmp_path / home)]
    assert kept == {"taught": [True], "taught-empty": [False], "unsure": []}[home]


def test_gate_training_moves_only_the_gate(training_data, tmp_path):
    train_gate.main([str(training_data), "--out", str(tmp_path), "--photos", "8", "--minutes", "0.002"])
    trained = torch.load(tmp_path / "state.pt")["network"]
    saved, shipped = (load_checkpoint(LiftNetwork(), folder / "lift.safetensors") for folder in (tmp_path, SHIPPED))
    assert not torch.equal(trained["decide.0.weight"], shipped.confidence.decide[0].weight)
    assert torch.equal(saved.terminal_norm.running_mean, shipped.terminal_norm.running_mean)


def test_a_copy_of_a_test_photo_is_kept_out_of_training(tmp_path):
    checkout = tmp_path / "checkouts" / "imagen" / "imagen"
    shutil.copytree(SAMPLES, checkout)
    (tmp_path / "test" / "images").mkdir(parents=True)
    Image.open(SAMPLES / "coffee.jpg").resize((300, 200)).save(tmp_path / "test" / "images" / "copy.jpg", quality=60)
    prepare.main([str(tmp_path / "checkouts"), str(tmp_path / "out"), "--tests", str(tmp_path / "test")])
    assert len(list_examples(tmp_path / "out" / "unlabelled-imagen")) == len(list(checkout.glob("*.jpg"))) - 1


def test_softening_recovers_a_soft_edge_from_a_hard_mask():
    alpha = cv2.GaussianBlur(cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), 120, 255, -1), (0, 0), 1.2)
    front, back = (np.full((400, 400, 3), colour, np.uint8) for colour in ((200, 60, 20), (40, 90, 220)))
    hard = (alpha > 127) * np.uint8(255)
    soft = soft_alpha(Layer(over(Layer(front, alpha), back), hard))
    assert cv2.absdiff(soft, alpha).mean() < 0.5 * cv2.absdiff(hard, alpha).mean()


def test_the_edge_network_trains(training_data, tmp_path):
    train_edges.main([str(training_data), "--out", str(tmp_path), "--batch", "4", "--scenes", "6", "--minutes", "0.01"])
    assert load_checkpoint(EdgeNetwork(), tmp_path / "edges.safetensors").head.weight.any()


def test_the_touch_network_trains(training_data, tmp_path):
    train_touch.main([str(training_data), "--out", str(tmp_path), "--batch", "4", "--scenes", "8", "--minutes", "0.01"])
    assert load_checkpoint(TouchNetwork(), tmp_path / "touch.safetensors").reweighting.scales[0].weight.any()


def test_calibration_recovers_true_odds():
    rng, has_subject = np.random.default_rng(0), np.arange(20000) % 2 == 0
    log_odds = rng.normal(np.where(has_subject, 2, -2), 2)
    assert fit_line(4 * log_odds, has_subject) == pytest.approx((0.25, np.log(9)), rel=0.05)


def test_a_checkpoint_of_another_version_is_refused(tmp_path):
    save_file({"weight": torch.zeros(1)}, tmp_path / "new", {"format_version": "99", "network": "EdgeNetwork"})
    with pytest.raises(LiftError, match="99"):
        load_checkpoint(EdgeNetwork(), tmp_path / "new")
