import json

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lift import LiftError, NoSubjectError
from lift.imaging.geometry import Box
from lift.imaging.masks import pieces_of, widened
from lift.selection import click
from lift.selection.edits import Edit
from lift.selection.regions import brushed
from lift.server import cache
from lift.server.app import create_app
from lift.server.limits import Limits
from models.evaluation.metrics import iou
from tests.support import difference, encoded, opened, with_balls

RED, BLUE = (250, 60, 40), (50, 110, 250)
PHOTO, LABELS = with_balls(450, 300, [(130, 150, 80, RED), (330, 170, 60, BLUE)])
points = st.tuples(st.integers(0, 449), st.integers(0, 299))
paths = st.lists(points, min_size=1, max_size=3)
strokes = st.fixed_dictionaries({"stroke": paths, "radius": st.floats(0.1, 40), "exact": st.booleans()})
boxes = points.map(lambda corner: {"box": (*corner, min(corner[0] + 90, 450), min(corner[1] + 70, 300))})
places = st.one_of(points.map(lambda point: {"at": point}), strokes, boxes)


@pytest.fixture(scope="module")
def balls(ungated):
    return ungated(PHOTO)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.booleans(), places), min_size=1, max_size=2))
def test_an_edit_goes_one_way_wins_at_its_place_and_stays_there(balls, edits):
    old = balls
    for adds, place in edits:
        before = old.alpha.copy()
        new = (old.add if adds else old.remove)(**place)
        change = (new.alpha - before) * (1 if adds else -1)
        assert np.array_equal(np.rint(255 * before), old._matte.alpha) and change.min() >= 0 and 0 <= new.score <= 1
        if "box" in place:
            change[Box(*place["box"]).slices] = 0
            assert not change.any()
        else:
            pieces = pieces_of(widened(change > 0, 25) | brushed_by(place))
            for x, y in place.get("stroke") or [place["at"]]:
                assert (new.alpha[y, x] > 0.5) == adds
                assert (pieces[change > 0] == pieces[y, x]).all()
        soft = new._matte.soft
        assert (np.diff(soft) > 0).all() and np.isin(new._matte.alpha.ravel()[soft], (0, 255), invert=True).all()
        old = new


def brushed_by(place):
    edit = Edit(True, "paint", tuple(place.get("stroke") or [place["at"]]))
    return brushed(edit, Box(0, 0, 450, 300), (450, 300), place.get("radius", 1))


def test_nothing_or_a_mere_fringe_is_no_subject(lifter):
    disc = lifter(np.dstack([PHOTO, cv2.blur(np.uint8(255) * (LABELS == 1), (3, 3))]), as_is=True)
    fringe = disc.remove(stroke=[(130, 150)], radius=80, exact=True)
    for gone in fringe, fringe.remove((9, 9)), lifter(PHOTO, mask=LABELS < 0).remove((9, 9)):
        with pytest.raises(NoSubjectError):
            gone.encode()
    assert fringe.box and fringe.add(stroke=[(9, 9)], radius=2).encode()


def test_a_click_or_a_box_takes_a_whole_thing_away_and_brings_it_back(balls):
    for place in {"at": (330, 170)}, {"box": (260, 100, 400, 240)}:
        alone = balls.remove(**place)
        assert iou(alone.alpha, LABELS == 1) > 0.95 and not alone.alpha[:, 240:].any()
        both = np.asarray(alone.add(**place).cutout())
        assert iou(both[..., 3] / 255, LABELS > 0) > 0.95
        assert np.array_equal(both[170, 330, :3], PHOTO[170, 330])
        red, _, blue, alpha = both[:, 240:].reshape(-1, 4).T.astype(int)
        assert np.mean((blue - red)[(alpha > 30) & (alpha < 225)]) > 90  # the edge is the ball's, not the gravel's


def test_a_click_clears_a_frames_opening_and_keeps_the_frame(ungated):
    photo = np.full((350, 300, 3), 255, np.uint8)
    photo[35:315, 35:265], photo[45:305, 45:255], photo[63:287, 63:237] = (90, 60, 20), (220, 180, 70), 255
    filled = np.zeros((350, 300), bool)
    filled[35:315, 35:265] = True
    assert iou(ungated(photo, mask=filled).select(not_at=[(150, 175)]).alpha, photo[..., 2] < 255) > 0.95


def swallowing(scene, look, pixel, adds):
    """A small spot on the whole photo, and everything in a closer window."""
    window, matte = look.coarse.window, np.zeros((512, 512), np.uint8)
    cv2.circle(matte, (256, 256), 14 if window == scene.photo.frame else 512, 255, -1)
    return click.Region(click.Coarse(matte, window), 0.9)


@pytest.mark.parametrize("region_in", [click.region_in, swallowing])
def test_a_small_hole_in_a_large_photo_is_cut_at_its_own_scale(ungated, monkeypatch, region_in):
    monkeypatch.setattr(click, "region_in", region_in)
    photo = np.full((1800, 2400, 3), 240, np.uint8)
    plate, hole = (cv2.circle(np.zeros((1800, 2400), np.uint8), (1200, 900), r, 1, -1) > 0 for r in (700, 20))
    photo[plate & ~hole] = BLUE
    result = ungated(np.dstack([photo, plate * np.uint8(255)]), as_is=True)
    assert iou(result.alpha - result.remove((1200, 900)).alpha, hole) > 0.8


