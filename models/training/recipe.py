"""A recipe: the stages of training, in order, and the data that each one draws on."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from lift import LiftError
from models.data.mix import Mix

RECIPES = Path(__file__).parents[1] / "recipes"


class Stage(BaseModel):
    """docs/training.md explains the keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    task: Literal[
        "matting",
        "teach",
        "label",
        "joint",
        "gate",
        "calibrate",
        "touch",
        "scenes",
        "edges",
        "zoom",
        "correct",
        "kinds",
    ]
    mix: str | None = None
    sets: list[str] = []
    steps: PositiveInt = 1
    minutes: PositiveFloat | None = None
    batch: int = Field(8, ge=2)
    rates: dict[str, PositiveFloat] = {}
    keep: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}
    samples: PositiveInt = 1
    validations: PositiveInt = 4
    backbone: str = "facebook/dinov2-base"


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    seed: int = 0
    mixes: dict[str, Mix] = {}
    stages: dict[str, Stage]

    @model_validator(mode="after")
    def check_mixes(self) -> Self:
        if unknown := {stage.mix for stage in self.stages.values()} - {None, *self.mixes}:
            raise ValueError(f"no mix is named {unknown.pop()}")
        return self

    def sets_of(self, stage: Stage) -> set[str]:
        return {*stage.sets, *(self.mixes[stage.mix].sets if stage.mix else ())}


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, each['loc'])) or 'recipe'}: {each['msg']}" for each in error.errors())
        raise LiftError(f"{path}: {'; '.join(causes)}") from error
    except ValueError as error:
        raise LiftError(f"{path}: not TOML in UTF-8: {error}") from error
