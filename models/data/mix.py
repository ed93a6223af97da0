"""What a stage trains on, as its recipe gives it."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat

Weights = dict[str, PositiveFloat]
# The foregrounds that are generated, and the sets that each is made from, beside the textures.
GENERATORS = {
    "shapes": [],
    "frames": ["duts"],
    "solids": [],
    "balls": [],
    "glass": [],
    "plush": [],
    "plants": [],
    "clipart-solids": ["clipart"],
    "packets": ["duts", "fonts"],
}


class Mix(BaseModel):
    """Each table holds relative weights: of the kinds of sample, then of the sets (or generators) for each use."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kinds: dict[Literal["photo", "composite", "graphic", "empty"], PositiveFloat]
    photos: Weights
    foregrounds: Weights
    backdrops: Weights
    empty: Weights = {}
    hairy_share: float = 0.3

    @property
    def sets(self) -> set[str]:
        made_from = {each for name in self.foregrounds for each in GENERATORS.get(name, [name])}
        for_graphics = {"clipart", "fonts"} if "graphic" in self.kinds else set()
        return {"duts", "textures", *self.photos, *self.backdrops, *self.empty, *made_from, *for_graphics}
