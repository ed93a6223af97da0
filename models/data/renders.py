"""Sets of product shots, rendered from 3D models."""

from __future__ import annotations

import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from models.data.layer import Random, pick
from models.data.sets import Example, add_layer, is_held_out, one_side, read_layer

# For each set: the models that it shows, how many times each, and whether their z is up.
RENDERED = {"renders": ("furnishings", 4, False), "scan-renders": ("scans", 6, True)}
SCENERY = {"scenes": ("rooms", "wallpapers", "buildings"), "textures": ("textures", "textures", "wallpapers")}
NOT_SUBJECTS = (
    "antenna bathroom1 bathroom3 bathroom4 box_room ceiling-lamp chimney contemp_living dimmer dining_room door "
    "elevator escalator fleche hedge passage plug pool- -pool puerta rails rj-45 sidewalk stationnement switch tatami "
    "window"
).split()
TIPPED_SHARE = 0.12
MIN_COVER, MAX_COVER = 0.03, 0.85


def render_set(name: str, folder: Path, sets: Callable[[str], Path]) -> None:
    """`sets` gives a training set's folder. A held-out model stands in held-out scenery."""
    # Only this needs OpenGL.
    from models.data.synthetic.meshes import read_model
    from models.data.synthetic.product_shots import product_shot
    from models.data.synthetic.rasteriser import Rasteriser

    source, views, z_is_up = RENDERED[name]
    photos = {(each, side): one_side(sets(each), side) for side in (False, True) for each in sum(SCENERY.values(), ())}

    def scenery(rng: Random, held_out: bool, kind: str) -> np.ndarray:
        return read_layer(pick(rng, photos[pick(rng, SCENERY[kind]), held_out])).colour

    with tempfile.TemporaryDirectory() as scratch, Rasteriser() as rasteriser:
        shutil.copytree(sets(source), scratch, dirs_exist_ok=True)
        for library in sorted(Path(scratch).glob("*.sh3f")):
            shutil.unpack_archive(library, scratch, "zip")
        for path in tqdm(sorted(Path(scratch).rglob("*.obj")), name, disable=None):
            label = "-".join(path.relative_to(scratch).parts[:-1]).lower()
            if any(word in label for word in NOT_SUBJECTS):
                continue
            model, rng = read_model(path), np.random.default_rng(zlib.crc32(label.encode()))
            held_out = is_held_out(Example(Path(name, "images", f"{label}+0.jpg"), None))
            for view in range(views):
                tipped = z_is_up != (rng.random() < TIPPED_SHARE)
                shot = product_shot(rng, rasteriser, model, tipped, partial(scenery, rng, held_out))
                if MIN_COVER < shot.alpha.mean() / 255 < MAX_COVER:
                    add_layer(folder, f"{label}+{view}", shot)
