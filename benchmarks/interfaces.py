"""What each feature costs through the API, the command and the server, from the photo's file to the finished one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np

import lift
from benchmarks.edit_times import points_in_and_beside
from benchmarks.server import running_server
from benchmarks.timing import in_turn, run_command, seconds_for
from benchmarks.versus_rembg import LIFT
from lift.results import Cutout
from models.evaluation.tables import Row


class Feature(NamedTuple):
    """`options` are the command's, and the server's unless there is a `query`. `choose` and `style` are the API's."""

    options: dict[str, str | bool]
    choose: Callable[[lift.Result], Cutout | None] = lambda result: result
    style: lift.Style = lift.Style()
    query: dict[str, str | bool] | None = None

    @property
    def format(self) -> str:
        return str(self.options.get("format", "png"))

    @property
    def flags(self) -> list[str]:
        options = {name.replace("_", "-"): value for name, value in self.options.items()}
        return [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]

    def lifter(self) -> lift.Lifter:
        return lift.Lifter(min_confidence=0, detail="best" if "detail" in self.options else "fast")

    def call(self, lifter: lift.Lifter, photo: bytes) -> bytes:
        chosen = self.choose(lifter(photo))
        assert chosen
        return chosen.encode(self.format, self.style)

    def request(self, client: httpx.Client, photo: bytes) -> bytes:
        query = {"min_confidence": 0, **(self.query or self.options)}
        return client.post("/api/cutout", params=query, content=photo).raise_for_status().content


def features_for(result: lift.Result) -> dict[str, Feature]:
    inside, beside = points_in_and_beside(result.alpha > 0.5)
    box, kind = result.instances[0].box, result.instances[0].kind
    assert box and kind
    at, add, around = (",".join(map(str, place)) for place in (inside, beside, box))
    listing = lift.Style(size=(2000, 2000), background="white", ground_shadow=True)
    return {
        "plain": Feature({}),
        "best detail": Feature({"detail": "best"}),
        "mask": Feature({"mask": True}, style=lift.Style(mask=True)),
        "WebP": Feature({"format": "webp"}),
        "AVIF": Feature({"format": "avif"}),
        "TIFF": Feature({"format": "tiff"}),
        "JPEG on white": Feature({"format": "jpg", "background": "white"}, style=lift.Style(background="white")),
        "listing": Feature({"size": "2000x2000", "background": "white", "ground_shadow": True}, style=listing),
        "blur": Feature({"background": "blur"}, style=lift.Style(background="blur")),
        "sticker": Feature({"sticker": True}, style=lift.Style(sticker=True)),
        "touch": Feature({"at": at}, lambda result: result.at(*inside)),
        "box": Feature({"box": around}, lambda result: result.within(box)),
        "only": Feature({"only": kind}, lambda result: result.only(kind)),
        "correction": Feature({"add": add}, lambda result: result.add(beside), query={"edit": f"add:{add}"}),
    }


def timers_for(feature: Feature, path: Path, client: httpx.Client, scratch: Path) -> dict[str, Callable[[], float]]:
    command = [*LIFT, path, "-o", scratch / f"cutout.{feature.format}", *feature.flags]
    return {
        "API": partial(seconds_for, partial(feature.call, feature.lifter(), path.read_bytes())),
        "server": partial(seconds_for, partial(feature.request, client, path.read_bytes())),
        "command": lambda: run_command(command).seconds,
    }


def interface_table(photos: dict[str, Path], scratch: Path, rounds: int) -> list[Row]:
    rows: list[Row] = []
    with running_server() as (client, _):
        for label, path in photos.items():
            for name, feature in features_for(lift.Lifter(min_confidence=0)(path)).items():
                seconds = in_turn(timers_for(feature, path, client, scratch), rounds)
                medians = {f"{interface} ms": 1000 * float(np.median(times)) for interface, times in seconds.items()}
                rows.append({"photo": label, "feature": name, **medians})
    return rows
