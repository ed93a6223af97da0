"""A run's folder: its recipe, the data that it has read, its networks, and each stage's state."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from lift import LiftError
from lift.io.files import atomic_file
from models.checkpoint import FILE_NAMES, Network, load_checkpoint, save_checkpoint
from models.data.samples import Samples
from models.data.sets import digest_of
from models.training.hardware import Hardware, move_to
from models.training.recipe import Recipe, Stage

# Sets that a stage writes into the run, for later stages to read.
MADE_SETS = ("taught", "self-labelled", "scenes", "held-out-scenes")


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    data: Path
    hardware: Hardware

    def open(self, start: dict[str, Path]) -> None:
        """Begin with these checkpoints, which may be none, or resume."""
        record = self.folder / "recipe.json"
        if record.exists():
            if Recipe.model_validate_json(record.read_bytes()) != self.recipe:
                raise LiftError(f"{self.folder}: holds a run of another recipe, or other options; choose a new --out")
        elif self.folder.is_dir() and any(self.folder.iterdir()):
            raise LiftError(f"{self.folder}: holds other files; choose a new --out")
        else:
            self._write(record, self.recipe.model_dump())
        self.record_inputs({"start": digest_of(*start.values())})
        for name, source in start.items():
            if not (self.folder / name).exists():
                with atomic_file(self.folder / name, overwrite=False) as file:
                    file.write(source.read_bytes())

    def record_inputs(self, digests: dict[str, str]) -> None:
        """Add to the manifest, which must not say otherwise."""
        path = self.folder / "manifest.json"
        known = json.loads(path.read_bytes()) if path.exists() else {}
        if changed := [name for name, digest in digests.items() if known.get(name, digest) != digest]:
            raise LiftError(f"{self.folder}: holds a run on other data ({', '.join(changed)}); choose a new --out")
        self._write(path, known | digests)

    def check_sets(self, stages: list[Stage]) -> None:
        names = sorted({name for stage in stages for name in self.recipe.sets_of(stage)} - {*MADE_SETS})
        if missing := [f"train/{name}" for name in names if not self.set_folder(name).is_dir()]:
            raise LiftError(f"sets are missing; get them with: python -m models.data {self.data} {' '.join(missing)}")
        self.record_inputs({name: digest_of(self.set_folder(name)) for name in names})

    def set_folder(self, name: str) -> Path:
        return self.folder / "sets" / name if name in MADE_SETS else self.data / "train" / name

    def extra_sets(self, stage: Stage) -> list[Path]:
        return [self.set_folder(name) for name in stage.sets]

    def samples(self, stage: Stage, held_out: bool = False) -> Samples:
        if stage.mix is None:
            raise LiftError(f"a {stage.task} stage needs a mix")
        return Samples(self.recipe.mixes[stage.mix], self.set_folder, held_out)

    def has(self, kind: type[nn.Module]) -> bool:
        return (self.folder / FILE_NAMES[kind]).exists()

    def load(self, network: Network) -> Network:
        """On the device, with the run's weights if it has any yet."""
        return move_to(load_checkpoint(network, self.folder) if self.has(type(network)) else network, self.hardware)

    def require(self, network: Network) -> Network:
        """As `load`, for a network that an earlier stage must have trained."""
        if not self.has(type(network)):
            raise LiftError(f"{self.folder}: it has no {FILE_NAMES[type(network)]}; train it, or give --start-from")
        return self.load(network)

    def save(self, *networks: nn.Module) -> None:
        for network in networks:
            save_checkpoint(network, self.folder / FILE_NAMES[type(network)])

    def _write(self, path: Path, content: object) -> None:
        with atomic_file(path, overwrite=True) as file:
            file.write(json.dumps(content, indent=2).encode())
