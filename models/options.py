"""The command-line options that every training command shares."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import torch

from models.trainer import best_device


def run_parser(
    description: str, minutes: float, batch: int, data: str = "the folder of training sets"
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=f"{description} Run the same command again to resume.")
    parser.add_argument("data", type=Path, help=data)
    parser.add_argument("--out", type=Path, required=True, help="the run's folder")
    parser.add_argument("--minutes", type=float, default=minutes, help="training time in all (default: %(default)s)")
    parser.add_argument("--start-from", type=Path, help="a checkpoint to take the first weights from")
    parser.add_argument("--rate", type=float, default=1.0, help="scales the learning rates")
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default=best_device().type, help="cpu, cuda or mps (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=0, help="processes to draw batches in; a GPU needs many")
    parser.add_argument("--compile", action="store_true", help="faster, after a minute or two; needs a C++ compiler")
    return parser


def parse_run_options(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> argparse.Namespace:
    """Parse, and set the process up for training."""
    options = parser.parse_args(arguments)
    if options.minutes <= 0 or options.batch < 2:
        parser.error("--minutes must be over 0, and --batch 2 or more")
    cv2.setNumThreads(0)  # its idle threads would compete with torch's
    torch.manual_seed(options.seed)
    return options
