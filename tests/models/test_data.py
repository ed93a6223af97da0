import subprocess
from unittest import mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from models.data import __main__ as get_data
from models.data.camera import border
from models.data.derived import if_see_through, keyed, softened, unmixed
from models.data.layer import Layer, cut_sides, over
from models.data.patches import Scene, cut_patches
from models.data.samples import Samples, cropped_tight
from models.data.sets import list_examples
from models.data.sources import TEST, TRAINING, Repository, Source
from models.data.synthetic.compose import compose
from models.data.synthetic.doodles import doodle
from models.data.synthetic.frames import frame
from models.data.synthetic.glassware import glassware
from models.data.synthetic.graphics import outlined
from models.data.synthetic.solids import rendered_ball
from models.data.synthetic.strands import plush
from models.training.recipe import RECIPES, read_recipe
from tests.support import ROOT, SAMPLES, encoded

SEEDS = st.integers(0, 10**6)
DISC = cv2.GaussianBlur(cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), 120, 255, -1), (0, 0), 1.2)


def flat(colour):
    return np.full((400, 400, 3), colour, np.uint8)


@given(SEEDS)
def test_samples_are_well_formed_and_repeatable(training_data, seed):
    samples = Samples(read_recipe(RECIPES / "smoke.toml").mixes["all"], (training_data / "train").joinpath)
    sample, again = (samples(np.random.default_rng(seed), 128) for _ in range(2))
    assert sample.layer.colour.shape == (128, 128, 3) and sample.layer.alpha.dtype == np.uint8
    assert sample.has_subject == sample.layer.alpha.any()
    assert np.array_equal(sample.layer.colour, again.layer.colour)


@given(SEEDS)
def test_an_outlined_drawing_keeps_its_white_parts(seed):
    colour, alpha = outlined(np.random.default_rng(seed), Layer(flat(255), DISC))
    assert (colour[208, 208] == 255).all() and alpha[208, 208] == 255 and alpha[5, 5] == 0
    assert colour[208, 80:96][alpha[208, 80:96] > 0].min() < 150


@given(SEEDS)
def test_a_frame_is_clear_within_or_holds_its_picture(seed):
    colour, alpha = frame(np.random.default_rng(seed), flat((1, 2, 3)), flat(128), 200)
    middle = len(alpha) // 2, alpha.shape[1] // 2
    assert alpha.max() > 200 and not any(cut_sides(Layer(colour, alpha)))
    assert alpha[middle] == 0 or (alpha[middle] == 255 and tuple(colour[middle]) == (1, 2, 3))


@pytest.mark.parametrize("seed", range(6))
def test_glassware_is_whole_and_partly_clear(seed):
    layer = glassware(np.random.default_rng(seed), flat(128), 300)
    assert max(layer.alpha.shape) == 300 and not any(cut_sides(layer))
    assert cv2.connectedComponents((layer.alpha > 3).view(np.uint8))[0] == 2
    assert cv2.erode(((layer.alpha > 3) & (layer.alpha < 200)).view(np.uint8), np.ones((7, 7))).any()


@pytest.mark.parametrize("seed", range(6))
def test_a_doodle_is_whole_and_its_white_parts_are_solid(seed):
    layer = doodle(np.random.default_rng(seed))
    assert not any(cut_sides(layer))
    assert (layer.alpha[(layer.colour == 255).all(axis=2)] == 255).all()
    assert cv2.erode(layer.alpha, np.ones((41, 41))).max() == 255


@pytest.mark.parametrize("seed", range(6))
def test_a_ball_is_solid_convex_and_whole(seed):
    alpha = rendered_ball(np.random.default_rng(seed), flat(128), 200).alpha
    solid = (alpha > 127).view(np.uint8)
    assert solid.sum() >= cv2.contourArea(cv2.convexHull(cv2.findNonZero(solid))) > 0.1 * solid.size
    assert not (alpha[[0, -1]].any() or alpha[:, [0, -1]].any())


@pytest.mark.parametrize("seed", range(6))
def test_plush_has_a_solid_body_and_a_wide_fringe(seed):
    alpha = plush(np.random.default_rng(seed), flat(128), 300).alpha
    body, fringe = np.sum(alpha > 250), np.sum((alpha > 5) & (alpha < 250))
    assert body > 100**2 and fringe > 0.1 * body


