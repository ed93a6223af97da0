"""Make a run's networks the shipped ones, unless they validate worse: python -m export.ship RUN"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from export.exporter import Request, export, quieten_converters
from export.verify import ExportError
from lift import LiftError
from lift.io.files import atomic_file
from lift.runtime import model
from models import checkpoint
from models.evaluation.tables import markdown_table
from models.evaluation.validation import held_out_errors, worse_figures

TARGETS = checkpoint.SHIPPED, model.SHIPPED


def ship(run: Path, data: Path) -> None:
    networks = checkpoint.set_at(run)
    if missing := [name for name in checkpoint.set_at(checkpoint.SHIPPED) if name not in networks]:
        raise LiftError(f"{run}: not a whole set of networks; it lacks {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as scratch:
        print(markdown_table(export(Request(run, formats=("fp16",), shared_weights=True), Path(scratch))), end="\n\n")
        old, new = (held_out_errors(each, data) for each in (None, Path(scratch)))
        print(markdown_table([{"errors": "shipped", **old}, {"errors": str(run), **new}]))
        if worse := worse_figures(new, old):
            raise LiftError(f"not shipped: {run} is worse in {'; '.join(worse)}")
        for folder, sources in zip(TARGETS, (networks.values(), Path(scratch).iterdir()), strict=True):
            for source in sources:
                with atomic_file(folder / source.name, overwrite=True) as file:
                    file.write(source.read_bytes())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m export.ship", description="Ship a run's networks, if no worse.")
    parser.add_argument("run", type=Path, help="a folder with a whole set of checkpoints")
    parser.add_argument("--data", type=Path, default=Path("data"), help="as given to models.data (default: data)")
    options = parser.parse_args(arguments)
    try:
        ship(options.run, options.data)
    except (ExportError, LiftError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    quieten_converters()
    main()
