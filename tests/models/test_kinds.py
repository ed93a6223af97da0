import json

import numpy as np
import pytest

from lift import LiftError
from lift.runtime.contract import KIND_NAMES
from models import train
from models.checkpoint import SHIPPED, load_checkpoint
from models.data.coco import CocoPhoto
from models.data.kinds import coco_labels, photos_by_kind, synset_kind
from models.networks.kinds import KindNetwork
from models.training.recipe import RECIPES

SYNSETS = {
    "n02084071": "animal",  # dog
    "n07747607": "food",  # orange
    "n04146614": "vehicle",  # school bus
    "n04256520": "furniture",  # sofa
    "n03797390": "object",  # mug
    "n10148035": "person",  # groom
    "n03770439": None,  # miniskirt
    "n07930864": None,  # cup of a drink
    "n99999999": None,
    "sun": None,
}


def test_wordnet_ids_have_their_kinds():
    assert {synset: synset_kind(synset) for synset in SYNSETS} == SYNSETS


def test_a_pizza_on_a_table_is_food():
    pizza, table = (
        {"category_id": category, "area": side**2, "segmentation": [[0, 0, side, 0, side, side, 0, side]]}
        for category, side in ((59, 10), (67, 20))
    )
    labels = coco_labels(CocoPhoto("", [], (40, 30), [pizza, table]))
    assert [(*KIND_NAMES, None)[labels[at, at]] for at in (5, 15, 25)] == ["food", "furniture", None]


def test_aims_categories_become_kinds(tmp_path):
    (images := tmp_path / "aim" / "images").mkdir(parents=True)
    categories = {"o_1": "fruit", "o_2": "plant", "o_3": "toy"}
    for name in categories:
        (images / f"{name}.jpg").touch()
    entries = {name: {"category": category} for name, category in (categories | {"o_a": "animal"}).items()}
    (images.parent / "aim_category_type.json").write_text(json.dumps(entries))
    found = photos_by_kind(np.random.default_rng(0), images.parent, held_out=False)
    assert {kind: each.image.stem for kind, (each,) in found.items()} == {
        "food": "o_1",
        "plant": "o_2",
        "object": "o_3",
    }


def test_a_set_of_unknown_kinds_is_refused(training_data):
    with pytest.raises(LiftError, match="kinds of this set's photos are not known"):
        photos_by_kind(np.random.default_rng(0), training_data / "train" / "toys", held_out=False)


def test_the_stage_trains_and_scores_each_group(training_data, tmp_path):
    options = "--stage", "kinds", "--data", training_data, "--out", tmp_path, "--start-from", SHIPPED
    train.main([str(each) for each in (RECIPES / "smoke.toml", *options)])
    last = json.loads((tmp_path / "stages" / "kinds" / "log.jsonl").read_text().splitlines()[-1])
    assert last["steps"] == 2 and last["loss"] > 0 and {"drawn", "clipart-graphic"} <= last.keys()
    assert load_checkpoint(KindNetwork(), tmp_path)