def test_a_stroke_stops_at_an_edge_unless_it_is_exact(ungated):
    everything, place = ungated(PHOTO, mask=np.ones((9, 9), bool)), {"stroke": [(222, 110), (222, 190)], "radius": 30}
    snapped, exact = everything.remove(**place).alpha, everything.remove(**place, exact=True).alpha
    assert snapped[150, 200] == 1 and snapped[150, 216] == snapped[150, 245] == 0
    y, x = np.mgrid[:300, :450]
    assert np.array_equal(exact < everything.alpha, np.hypot(x - 222, y - y.clip(110, 190)) <= 30)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({}, "exactly one"),
        ({"at": (450, 0)}, "outside the 450x300"),
        ({"at": [(1, 2), (3, 4)]}, "one .x, y. pair"),
        ({"at": (1, 2), "radius": 3}, "for a stroke"),
        ({"box": (0, 0, np.nan, 9)}, "left, top"),
        ({"stroke": [(1, 2)]}, "a radius"),
        ({"stroke": [(1, 2)], "radius": 0}, "over 0"),
    ],
)
def test_a_wrong_edit_is_explained(balls, place, message):
    with pytest.raises(LiftError, match=message):
        balls.add(**place)


def test_a_rough_mask_chooses_the_subject_and_gets_edges(ungated):
    red = (LABELS == 1).astype(np.float32)
    for rough in (
        cv2.resize(red, (40, 40), interpolation=cv2.INTER_AREA),
        widened(red > 0, 13),
        (LABELS == 1).astype(int),
    ):
        assert iou(ungated(PHOTO, mask=rough).alpha, red) > 0.95
    assert not ungated(PHOTO, mask=red * 0).alpha.any()


def test_a_masks_small_hole_and_thin_strap_are_kept(ungated):
    mask = cv2.circle((LABELS == 1) * np.uint8(255), (130, 150), 6, 0, -1)
    mask[149:152, 200:262] = 255
    result = ungated(PHOTO, mask=mask)
    assert result.alpha[150, 130] < 0.3 and result.alpha[150, 245] > 0.8
    with pytest.raises(LiftError, match="cannot be chosen by kind"):
        result.only("object")


def test_the_command_takes_a_mask_or_a_finished_cutout(command, folder):
    Image.fromarray(PHOTO).save("balls.png")
    Image.fromarray(LABELS == 2).save("blue.png")
    assert json.loads(command("balls.png", "--from-mask", "blue.png", "-o", "a.png", "--json")[1])["box"][0] > 250
    assert command("balls.png", "--from-mask", "blue.png", "-o", "blue.png", "--overwrite")[0] == 1
    assert command("a.png", "--as-is", "-o", "b.png")[0] == 0
    assert difference(Image.open("a.png"), Image.open("b.png")) == 0
    assert "no transparency" in command("balls.png", "--as-is")[2]


def test_the_command_applies_edits_in_order_and_counts_them_as_settings(command, folder):
    (folder / "in").mkdir()
    Image.fromarray(PHOTO).save("in/balls.png")
    add, remove = ("--add-paint", "9:20,20"), ("--remove-paint", "9:20,20")
    assert command("in", *remove, *add)[0] == 0 and Image.open("in/balls-cutout.png").getpixel((20, 20))[3] == 255
    assert json.loads(command("in", *remove, *add, "--json")[1])["skipped"]
    assert command("in", *add, *remove)[0] == 1
    for flags, is_blue_in in (("--not-at", "--at"), True), (("--at", "--not-at"), False):
        _, out, _ = command("in", "--at", "130,150", flags[0], "330,170", flags[1], "330,170", "--json", "--overwrite")
        assert (json.loads(out)["box"][2] > 300) == is_blue_in
    assert command("in", "--not-at", "330,170", "--at", "330,170", "--overwrite")[0] == 0


def test_one_more_edit_of_a_kept_photo_costs_one_edit(ungated, monkeypatch):
    done, edited = [], cache.edited
    monkeypatch.setattr(cache, "edited", lambda state, edit: done.append(edit) or edited(state, edit))
    client = TestClient(create_app(ungated, limits=Limits(kept_states=2)), base_url="http://localhost")
    url = f"/api/photos/{client.post('/api/photos', content=encoded(PHOTO, 'PNG')).json()['id']}/cutout"
    edits = ["remove:330,170", "add-paint:9:20,20,60,20", "remove-paint:5:20,20"]
    for count, cost in (1, 1), (2, 1), (3, 1), (2, 0), (1, 1):
        done.clear()
        assert client.post(url, params={"edit": edits[:count]}).status_code == 200 and len(done) == cost
    alpha = np.asarray(opened(client.post(f"{url}?mask=true", json={"edits": edits}).content))
    assert (alpha[170, 330], alpha[20, 60], alpha[20, 20], alpha[150, 130]) == (0, 255, 0, 255)
    assert opened(client.post(f"{url}?preview=90", json={"edits": edits}).content).size == (90, 60)
    for wrong in "paint:1,2", "add:1", "add-stroke:5:1,2,3", "add:900,1":
        assert client.post(url, json={"edits": [wrong]}).status_code == 400
    assert client.post(f"{url}?edit=remove-box:0,0,450,300").status_code == 422
