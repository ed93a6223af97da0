"""Clips with exact masks, to choose tracking's settings on: python -m benchmarks.composed_clips DATA OUT

They are made from held-out photos. A subject bends and travels over a scene, past a stranger or behind bars.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from lift.video.flow import moved
from models.data.layer import Layer, Random, log_uniform, over, pick, resize, smooth_noise
from models.data.sets import add_layer, new_set, one_side, read_layer
from models.data.synthetic.compose import cut_out, match_colour
from models.data.views import bars

WIDTH, HEIGHT = 854, 480
# In most real clips the subject is what stands out, so some scenes have none of their own.
SCENES = {"whole": ("duts", "duts", "coco-objects"), "lively": ("rooms", "skies")}


def travelling(rng: Random, layer: Layer, pace: float, bend: float, frames: int) -> Iterator[Layer]:
    """It sways by `pace` pixels a frame at most, and its parts swing by about `bend` pixels."""
    height, width = layer.alpha.shape
    swings = [np.dstack([smooth_noise(rng, WIDTH, HEIGHT, 12) for _ in range(2)]) * np.float32(bend) for _ in range(2)]
    phase, beat, growth, turn = rng.uniform(0, 7), rng.uniform(0.2, 0.5), rng.normal(0, 0.008), rng.normal(0, 0.25)
    for step in range(frames):
        matrix = np.array(cv2.getRotationMatrix2D((width / 2, height / 2), turn * step, np.exp(growth * step)), float)
        sway = pace * np.array([12 * np.sin(phase + step / 12), 1.2 * np.sin(step / 4)]) + rng.normal(0, 0.7, 2)
        matrix[:, 2] += np.array([WIDTH - width, HEIGHT - height]) / 2 + sway
        drift = swings[0] * np.float32(np.sin(beat * step)) + swings[1] * np.float32(np.cos(beat * step))
        colour = cv2.warpAffine(layer.colour, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        parts = colour, cv2.warpAffine(layer.alpha, matrix, (WIDTH, HEIGHT))
        yield Layer(*[cv2.blur(moved(part, drift), (1 + int(pace / 5), 1)) for part in parts])


def clip(rng: Random, data: Path, kind: str, frames: int) -> Iterator[Layer]:
    def photo(name: str) -> Layer:
        return read_layer(pick(rng, one_side(data / "train" / name, held_out=True)))

    def subject(backdrop: np.ndarray) -> Iterator[Layer]:
        while (found := photo("duts")).alpha[[0, -1]].any() or found.alpha[:, [0, -1]].any():
            pass
        layer = match_colour(rng, cut_out(found, round(log_uniform(rng, 150, 380)), soft=False), backdrop)
        pace, bend = rng.uniform(4, 16), rng.uniform(2, 7)
        return travelling(rng, layer, *((1.6 * pace, 3 * bend) if kind == "lively" else (pace, bend)), frames)

    scene = photo(pick(rng, SCENES.get(kind, ("coco-objects", "rooms", "skies"))))
    scene = Layer(*[resize(part, round(1.1 * WIDTH), round(1.3 * HEIGHT)) for part in scene])
    behind = travelling(rng, scene, rng.uniform(1, 8), 3 if kind == "whole" else 1, frames)
    if kind == "whole":  # a real photo's own subject, with its real surroundings
        yield from behind
        return
    posts = Layer(resize(photo("textures").colour, WIDTH, HEIGHT), resize(bars(rng), WIDTH, HEIGHT))
    passing = travelling(rng, posts, 14, 0, frames) if kind == "bars" else subject(scene.colour)
    for back, ours, other in zip(behind, subject(scene.colour), passing, strict=True):
        if kind == "behind":
            yield Layer(over(ours, over(other, back.colour)), ours.alpha)
        elif kind in ("alone", "lively"):
            yield Layer(over(ours, back.colour), ours.alpha)
        else:
            yield Layer(over(other, over(ours, back.colour)), cv2.multiply(ours.alpha, ~other.alpha, scale=1 / 255))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as given to models.data")
    parser.add_argument("out", type=Path, help="a new folder for the set")
    parser.add_argument("--clips", type=int, default=18)
    parser.add_argument("--frames", type=int, default=24)
    options = parser.parse_args(arguments)
    if options.out.exists():
        parser.error(f"{options.out}: already exists")
    kinds = "alone", "whole", "bars", "behind", "crossed", "lively"
    with new_set(options.out) as folder:
        for number in range(options.clips):
            rng, kind = np.random.default_rng(number), kinds[number % len(kinds)]
            for index, (colour, alpha) in enumerate(clip(rng, options.data, kind, options.frames)):
                noisy = cv2.add(colour, rng.integers(0, 7, colour.shape, np.uint8))
                add_layer(folder, f"{kind}-{number}/{index:05}", Layer(noisy, alpha))


if __name__ == "__main__":
    main()
