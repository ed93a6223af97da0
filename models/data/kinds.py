"""Which kind of thing a training photo shows: by its set, its WordNet id, or its COCO categories."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from timm.data.imagenet_info import ImageNetInfo

from lift import LiftError
from lift.runtime.contract import KIND_NAMES
from models.data.coco import CocoPhoto, annotation_mask
from models.data.layer import Random
from models.data.sets import Example, one_side

SET_KINDS = {
    "person": ("people", "portraits"),
    "animal": ("pets", "caltech-animals"),
    "plant": ("flowers", "caltech-plants"),
    "furniture": ("caltech-furniture", "ikea-furniture"),
    "clothing": ("clothes",),
    "graphic": ("cartoons", "clipart", "emoji"),
    "object": ("caltech-objects", "toys-and-objects"),
}
# AIM-500's other categories have the names of kinds.
AIM_KINDS = {"portrait": "person", "fruit": "food", "toy": "object", "transparent": "object"}
# Magento's stock codes. All its garments are worn.
PRODUCT_KINDS = {"person": r"[mw](?:[hjpst]|sh)\d", "object": r"[muw]g\d|[mu]b\d|luma"}

# WordNet 3.0 numbers its nouns by topic.
WORDNET_TOPICS = {
    "animal": range(1_313_093, 2_665_985),
    "food": range(7_555_863, 7_900_000),  # without the drinks, which are in cups
    "person": range(9_483_738, 11_408_559),
}
# Its artefacts, by first name. What is worn, held or played with is left out, as the mask often covers a person.
ARTEFACT_KINDS = {
    "vehicle": "ambulance|.*bus|.*car|convertible|jeep|limousine|minivan|Model T|racer|snowplow|train|liner|.*boat",
    "furniture": ".*chair|.*table|.*bench|.*lamp|sofa|studio couch|file|throne",
    "object": (
        "(?:golf|tennis|croquet|ping-pong) ball|.*mug|.*clock|.*maker|computer keyboard|display|monitor|electric fan|"
        "face powder|iPod|laptop|lotion|microwave|milk can|mixing bowl|mouse|pencil .*|perfume|pitcher|printer|purse|"
        "remote control|rubber eraser|saltshaker|soap dispenser|tape player|toaster|washer|.*bottle"
    ),
}
MAX_PER_SYNSET = 30

# By COCO's category numbers. Any other is an object.
COCO_KINDS = {
    "person": (1, 32),  # a tie is worn
    "vehicle": range(2, 10),
    "animal": range(16, 26),
    "food": range(52, 62),
    "furniture": (15, 62, 63, 65, 67),
    "plant": (64,),
}


@cache
def wordnet() -> ImageNetInfo:
    return ImageNetInfo()


def first_match(patterns: dict[str, str], text: str, whole: bool) -> str | None:
    return next((kind for kind, each in patterns.items() if (re.fullmatch if whole else re.match)(each, text)), None)


def synset_kind(synset: str) -> str | None:
    """Of a WordNet id such as n02084071. None for other text, and for a class whose photos are of mixed kinds."""
    if not re.fullmatch(r"n\d{8}", synset):
        return None
    if topic := next((kind for kind, numbers in WORDNET_TOPICS.items() if int(synset[1:]) in numbers), None):
        return topic
    try:
        return first_match(ARTEFACT_KINDS, wordnet().label_name_to_description(synset).split(",")[0], whole=True)
    except KeyError:
        return None


def aim_categories(folder: Path) -> dict[str, str]:
    """By each photo's name."""
    entries = json.loads((folder / "aim_category_type.json").read_bytes())
    return {name: entry["category"] for name, entry in entries.items()}


def photos_by_kind(rng: Random, folder: Path, held_out: bool) -> dict[str, list[Example]]:
    """One side of a set, shuffled, without the photos whose kind is unknown."""
    examples, found, seen = one_side(folder, held_out), defaultdict(list), defaultdict[str, int](int)
    own = next((kind for kind, names in SET_KINDS.items() if folder.name in names), None)
    if not own and folder.name not in ("aim", "duts", "products"):
        raise LiftError(f"{folder}: the kinds of this set's photos are not known")
    categories = aim_categories(folder) if folder.name == "aim" else {}
    for example in (examples[index] for index in rng.permutation(len(examples))):
        kind = own or first_match(PRODUCT_KINDS, example.image.stem, whole=False)
        if category := categories.get(example.image.stem):
            kind = AIM_KINDS.get(category, category)
        elif folder.name == "duts":
            seen[synset := example.image.stem.split("_")[0]] += 1
            kind = synset_kind(synset) if seen[synset] <= MAX_PER_SYNSET else None
        if kind:
            found[kind].append(example)
    return dict(found)


def coco_kind(category: int) -> str:
    return next((kind for kind, numbers in COCO_KINDS.items() if category in numbers), "object")


def marks_only_people(photo: CocoPhoto) -> bool:
    """This set's JSON leaves out every other thing."""
    return photo.example.image.parents[1].name == "coco-people"


def coco_labels(photo: CocoPhoto) -> np.ndarray:
    """H×W uint8: each pixel's index in KIND_NAMES, or one more than the last for the backdrop. Smaller things win."""
    labels = np.full(photo.size[::-1], len(KIND_NAMES), np.uint8)
    for each in sorted(photo.annotations, key=lambda each: -each["area"]):
        labels[annotation_mask(each, photo.size) > 0] = KIND_NAMES.index(coco_kind(each["category_id"]))
    return labels
