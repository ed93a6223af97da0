import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Dinov2Config, Dinov2Model

from lift.runtime.prompt import Prompt, draw_prompt
from models import train
from models.checkpoint import FILE_NAMES, SHIPPED, load_checkpoint, save_checkpoint
from models.data.sets import Example, is_held_out, list_examples, read_layer
from models.evaluation.metrics import iou
from models.networks.correct import CorrectionNetwork
from models.networks.edges import EdgeNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.resize import Resize
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomNetwork
from models.training import realign
from models.training.losses import Batch
from models.training.patch_batches import PatchBatch
from models.training.recipe import RECIPES, read_recipe
from models.training.tasks import joint, label, teach
from models.training.tasks.calibrate import fit_line
from tests.support import SAMPLES


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The smoke recipe, with a teacher that needs no download."""
    folder = tmp_path_factory.mktemp("recipe")
    Dinov2Model(Dinov2Config(hidden_size=8, num_hidden_layers=4, num_attention_heads=1)).save_pretrained(folder)
    text = (RECIPES / "smoke.toml").read_text().replace("facebook/dinov2-small", folder.as_posix())
    (folder / "smoke.toml").write_text(text)
    return folder / "smoke.toml"


@pytest.fixture(scope="module", autouse=True)
def quick_refit():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(realign, "PHOTOS", 18)
        yield


def run(recipe, data, out, *options):
    train.main([str(each) for each in (recipe, "--data", data, "--out", out, "--start-from", SHIPPED, *options)])


def log_of(folder, stage):
    return [json.loads(line) for line in (folder / "stages" / stage / "log.jsonl").read_text().splitlines()]


def weights_of(folder, stage):
    return torch.load(folder / "stages" / stage / "state.pt")["network"]


@pytest.fixture(scope="module")
def finished(recipe, training_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teach.Teacher, "encode", teacher_with_good_eyes(teach.Teacher.encode))
        run(recipe, training_data, folder, "--workers", "1")
    return folder


def teacher_with_good_eyes(encode):
    """An untrained backbone would see nothing, so it mostly borrows the student's features."""
    student = load_checkpoint(LiftNetwork(), SHIPPED).requires_grad_(False)
    return lambda self, image: [a + 1e-3 * b for a, b in zip(student.encode(image), encode(self, image), strict=True)]


def test_a_run_ends_with_a_whole_set_and_its_record(finished, recipe):
    assert all(load_checkpoint(kind(), finished) for kind in FILE_NAMES)
    assert json.loads((finished / "recipe.json").read_text()) == read_recipe(recipe).model_dump()
    assert {"start", "duts", "fonts", "toys"} <= json.loads((finished / "manifest.json").read_text()).keys()
    assert all((finished / "stages" / name / "done").exists() for name in read_recipe(recipe).stages)


@pytest.mark.parametrize(
    ("stage", "kind", "moved", "kept"),
    [
        ("matting", LiftNetwork, "fine_draft.weight", "encoder.stages.0.0.weight"),
        ("edges", EdgeNetwork, "head.weight", None),
        ("touch", TouchNetwork, "masks.weight", None),
        ("correct", CorrectionNetwork, "blend.weight", None),
        ("zoom", ZoomNetwork, "matte.0.weight", None),
        ("kinds", KindNetwork, "kinds.weight", None),
    ],
)
def test_a_stage_moves_the_parts_that_it_has_rates_for(finished, stage, kind, moved, kept):
    trained, shipped = weights_of(finished, stage), load_checkpoint(kind(), SHIPPED).state_dict()
    assert not torch.equal(trained[moved], shipped[moved])
    assert kept is None or torch.equal(trained[kept], shipped[kept])


def test_the_joint_stage_reaches_the_early_layers_and_scores_touch(finished):
    shipped = load_checkpoint(LiftNetwork(), SHIPPED).encoder.stages[0][0].weight
    assert not torch.equal(weights_of(finished, "joint")["0.encoder.stages.0.0.weight"], shipped)
    assert log_of(finished, "joint")[-1]["touch iou"] > 0.5


@pytest.mark.parametrize(
    ("kind", "index", "name"), [(ZoomNetwork, 2, "matte.0.weight"), (EdgeNetwork, 3, "head.weight")]
)
def test_the_joint_stage_trains_the_outline_too(finished, kind, index, name):
    shipped = load_checkpoint(kind(), SHIPPED).get_parameter(name)
    assert not torch.equal(weights_of(finished, "joint")[f"{index}.{name}"], shipped)


@pytest.mark.parametrize("name", ["taught", "self-labelled"])
def test_a_network_labels_the_subject(finished, lifter, name):
    examples = list_examples(finished / "sets" / name)
    assert len(examples) == 4
    photo, mask = read_layer(examples[0])
    assert iou(mask / 255, lifter(photo).alpha) > 0.8


@pytest.mark.parametrize(
    ("confidence", "agreement", "sure"), [(0.9, 0.95, True), (0.05, 0.95, False), (0.9, 0.5, False)]
)
def test_the_teacher_is_sure_only_if_confident_and_consistent(confidence, agreement, sure):
    assert teach.is_sure(label.Answer(np.ones((8, 8)), confidence, agreement)) == sure


