"""Edge error with the true mask, shrunk, as the prompt: python -m benchmarks.mask_prompts SET"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import lift
from benchmarks.report import Report
from models.data.sets import list_examples, read_layer
from models.evaluation.metrics import edge_error
from models.evaluation.validation import ROUGH_SIDE, rough_mask


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder that holds images and masks")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    lifter, errors = lift.Lifter(options.model, min_confidence=0), []
    for example in list_examples(options.set):
        photo, mask = read_layer(example, np.inf)
        rough, truth = rough_mask(mask), mask / np.float32(255)
        errors.append([edge_error(lifter(photo, mask=each).alpha, truth) for each in (None, rough)])
    plain, prompted = np.mean(errors, axis=0).tolist()
    row = {"photos": len(errors), "no prompt": plain, f"a {ROUGH_SIDE} px mask": prompted}
    Report(options.out, "mask_prompts").add("edge error", [row])


if __name__ == "__main__":
    main()
