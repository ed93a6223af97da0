import io
import json
import shutil
from collections import Counter
from functools import partial

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from benchmarks import click_counts, corrections, interfaces, kinds, latency, quality, rating
from benchmarks.touch import Case
from lift.runtime.model import SHIPPED
from lift.server.app import create_app
from tests.support import SAMPLES, with_balls


def test_quality_scores_sets_with_and_without_subjects(training_data, tmp_path):
    quality.main(
        [
            str(training_data / "train" / "duts"),
            str(training_data / "train" / "textures"),
            "--every",
            "20",
            "--out",
            str(tmp_path),
        ]
    )
    tables = json.loads((tmp_path / "quality.json").read_text())
    assert tables["duts"][0]["iou"] > 0.8 and tables["textures"][0]["refused"] == 1
    assert (tmp_path / "worst-duts.jpg").exists()


def test_clicks_mend_a_poor_cutout(ungated):
    photo, labels = with_balls(450, 300, [(130, 150, 80, (250, 60, 40)), (330, 170, 60, (50, 110, 250))])
    (case,) = corrections.poor_cutouts(ungated, [(photo, (labels == 1) * np.uint8(255))])
    row = corrections.summary([corrections.clicked_ious(*case, None)])
    assert row["0 clicks"] < 0.8 and row["3 clicks"] > 0.95 and row["harmful clicks"] == 0


def test_two_separate_things_take_two_clicks(ungated):
    photo, labels = with_balls(450, 300, [(130, 150, 80, (250, 60, 40)), (330, 170, 60, (50, 110, 250))])
    tool = partial(click_counts.with_lift, ungated)
    assert [click_counts.clicks_needed(tool, Case(photo, [truth])) for truth in (labels == 1, labels > 0)] == [1, 2]


def test_kinds_are_counted_by_category(ungated, tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("astronaut", "coffee"):
        shutil.copy(SAMPLES / f"{name}.jpg", tmp_path / "images")
    categories = {"astronaut": {"category": "portrait"}, "coffee": {"category": "animal"}}
    (tmp_path / "aim_category_type.json").write_text(json.dumps(categories))
    rows = [(row["category"], row["photos"], row["right"]) for row in kinds.aim_rows(ungated, tmp_path)]
    assert rows == [("animal", 1, 0), ("portrait", 1, 1), ("all", 2, 1)]


def test_latency_writes_json_and_a_chart(tmp_path):
    latency.main(
        ["--sections", "warm", "command", "stages", "--megapixels", "0.1", "--rounds", "1", "--out", str(tmp_path)]
    )
    tables = json.loads((tmp_path / "latency.json").read_text())
    assert list(tables) == ["machine", "warm", "command", "stages, median ms"]
    assert (tmp_path / "latency.png").exists()


def test_each_interface_is_timed_on_the_same_job(ungated, command, tmp_path):
    photo, client = SAMPLES / "coffee.jpg", TestClient(create_app(ungated), base_url="http://localhost")
    for name, feature in interfaces.features_for(ungated(photo)).items():
        written = tmp_path / f"{name}.{feature.format}"
        assert command(photo, "-o", written, *feature.flags)[0] == 0
        wanted = np.asarray(Image.open(io.BytesIO(feature.call(feature.lifter(), photo.read_bytes()))))
        for file in (written, io.BytesIO(feature.request(client, photo.read_bytes()))):
            assert np.array_equal(Image.open(file), wanted), name


def test_the_rating_page_is_blind_and_votes_go_to_the_right_model(folder):
    rating.main(["page", ".", "--models", "lift", str(SHIPPED), "--out", ".rating"])
    key = json.loads((folder / ".rating" / "key.json").read_text())
    assert "lift" not in (folder / ".rating" / "page" / "index.html").read_text()
    ballot = folder / "votes.json"
    ballot.write_text(json.dumps(["left" if key[0]["left"] == "lift" else "right", "same"]), "utf-8-sig")
    assert rating.tally(key, [ballot]) == Counter({"lift": 1, "same": 1})
    ballot.write_text('["left"]')
    with pytest.raises(SystemExit, match="not a list of 2 votes"):
        rating.tally(key, [ballot])
