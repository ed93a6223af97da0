"""What requests may ask for, and what answers hold."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator

from lift import __version__, parsing
from lift.errors import LiftError
from lift.imaging.geometry import Box
from lift.imaging.photo import Photo
from lift.io.write import FORMATS
from lift.matting.pipeline import DETAILS
from lift.render.style import Style
from lift.runtime.contract import KIND_NAMES
from lift.server.limits import MAX_EDIT_LENGTH, MAX_EDITS, MAX_POINTS
from lift.server.reference import CONFIDENCE_HELP, QUALITY_HELP

STYLE_OPTIONS = parsing.options_of(Style)
EditText = Annotated[str, Field(max_length=MAX_EDIT_LENGTH)]
PhotoId = Annotated[str, Path(description="The id that keeping the photo gave")]
PreviewSide = Annotated[int, Query(ge=1, description="At most this many pixels a side")]
BOX_HELP = "Left, top, right and bottom, in pixels"
EDIT_HELP = (
    "add:X,Y, add-box:LEFT,TOP,RIGHT,BOTTOM, add-stroke:RADIUS:X,Y,X,Y,... or add-paint:RADIUS:X,Y,X,Y,..., "
    "or the same with remove; applied in order"
)


class GateOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Under this there is no subject; by default, the server's own"
    )
    detail: Literal[*DETAILS] | None = Field(None, description="Fast by default; best gives finer edges")  # type: ignore[valid-type]
    first_frame: bool = Field(False, description="Lift the first frame of an animation, which is otherwise refused")


def query_field(option: parsing.Option) -> Any:
    """A switch is a boolean; any other option is text, as on the command line."""
    kind, default = (str | None, None) if option.parse else (bool, option.default)
    description = option.http_help[0].upper() + option.http_help[1:]
    if option.parse and option.default is not None:
        description += f"; {option.default} by default"
    return kind, Field(default, description=description)


StyleOptions: Any = create_model(
    "StyleOptions", __base__=GateOptions, **{name: query_field(option) for name, option in STYLE_OPTIONS.items()}
)


class CutoutOptions(StyleOptions):
    """The command's options."""

    format: Literal[*FORMATS] = Field("png", description="The file's format", examples=["png"])  # type: ignore[valid-type]
    name: str = Field("photo", max_length=255, description="The photo's name, for the download", examples=["photo.jpg"])
    instance: int | None = Field(None, ge=1, description="Only this instance, counted from the largest")
    only: list[str] = Field([], description=f"All the things of this kind: {', '.join(KIND_NAMES)}; repeatable")
    at: list[str] = Field([], max_length=MAX_POINTS, description="X,Y: what is here; repeatable")
    not_at: list[str] = Field([], max_length=MAX_POINTS, description="X,Y: but not what is here; repeatable")
    box: str | None = Field(None, description="LEFT,TOP,RIGHT,BOTTOM: what this box is around")
    with_main: bool = Field(False, description="Add and remove the points from the main subject")
    edit: list[EditText] = Field([], max_length=MAX_EDITS, description=f"{EDIT_HELP}; repeatable")
    preview: int | None = Field(None, ge=1, description="Shrink the picture to at most this many pixels a side")
    background_photo: str | None = Field(None, description="The id of a kept photo to put the subject on")

    @field_validator("format", mode="before")
    @classmethod
    def in_lower_case(cls, name: object) -> object:
        return name.lower() if isinstance(name, str) else name

    def style(self, picture: Photo | None) -> Style:
        """Raises ValueError for text that does not parse."""
        given = self.model_dump(include=set(STYLE_OPTIONS), exclude_none=True)
        if picture and given.pop("background", None):
            raise LiftError("background cannot be combined with background_photo")
        settings: dict[str, Any] = {"background": picture}
        for name, value in given.items():
            parse = STYLE_OPTIONS[name].http_parse
            settings[name] = parse(value) if parse else value
        return Style(**settings)


class Edits(BaseModel):
    """For lists that are too long for a URL. They follow those in the query."""

    model_config = ConfigDict(extra="forbid")

    edits: list[EditText] = Field(
        [], max_length=MAX_EDITS, description=EDIT_HELP, examples=[["remove:40,60", "add-box:80,40,300,200"]]
    )


class Summary(BaseModel):
    width: int = Field(description="Of the upright photo, in pixels", examples=[4000])
    height: int = Field(description="Of the upright photo, in pixels", examples=[3000])
    found: bool = Field(description="Whether the confidence reaches min_confidence", examples=[True])
    confidence: float = Field(description=CONFIDENCE_HELP, examples=[0.99])
    quality: float = Field(description=QUALITY_HELP, examples=[0.93])
    doubtful: bool = Field(description="Whether the quality is so low that a person should look", examples=[False])


class Kept(Summary):
    id: str = Field(description="Names the photo in later requests", examples=["ID"])


class InstanceSummary(BaseModel):
    box: Box | None = Field(description=BOX_HELP, examples=[[820, 410, 3100, 2870]])
    score: float = Field(description="The IoU expected of its mask, from 0 to 1", examples=[0.95])
    kind: Literal[*KIND_NAMES] = Field(description="What it is", examples=["animal"])  # type: ignore[valid-type]


class Subjects(Summary):
    box: Box | None = Field(description=BOX_HELP, examples=[[820, 410, 3100, 2870]])
    instances: list[InstanceSummary] = Field(description="The separate subjects, largest first")


class Health(BaseModel):
    status: Literal["ok"]
    version: str = Field(examples=[__version__])
    device: str = Field(description="Where the networks run", examples=["cpu"])


class Problem(BaseModel):
    detail: str = Field(description="The cause", examples=["there is no subject at that place"])
