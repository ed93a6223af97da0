"""The loaded networks, and the steps of lifting that need them."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lift.errors import LiftError
from lift.imaging.geometry import Box
from lift.imaging.masks import square
from lift.imaging.matte import Coarse, Matte, overlap
from lift.imaging.photo import Photo
from lift.matting.clean import cleaned
from lift.matting.quality import stability
from lift.matting.upsample import upsample
from lift.matting.zoom import zoomed
from lift.runtime import contract, devices
from lift.runtime.cues import Cue, blended, draw_cues
from lift.runtime.model import SHIPPED, Model, edge_terms, helper_path, load_on_best_device, to_planes
from lift.runtime.prompt import Prompt, draw_prompt, shrink_matte

SQUARE = contract.SIZE, contract.SIZE
# A closer look is worth a second pass when it has this many times the detail, each way.
WORTHWHILE_ZOOM = 2.0
CONTEXT = 0.15
MIN_AGREEMENT = 0.7
SURE_SCORE = 0.9  # about a quarter of touches score less, and most of the gain is in those


class Detail(NamedTuple):
    """What to spend on the edge: the tiles of the zoomed pass, and the pixels that the edge network works at."""

    tiles: int
    working_pixels: int


DETAILS = {"fast": Detail(0, 480_000), "best": Detail(16, 1_200_000)}


def detail_named(name: str) -> Detail:
    if name not in DETAILS:
        raise LiftError(f"detail must be {' or '.join(DETAILS)}, not {name!r}")
    return DETAILS[name]


class Look(NamedTuple):
    """One pass of the network: its matte, how sure it is of a subject and of the matte, and its features."""

    coarse: Coarse
    confidence: float
    quality: float
    features: dict[str, np.ndarray]

    @property
    def subject_confidence(self) -> float:
        """0 if the matte is empty."""
        return self.confidence if self.coarse.matte.any() else 0.0


class Choice(NamedTuple):
    """What a prompt may have meant: a uint8 mask over the look's window, and its predicted IoU."""

    mask: np.ndarray
    score: float


def mask_of(logits: np.ndarray, side: int) -> np.ndarray:
    """The touch network's logits as uint8."""
    logits = cv2.resize(logits.clip(-8, 8), (side, side))
    return cv2.addWeighted(logits, 128, logits, 0, 127.5, dtype=cv2.CV_8U)


def near_outline(matte: np.ndarray, rough: np.ndarray, reach: int) -> np.ndarray:
    """`matte` within `reach` pixels of the outline of `rough`, and in or out as `rough` is beyond that."""
    solid = (rough > 127) * np.uint8(255)
    inside, outside = (cv2.blur(change(solid, square(2 * reach + 1)), (5, 5)) for change in (cv2.erode, cv2.dilate))
    return np.asarray(np.clip(matte, inside, outside))


def with_context(box: Box, photo: Photo, share: float = CONTEXT) -> Box:
    """The network knows a subject by its surroundings."""
    return box.grown(round(share * max(box.width, box.height)) + 1).within(photo.frame)


def closer_window(photo: Photo, first: Coarse) -> Box | None:
    """Around the subject, if a look at that would see much more of it."""
    box = first.subject_box()
    if box is None:
        return None
    window = with_context(box, photo)
    pixels = window.width * window.height
    seen = pixels * first.scale[0] * first.scale[1]
    return window if min(pixels, contract.SIZE**2) >= WORTHWHILE_ZOOM**2 * seen else None


