"""Train a set of networks: python -m models.train RECIPE [--stage NAME]"""

from __future__ import annotations

import argparse
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from lift import LiftError
from models.checkpoint import set_at
from models.training.hardware import Hardware, add_hardware_arguments
from models.training.recipe import read_recipe
from models.training.run import Run
from models.training.stages import Paused, run_stage

PAUSED, INTERRUPTED = 75, 130  # EX_TEMPFAIL, and a shell's status for Ctrl-C


def main(arguments: Sequence[str] | None = None) -> None:
    started = time.monotonic()
    parser = argparse.ArgumentParser(description="Run a recipe's stages. The same command resumes.")
    parser.add_argument("recipe", type=Path, help="a TOML file, such as models/recipes/lift.toml")
    parser.add_argument("--stage", action="append", metavar="NAME", help="only this one; repeatable")
    parser.add_argument("--data", type=Path, default=Path("data"), help="as given to models.data (default: data)")
    parser.add_argument("--out", type=Path, help="the run's folder (default: runs/ and the recipe's name)")
    parser.add_argument("--start-from", type=Path, metavar="FOLDER", help="networks to begin with: models/weights, say")
    parser.add_argument(
        "--pause-after", type=float, default=math.inf, metavar="MINUTES", help=f"then exit with {PAUSED}"
    )
    add_hardware_arguments(parser)
    options = parser.parse_args(arguments)
    deadline = started + 60 * options.pause_after
    try:
        recipe = read_recipe(options.recipe)
        if unknown := set(options.stage or ()) - set(recipe.stages):
            parser.error(f"there is no stage {unknown.pop()}: choose {', '.join(recipe.stages)}")
        stages = {name: stage for name, stage in recipe.stages.items() if name in (options.stage or recipe.stages)}
        hardware = Hardware(options.device, options.workers, options.compile)
        run = Run(options.out or Path("runs", options.recipe.stem), recipe, options.data, hardware)
        run.open(set_at(options.start_from) if options.start_from else {})
        run.check_sets(list(stages.values()))
        for name in stages:
            run_stage(run, name, deadline)
    except (LiftError, OSError) as error:
        sys.exit(str(error))
    except (Paused, KeyboardInterrupt) as stop:
        print("Paused. Run the same command again to resume.", file=sys.stderr)
        sys.exit(PAUSED if isinstance(stop, Paused) else INTERRUPTED)


if __name__ == "__main__":
    main()
