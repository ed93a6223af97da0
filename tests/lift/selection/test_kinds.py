import json
import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lift import Lifter, LiftError, NoSubjectError
from lift.imaging.geometry import Box
from lift.io.read import read_photo
from lift.lifter import pipeline_of
from lift.matting.pipeline import Choice, Pipeline
from lift.runtime.contract import KIND_NAMES, KIND_SIZE, KINDS, SIZE
from lift.runtime.model import SHIPPED
from lift.selection.kinds import Search, kind_under, kinds_named
from lift.server.app import create_app
from tests.support import SAMPLES, backdrop, encoded, opened

FACE, CAT = (256, 208), (760, 250)


@pytest.fixture(scope="module")
def pair(astronaut):
    """The astronaut's head and shoulders on the left and the cat on the right, with gravel between."""
    photo, cat = backdrop(1060, 512), ImageOps.fit(Image.open(SAMPLES / "cat.jpg"), (440, 400))
    photo[:, :512], photo[70:470, 590:1030] = Image.fromarray(astronaut[:320, 60:380]).resize((512, 512)), cat
    return photo


def holds(alpha):
    """Whether it has the astronaut, and the cat."""
    alpha = np.asarray(alpha)
    return tuple(bool(alpha[y, x] > alpha.max() / 2) for x, y in (FACE, CAT))


def test_every_instance_has_a_kind(lifter, astronaut):
    result = lifter(astronaut)
    assert result.instances[0].kind == result.at(200, 350).kind == result.remove(at=(200, 480)).kind == "person"
    assert lifter(SAMPLES / "cat.jpg").instances[0].kind == "animal"
    nothing = result.remove(stroke=[(256, 256)], radius=512, exact=True)
    assert nothing.kind is None and nothing.instances == []


def test_only_keeps_the_kinds_that_are_asked_for(lifter, pair):
    result = lifter(pair)
    assert holds(result.only("person").alpha) == (True, False)
    assert holds(result.only("animal").alpha) == (False, True)
    both = result.only("person", "animal")
    assert holds(both.alpha) == (True, True) and 0 < both.score <= 1
    assert {each.kind for each in both.instances} >= {"person", "animal"}
    assert np.allclose(sum(each.alpha for each in both.instances), both.alpha, atol=1e-6)
    assert result.only("vehicle") is None


def test_only_reaches_beyond_the_main_subject(lifter, pair):
    refused = Lifter(min_confidence=1)(pair)
    assert not refused.found and holds(refused.only("person").alpha) == (True, False)
    assert lifter(SAMPLES / "gravel.jpg").only("person") is None


def test_a_given_mask_cannot_be_chosen_from_by_kind(lifter, pair):
    with pytest.raises(LiftError, match="cannot be chosen by kind"):
        lifter(pair, mask=np.ones((9, 9), bool)).only("person")


def test_a_subject_that_is_all_of_the_kind_keeps_its_cutout(lifter):
    result = lifter(SAMPLES / "cat.jpg")
    assert np.array_equal(result.only("animal").alpha, result.alpha) and result.only("person") is None


def test_a_rider_comes_apart_from_the_horse():
    rider, horse = np.zeros((2, SIZE, SIZE), np.uint8)
    rider[51:230, 205:307], horse[230:410, 102:410] = 255, 255
    logits = np.zeros((len(KIND_NAMES) + 1, KIND_SIZE, KIND_SIZE), np.float32)
    logits[-1], logits[0, 2:9, 8:12], logits[1, 9:16, 4:16] = 5, 10, 10

    def choose(prompt):
        return Choice(rider if prompt.exclude else rider | horse, 0.7)

    (found,) = Search(["person"], logits, rider | horse, choose, lambda mask: True).things()
    assert np.array_equal(found.mask, rider)


@pytest.mark.parametrize(("logit", "confirmed", "kept"), [(9, False, 1), (1, False, 0), (1, True, 1)])
def test_a_doubtful_thing_needs_a_closer_look(logit, confirmed, kept):
    logits, main = np.zeros((len(KIND_NAMES) + 1, KIND_SIZE, KIND_SIZE), np.float32), np.full((SIZE, SIZE), 255, "u1")
    logits[0] = logit
    assert len(Search(["person"], logits, main, lambda _: Choice(main, 0.9), lambda _: confirmed).things()) == kept


