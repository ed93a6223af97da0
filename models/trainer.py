"""A resumable training loop that fits a time budget, shared by every network here."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from models.feed import BatchType, Feed

WARM_UP_SHARE = 0.03
SAVE_EVERY_SECONDS = 60


@dataclass(frozen=True)
class Task(Generic[BatchType]):
    """What to learn. `validate` returns named figures, of which `score` is to be raised."""

    network: nn.Module
    parameter_groups: list[dict[str, Any]]
    feed: Feed[BatchType]
    loss: Callable[[BatchType], Tensor]
    validate: Callable[[], dict[str, float]]
    save_best: Callable[[], None]


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    validations: int = 0
    best_score: float = float("-inf")


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def move_to(network: nn.Module, device: str) -> None:
    network.to(device).to(memory_format=torch.channels_last)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device.type))


def learning_rate_factor(done: float) -> float:
    return max(min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE)), 0.01)


class Trainer(Generic[BatchType]):
    """Keeps its state in `folder`, and carries on from whatever it finds there."""

    def __init__(self, task: Task[BatchType], folder: Path) -> None:
        self.task, self.folder = task, folder
        self.optimiser = torch.optim.AdamW(task.parameter_groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        self.peak_rates = [group["lr"] for group in self.optimiser.param_groups]
        self.progress = Progress()
        self.state_path = folder / "state.pt"
        folder.mkdir(parents=True, exist_ok=True)
        if self.state_path.exists():
            state = torch.load(self.state_path, map_location="cpu", weights_only=True)
            task.network.load_state_dict(state["network"])
            self.optimiser.load_state_dict(state["optimiser"])
            self.progress = Progress(**state["progress"])

    def run(self, minutes: float, validations: int, from_baseline: bool = False) -> None:
        """Train until `minutes` have been spent in all, validating at even intervals and at the end.

        With `from_baseline`, the starting weights count as the best until something beats them.
        """
        if from_baseline and not self.progress.steps:
            print(self._validate(loss=0.0))
        budget, progress = 60 * minutes, self.progress
        saved_at, losses = progress.seconds, []
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(total=budget, initial=min(progress.seconds, budget), bar_format=layout, mininterval=5) as bar:
            for seconds, loss in self._timed_steps(budget):
                losses.append(loss)
                bar.set_postfix(step=progress.steps, loss=f"{np.mean(losses[-100:]):.3f}", refresh=False)
                bar.update(min(seconds, budget - bar.n))
                reached = min(int(progress.seconds / budget * validations), validations)
                if reached > progress.validations or progress.seconds >= budget:
                    progress.validations = reached
                    bar.write(self._validate(float(np.mean(losses[-100:]))))
                    saved_at = -SAVE_EVERY_SECONDS  # or a resumed run could replace the best weights with worse
                if progress.seconds > min(saved_at + SAVE_EVERY_SECONDS, budget):
                    self._save_state()
                    saved_at = progress.seconds

    def _timed_steps(self, budget: float) -> Iterator[tuple[float, float]]:
        if self.progress.seconds >= budget:
            return
        batches = self.task.feed(self.progress.steps)
        self.task.network.train()
        self._step(next(batches), self.progress.seconds / budget)
        # The clock starts after the first step, which may spend minutes compiling.
        clock = time.monotonic()
        while self.progress.seconds < budget:
            loss = self._step(next(batches), self.progress.seconds / budget)
            seconds, clock = time.monotonic() - clock, time.monotonic()
            self.progress.seconds += seconds
            yield seconds, loss

    def _step(self, batch: BatchType, done: float) -> float:
        for group, peak in zip(self.optimiser.param_groups, self.peak_rates, strict=True):
            group["lr"] = peak * learning_rate_factor(done)
        self.optimiser.zero_grad()
        loss = self.task.loss(batch)
        torch.autograd.backward(loss)
        parameters = [each for group in self.optimiser.param_groups for each in group["params"]]
        nn.utils.clip_grad_norm_(parameters, 2.0, error_if_nonfinite=True, foreach=True)
        value = loss.item()  # before the update is queued, so that the next step need not wait for it
        self.optimiser.step()
        self.progress.steps += 1
        return value

    def _validate(self, loss: float) -> str:
        self.task.network.eval()
        with torch.no_grad():
            figures = self.task.validate()
        self.task.network.train()
        if figures["score"] > self.progress.best_score:
            self.progress.best_score = float(figures["score"])
            self.task.save_best()
        record = {"minutes": self.progress.seconds / 60, "steps": self.progress.steps, "loss": loss, **figures}
        line = json.dumps({name: round(value, 4) for name, value in record.items()})
        with (self.folder / "log.jsonl").open("a") as log:
            print(line, file=log)
        return line

    def _save_state(self) -> None:
        state = {"network": self.task.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        partial = self.state_path.with_suffix(".partial")
        torch.save({**state, "progress": asdict(self.progress)}, partial)
        partial.replace(self.state_path)