class Pipeline:
    def __init__(self, model: Path, device: str, threads: int, detail: str = "fast") -> None:
        self.threads, self.detail, self._device = threads, detail_named(detail), device
        self.matting = load_on_best_device(model, contract.MATTE, device, threads)
        self._main_path, self._helpers = self.matting.path.absolute(), dict[str, Model]()
        self.edges = self._helper(edge_terms(self._main_path, self.matting.device))

    def with_detail(self, detail: str) -> Pipeline:
        """It shares this one's networks."""
        other = copy(self)
        other.detail = detail_named(detail)
        return other

    def _helper(self, terms: contract.Contract) -> Model:
        """One of the small networks. Loaded on first use, so that a plain cutout waits for no others."""
        if terms.name not in self._helpers:
            path = helper_path(self._main_path, terms)
            if terms is contract.TOUCH and not path.exists():
                raise LiftError(f"{path}: missing; selecting needs the touch model that was exported with this one")
            on_cpu = devices.helper_device(self.matting.device, terms) is devices.CPU
            self._helpers[terms.name] = load_on_best_device(
                path, terms, "cpu" if on_cpu else self._device, self.threads
            )
        return self._helpers[terms.name]

    def look(self, photo: Photo, window: Box | None = None, in_mirror: bool = False) -> Look:
        image = photo.preview(contract.SIZE, window)
        outputs = self.matting(image=to_planes(image[:, ::-1] if in_mirror else image))
        alpha, confidence = outputs.pop("alpha")[0, 0], outputs.pop("confidence").item()
        return Look(Coarse(cleaned(alpha), window or photo.frame), confidence, confidence * stability(alpha), outputs)

    def closer_look(self, photo: Photo, first: Coarse) -> Look | None:
        """A second look, if the subject is small in a large photo and its own crop shows the same one."""
        window = closer_window(photo, first)
        if window is None:
            return None
        second = self.look(photo, window)
        # The first look chose the subject. The second only redraws its outline.
        redrawn = near_outline(second.coarse.matte, first.view(window, SQUARE), 15)
        # Not its overlap with the first look, which is poor for any thin thing that the first saw blurred.
        if overlap(second.coarse.matte, redrawn) < MIN_AGREEMENT:
            return None
        return second._replace(coarse=Coarse(redrawn, window))

    def closer_if_small(self, photo: Photo, first: Coarse) -> Coarse:
        second = self.closer_look(photo, first)
        return second.coarse if second else first

    def choose(self, look: Look, prompt: Prompt, mirrored: Callable[[], Look] | None = None) -> Choice:
        """The top-ranked reading of a prompt. A doubtful one is averaged with that of the `mirrored` look."""
        logits, score = self._reading(look, prompt)
        if mirrored and score < SURE_SCORE:
            other, other_score = self._reading(mirrored(), prompt.mirrored())
            logits, score = (logits.clip(-4, 4) + other[:, ::-1].clip(-4, 4)) / 2, (score + other_score) / 2
        return Choice(mask_of(logits, contract.SIZE), score)

    def _reading(self, look: Look, prompt: Prompt) -> tuple[np.ndarray, float]:
        outputs = self._helper(contract.TOUCH)(
            prompt=draw_prompt(prompt, shrink_matte(look.coarse.matte))[None], **look.features
        )
        best = outputs["scores"].argmax()
        return outputs["masks"][0, best], float(outputs["scores"].flat[best])

    def features_for(self, terms: contract.Contract, look: Look, photo: Photo) -> dict[str, np.ndarray]:
        """The features that a small network reads. The shipped one fits only the shipped encoder, so where it stands
        in for a model's own, that encoder looks at the same window."""
        features = look.features
        if helper_path(self._main_path, terms).parent != self._main_path.parent:
            if "shipped" not in self._helpers:
                self._helpers["shipped"] = load_on_best_device(SHIPPED, contract.MATTE, self._device, self.threads)
            features = self._helpers["shipped"](image=to_planes(photo.preview(contract.SIZE, look.coarse.window)))
        return {name: features[name] for name in contract.FEATURES if name in terms.inputs}

    def kinds(self, look: Look, photo: Photo) -> np.ndarray:
        """The kind network's logits over the look's window: a map for each kind, then one for the backdrop."""
        return np.asarray(self._helper(contract.KINDS)(**self.features_for(contract.KINDS, look, photo))["kinds"][0])

    def correct(self, photo: Photo, look: Look, mask: np.ndarray, cue: Cue) -> np.ndarray:
        """float32 alpha from a uint8 `mask`, both over the look's window at its size."""
        cues = draw_cues(photo.preview(2 * contract.CUE_SIZE, look.coarse.window), mask, look.coarse.matte, cue)
        blend = self._helper(contract.CORRECT)(cues=cues[None], **self.features_for(contract.CORRECT, look, photo))[
            "blend"
        ][0]
        return blended(blend, mask, look.coarse.matte)

    def upsample(self, photo: Photo, coarse: Coarse) -> Matte:
        if self.detail.tiles:
            coarse = zoomed(photo, coarse, self._helper(contract.ZOOM), self.detail.tiles)
        return upsample(photo, coarse, self.edges, self.detail.working_pixels, self.threads)