def test_a_doubtful_label_stays_soft_and_an_empty_one_is_dropped(tmp_path):
    alpha = np.pad(np.full((100, 100), 0.7, "f4"), 50)
    assert not label.keep(tmp_path, SAMPLES / "astronaut.jpg", 0 * alpha)
    assert label.keep(tmp_path, SAMPLES / "coffee.jpg", alpha)
    (example,) = list_examples(tmp_path)
    assert 150 < read_layer(example).alpha.max() < 210


def test_a_run_in_slices_ends_where_a_whole_one_does(finished, recipe, training_data, tmp_path):
    with pytest.raises(SystemExit, match=str(train.PAUSED)):
        run(recipe, training_data, tmp_path, "--stage", "matting", "--pause-after", "0")
    assert not (tmp_path / "stages" / "matting" / "done").exists()
    run(recipe, training_data, tmp_path, "--stage", "matting")
    sliced, whole = (weights_of(folder, "matting")["fine_draft.weight"] for folder in (tmp_path, finished))
    assert log_of(tmp_path, "matting")[-1]["steps"] == 2 and torch.allclose(sliced, whole, atol=1e-6)


@pytest.mark.parametrize("moved", [False, True])
def test_scenes_are_drawn_again_only_when_the_matting_network_has_moved(recipe, training_data, tmp_path, moved):
    run(recipe, training_data, tmp_path, "--stage", "scenes")
    first = min((tmp_path / "sets" / "scenes" / "coarse").iterdir())
    first.write_bytes(b"stale")
    (tmp_path / "stages" / "scenes" / "done").unlink()
    if moved:
        network = load_checkpoint(LiftNetwork(), tmp_path)
        network.fine_draft.weight.data *= 1.01
        save_checkpoint(network, tmp_path / FILE_NAMES[LiftNetwork])
    run(recipe, training_data, tmp_path, "--stage", "scenes")
    assert (first.read_bytes() != b"stale") == moved


@pytest.mark.parametrize("stage", ["joint", "touch", "gate", "calibrate", "scenes", "zoom", "correct", "kinds"])
def test_a_stage_does_not_build_on_an_untrained_network(recipe, training_data, tmp_path, stage):
    with pytest.raises(SystemExit, match="it has no lift.safetensors"):
        train.main([str(each) for each in (recipe, "--data", training_data, "--out", tmp_path, "--stage", stage)])


def test_an_interrupt_does_not_ask_to_be_run_again(recipe, training_data, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "run_stage", interrupted)
    with pytest.raises(SystemExit, match="130"):
        run(recipe, training_data, tmp_path)


def test_one_photo_or_product_is_on_one_side_of_the_split():
    def sides(folder, pattern):
        return [is_held_out(Example(Path(folder, "images", pattern.format(n) + ".jpg"), None)) for n in range(200)]

    assert any(sides("coco-mini", "{:012}")) and sides("coco-mini", "{:012}") == sides("coco-objects", "cat02_{:012}")
    assert sides("products", "mp{:02}-gray_back") == sides("product-cutouts", "mp{:02}-red_main")


def test_a_run_does_not_resume_under_another_recipe_or_other_data(finished, recipe, training_data, tmp_path):
    (tmp_path / "other.toml").write_text(recipe.read_text().replace("samples = 8", "samples = 9"))
    with pytest.raises(SystemExit, match="another recipe"):
        run(tmp_path / "other.toml", training_data, finished)
    data = shutil.copytree(training_data, tmp_path / "data")
    shutil.copy(SAMPLES / "cat.jpg", data / "train" / "textures" / "images" / "1.jpg")
    with pytest.raises(SystemExit, match=r"other data \(textures\)"):
        run(recipe, data, finished)
    shutil.rmtree(data / "train" / "fonts")
    with pytest.raises(SystemExit, match="sets are missing.* train/fonts"):
        run(recipe, data, finished)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[stages.a]\ntask = "edges"\nstep = 3', "stages.a.step"),
        ('[stages.a]\ntask = "edges"\nmix = "b"', "no mix is named b"),
        ("[stages", "not TOML"),
    ],
)
def test_a_wrong_recipe_is_explained(tmp_path, text, cause):
    (tmp_path / "wrong.toml").write_text(text)
    with pytest.raises(SystemExit, match=cause):
        run(tmp_path / "wrong.toml", tmp_path, tmp_path / "run")


def test_the_resize_gradient_is_right():
    features = torch.rand(1, 2, 5, 5, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(Resize(1.6), features)


def test_a_mirrored_batch_has_the_mirrored_prompt():
    def drawn(x):
        return torch.from_numpy(draw_prompt(Prompt(((x, 0.4),)), np.zeros((80, 80), np.uint8)))[None]

    photo, mask, flag = torch.zeros(1, 3, 4, 4), torch.zeros(1, 1, 4, 4), torch.ones(1)
    batch = joint.JointBatch(
        Batch(photo, mask, flag, flag), photo, drawn(0.2), mask, PatchBatch(photo, mask, mask, flag)
    )
    assert torch.allclose(joint.varied(batch).prompts, drawn(0.8), atol=1e-3)


def test_calibration_recovers_true_odds():
    rng, has_subject = np.random.default_rng(0), np.arange(20000) % 2 == 0
    log_odds = rng.normal(np.where(has_subject, 2, -2), 2)
    assert fit_line(4 * log_odds, has_subject) == pytest.approx((0.25, np.log(9)), rel=0.05)