@given(st.integers(0, SIZE - 1), st.integers(0, SIZE - 1), st.integers(0, len(KIND_NAMES) - 1))
def test_even_one_pixel_has_the_kind_of_its_place(x, y, index):
    logits, mask = np.zeros((len(KIND_NAMES) + 1, KIND_SIZE, KIND_SIZE)), np.zeros((SIZE, SIZE), np.uint8)
    logits[-1], logits[index, y * KIND_SIZE // SIZE, x * KIND_SIZE // SIZE], mask[y, x] = 9, 1, 1
    assert kind_under(logits, mask) == KIND_NAMES[index]


def test_kinds_are_named_in_any_order_and_case():
    assert kinds_named("Animal, person") == kinds_named(["person", "animal", "person"]) == ("person", "animal")


@pytest.mark.parametrize("wrong", [("dog",), ("person", "dog"), ("",), ([],), (), (None,), (3,)])
def test_an_unknown_kind_is_an_error_that_lists_the_kinds(lifter, astronaut, wrong):
    with pytest.raises(LiftError, match="kind.* person, animal, .* object"):
        lifter(astronaut[::8, ::8]).only(*wrong)


def test_a_plain_cutout_does_not_run_the_kind_network(lifter, astronaut, monkeypatch):
    monkeypatch.setattr(Pipeline, "kinds", lambda *_: pytest.fail("it ran"))
    result = lifter(astronaut)
    assert result.encode() and result.instances[0].encode()


def test_a_model_with_no_kind_network_borrows_the_shipped_one_and_its_encoder(lifter, astronaut, tmp_path):
    for name in ("lift.onnx", "touch.onnx"):
        shutil.copy(SHIPPED / name, tmp_path)
    older, photo = Lifter(tmp_path, threads=1), read_photo(astronaut)
    look = pipeline_of(lifter).look(photo, Box(100, 20, 400, 300))
    tuned = look._replace(features={name: -each for name, each in look.features.items()})
    for model, expected in ((lifter, tuned), (older, look)):
        features = pipeline_of(model).features_for(KINDS, tuned, photo)
        assert features.keys() == KINDS.inputs.keys()
        assert all(np.allclose(each, expected.features[name], atol=0.05) for name, each in features.items())
    assert older(astronaut).only("person").kind == "person"


def test_the_command(command, folder, pair):
    Image.fromarray(pair).save("pair.png")
    assert json.loads(command("pair.png", "--only", "animal", "--json")[1])["kind"] == "animal"
    assert holds(Image.open("pair-cutout.png").getchannel("A")) == (False, True)
    command("pair.png", "--only", "animal", "--add-paint", "9:{},{}".format(*FACE), "-o", "mended.png")
    assert holds(Image.open("mended.png").getchannel("A")) == (True, True)
    record = json.loads(command("pair.png", "--only", "person,animal", "--instances", "--json")[1])
    assert {each["kind"] for each in record["instances"]} >= {"person", "animal"}
    assert command("subject.jpg", "--only", "vehicle")[::2] == (3, "lift: subject.jpg: no vehicle found\n")
    for options, cause in ((["dog"], "a kind is person"), (["person", "--box", "0,0,9,9"], "cannot be combined")):
        status, _, error = command("subject.jpg", "--only", *options)
        assert status == 2 and cause in error


def test_a_batch_is_done_only_for_the_same_kinds(command, folder):
    batch = "subject.jpg", "empty.jpg", "--only"
    assert "1 lifted" in command(*batch, "person,animal")[2]
    assert "1 already done" in command(*batch, "animal", "--only", "person")[2]
    assert "0 already done" in command(*batch, "person")[2]


def test_the_server(lifter, pair):
    client = TestClient(create_app(lifter), base_url="http://localhost:7070")
    subjects = client.post("/api/subjects", content=(SAMPLES / "cat.jpg").read_bytes()).json()
    assert subjects["instances"][0]["kind"] == "animal"
    url = f"/api/photos/{client.post('/api/photos', content=encoded(pair, 'PNG')).json()['id']}/cutout?mask=true&"
    assert holds(opened(client.post(url + "only=person").content)) == (True, False)
    assert holds(opened(client.post(url + "only=animal").content)) == (False, True)
    assert holds(opened(client.post(url + "only=animal&instance=1").content)) == (False, True)
    for query, status in (("only=vehicle", 422), ("only=dog", 400), ("only=person&with_main=true", 400)):
        assert client.post(url + query).status_code == status


def test_a_clip_follows_the_kind_that_is_in_its_first_frame(lifter, pair, command, folder):
    frames = [Image.fromarray(np.roll(pair, shift, axis=1)) for shift in (0, 4)]
    assert [holds(each.alpha) for each in lifter.track(frames, only="person")] == [(True, False)] * 2
    frames[0].save("clip.png", save_all=True, append_images=frames[1:])
    assert command("clip.png", "--only", "person", "-o", "out.png")[0] == 0
    assert holds(Image.open("out.png").convert("RGBA").getchannel("A")) == (True, False)
    with pytest.raises(NoSubjectError, match="no vehicle in the first frame"):
        lifter.save_clip("clip.png", "none.png", only="vehicle")
