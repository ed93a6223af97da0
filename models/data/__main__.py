"""Get the training and test sets: python -m models.data DATA [SET ...]"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lift import LiftError
from models.data.derived import DERIVED
from models.data.origins import package_files, repository_files
from models.data.prepare import lay_out, thumbnail
from models.data.renders import RENDERED, render_set
from models.data.sets import add_layer, digest_of, list_examples, new_set, read_layer
from models.data.sources import TEST, TRAINING, Repository

SOURCES = {f"test/{name}": source for name, source in TEST.items()} | {
    f"train/{name}": source for name, source in TRAINING.items()
}
NAMES = [*SOURCES, *[f"train/{name}" for name in (*RENDERED, *DERIVED)]]


@cache
def test_thumbnails(root: Path, clones: Path) -> np.ndarray:
    examples = (example for name in TEST for example in list_examples(get_set(f"test/{name}", root, clones)))
    return np.array([thumbnail(example.image.read_bytes()) for example in examples])


def get_set(name: str, root: Path, clones: Path) -> Path:
    """The set's folder, which is made, with those that it needs, if it is missing."""
    if (root / name).is_dir():
        return root / name
    with new_set(root / name) as folder:
        if source := SOURCES.get(name):
            origin = source.origin
            files = repository_files(origin, clones) if isinstance(origin, Repository) else package_files(origin)
            lay_out(source, files, folder, test_thumbnails(root, clones) if name.startswith("train/") else None)
        elif name.removeprefix("train/") in RENDERED:
            render_set(name.removeprefix("train/"), folder, lambda each: get_set(f"train/{each}", root, clones))
        else:
            parent, derive = DERIVED[name.removeprefix("train/")]
            for example in list_examples(get_set(f"train/{parent}", root, clones)):
                if layer := derive(read_layer(example, np.inf)):
                    add_layer(folder, example.image.stem, layer)
    return root / name


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m models.data", description="Get the training and test sets.")
    parser.add_argument("data", type=Path, help="the folder for train/ and test/; sets that are there are kept")
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"only these, of: {', '.join(NAMES)}")
    parser.add_argument("--clones", type=Path, help="holds OWNER+NAME/repo for each repository (default: DATA/clones)")
    options = parser.parse_args(arguments)
    if unknown := set(options.sets) - set(NAMES):
        parser.error(f"no such set: {', '.join(sorted(unknown))}")
    try:
        for name in options.sets or NAMES:
            folder = get_set(name, options.data, options.clones or options.data / "clones")
            print(f"{name}: {digest_of(folder)}", flush=True)
    except (LiftError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