def test_a_soft_edge_does_not_make_a_subject_see_through():
    assert if_see_through(Layer(flat(0), DISC)) is None
    assert if_see_through(Layer(flat(0), DISC // 2)) is not None


@given(SEEDS)
def test_a_border_is_plain_and_no_part_of_the_subject(seed):
    photo = Layer(flat((1, 2, 3))[:300], np.full((300, 400), 255, np.uint8))
    colour, alpha = border(np.random.default_rng(seed), photo)
    assert colour.shape == photo.colour.shape and 0.5 < alpha.mean() / 255 < 1
    assert (colour[alpha > 0] == (1, 2, 3)).all() and (colour[alpha == 0] == colour[0, 0]).all()


@given(SEEDS)
def test_a_tight_crop_keeps_the_whole_subject(seed):
    alpha = cropped_tight(np.random.default_rng(seed), Layer(flat(0), DISC)).alpha
    assert alpha.mean() > 1.5 * DISC.mean() and not any(cut_sides(Layer(alpha, alpha)))


@given(SEEDS)
def test_a_composites_alpha_is_exact(seed):
    rng = np.random.default_rng(seed)
    red = Layer(np.full((40, 40, 3), (200, 0, 0), np.uint8), np.pad(rng.integers(0, 256, (30, 30), np.uint8), 5))
    # Without the lighting that changes its colour from place to place.
    evenly_lit = {
        "camouflage": lambda rng, layer, backdrop: backdrop,
        "with_light_wrap": lambda rng, layer, backdrop: layer,
        "in_its_own_shadow": lambda rng, layer, backdrop: (layer, backdrop),
    }
    with mock.patch.multiple("models.data.synthetic.compose", **evenly_lit):
        scene = compose(rng, [red], np.zeros((64, 64, 3), np.uint8))
    assert np.corrcoef(scene.colour[..., 0].ravel(), scene.alpha.ravel())[0, 1] > 0.999


@given(SEEDS)
def test_a_patchs_matte_lines_up_with_its_truth(seed):
    scene = Scene(Layer(flat(9), DISC), cv2.resize(DISC, (200, 200), interpolation=cv2.INTER_AREA), True)
    patches = cut_patches(np.random.default_rng(seed), scene, 3, 64, (0.6, 1.6))
    assert len(patches) == 3 and all(cv2.absdiff(each.coarse, each.truth.alpha).max() < 25 for each in patches)


def test_softening_recovers_a_soft_edge_from_a_hard_mask():
    hard = (DISC > 127) * np.uint8(255)
    soft = softened(Layer(over(Layer(flat((200, 60, 20)), DISC), flat((40, 90, 220))), hard))
    assert cv2.absdiff(soft.alpha, DISC).mean() < 0.5 * cv2.absdiff(hard, DISC).mean()


def test_unmixing_leaves_none_of_the_backdrop():
    cutout = unmixed(Layer(over(Layer(flat((200, 30, 20)), DISC), flat((0, 255, 0))), DISC))
    assert cutout.colour[cutout.alpha > 10, 1].max() < 70  # as shot, up to 245


def test_only_a_product_that_stands_out_is_keyed():
    ring = cv2.circle(DISC.copy(), (200, 200), 50, 0, -1)
    cutout = keyed(Layer(over(Layer(flat(60), ring), flat(255)), ring * 0))
    assert cutout.alpha.sum() == pytest.approx(ring.sum(), rel=0.05)
    assert keyed(Layer(over(Layer(flat(60), ring), flat(235)), ring * 0)) is None


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A clone with a test photo, a copy of it among the training photos, and one other."""
    clone = tmp_path / "clones" / "some+one" / "repo"
    clone.mkdir(parents=True)
    (clone / "test.jpg").write_bytes((SAMPLES / "coffee.jpg").read_bytes())
    (clone / "copy.jpg").write_bytes(encoded(Image.open(SAMPLES / "coffee.jpg").resize((300, 200)), "JPEG", quality=60))
    (clone / "cat.jpg").write_bytes((SAMPLES / "cat.jpg").read_bytes())
    script = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git rev-parse HEAD"
    origin = Repository("some/one", subprocess.check_output(script, shell=True, cwd=clone, text=True).strip())
    sources = {
        "test/a": Source(origin, "", "", r"(test)\.jpg"),
        "train/a": Source(origin, "", "", r"(c\w+)\.jpg"),
        "train/empty": Source(origin, "", "", r"(nothing)\.jpg"),
        "train/moved": Source(origin._replace(commit="0123456789"), "", "", r"(cat)\.jpg"),
    }
    for name, value in (("SOURCES", sources), ("NAMES", list(sources)), ("TEST", ["a"])):
        monkeypatch.setattr(get_data, name, value)
    return tmp_path


def test_a_copy_of_a_test_photo_is_kept_out_of_training(repository):
    get_data.main([str(repository), "train/a"])
    assert [each.image.name for each in list_examples(repository / "train" / "a")] == ["cat.jpg"]


@pytest.mark.parametrize(("name", "cause"), [("empty", "none of the files"), ("moved", "at 0123456789 is not")])
def test_a_set_that_cannot_be_had_is_an_error(repository, name, cause):
    with pytest.raises(SystemExit, match=cause):
        get_data.main([str(repository), f"train/{name}"])
    assert not (repository / "train" / name).exists()


def test_the_recipe_uses_only_known_sets_and_the_model_card_credits_them():
    recipe, card = read_recipe(RECIPES / "lift.toml"), (ROOT / "docs" / "model-card.md").read_text("utf-8")
    used = {f"train/{name}" for stage in recipe.stages.values() for name in recipe.sets_of(stage)}
    assert used - set(get_data.NAMES) == {"train/taught", "train/self-labelled"}
    assert [name for name, source in TRAINING.items() if source.authors not in card or source.terms not in card] == []
    assert all(source.authors and source.terms for source in TEST.values())
