"""What lift needs of a model file. Exporters stamp it in; the loader checks it."""

from __future__ import annotations

from typing import NamedTuple

FORMAT_VERSION = "1"
VERSION_KEY = "lift_format_version"
SIZE = 512
EDGE_STRIDE = 16
EDGE_SIDE = 512
TILE = 384

PROMPT_SIZE = 80
PROMPT_MAPS = 8
CHOICES = 3

CUE_SIZE = 160
CUE_MAPS = 16

Shape = tuple[int | None, ...]


class Contract(NamedTuple):
    """A model's file stem and its float32 tensors. None stands for a size that varies."""

    name: str
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]

    @property
    def is_fixed(self) -> bool:
        return all(None not in shape for shape in self.inputs.values())


FEATURES: dict[str, Shape] = {
    f"features_{side}": (1, channels, side, side) for channels, side in ((256, 10), (160, 20), (64, 40), (48, 80))
}

# image: sRGB in 0..255, the whole upright photo stretched to a square. alpha and confidence: 0..1.
MATTE = Contract(
    "lift",
    inputs={"image": (1, 3, SIZE, SIZE)},
    outputs={"alpha": (1, 1, SIZE, SIZE), "confidence": (1, 1, 1, 1), **FEATURES},
)

# image (0..255) and coarse (0..1) share any size that EDGE_STRIDE divides. base has that size, and
# coefficients half of it. At any resolution, alpha = clip(base + coefficients · (R, G, B, 1), 0, 1).
EDGES = Contract(
    "edges",
    inputs={"image": (1, 3, None, None), "coarse": (1, 1, None, None)},
    outputs={"base": (1, 1, None, None), "coefficients": (1, 4, None, None)},
)

# The same network at one size, for GPUs and the Neural Engine.
EDGE_TILE = Contract(
    "edge_tile",
    inputs={"image": (1, 3, EDGE_SIDE, EDGE_SIDE), "coarse": (1, 1, EDGE_SIDE, EDGE_SIDE)},
    outputs={"base": (1, 1, EDGE_SIDE, EDGE_SIDE), "coefficients": (1, 4, EDGE_SIDE // 2, EDGE_SIDE // 2)},
)

# A tile of the photo (0..255) and of the matte so far (0..1), to a better matte of that tile.
ZOOM = Contract(
    "zoom",
    inputs={"image": (1, 3, TILE, TILE), "coarse": (1, 1, TILE, TILE)},
    outputs={"alpha": (1, 1, TILE, TILE)},
)

# prompt: see `lift.runtime.prompt`. masks: logits for each choice of what was meant. scores: each one's predicted IoU.
TOUCH = Contract(
    "touch",
    inputs={"prompt": (1, PROMPT_MAPS, PROMPT_SIZE, PROMPT_SIZE), **FEATURES},
    outputs={"masks": (1, CHOICES, PROMPT_SIZE, PROMPT_SIZE), "scores": (1, CHOICES, 1, 1)},
)

# cues: see `lift.runtime.cues`. At any size, a mask's corrected logit is blend · (1, the matte's logit, the mask's).
CORRECT = Contract(
    "correct",
    inputs={"cues": (1, CUE_MAPS, CUE_SIZE, CUE_SIZE), **FEATURES},
    outputs={"blend": (1, 3, CUE_SIZE, CUE_SIZE)},
)

KIND_NAMES = ("person", "animal", "plant", "food", "vehicle", "furniture", "clothing", "graphic", "object")
KIND_SIZE = 20

# kinds: logits for each cell, in the order of KIND_NAMES and then for the backdrop. A thing's kind is the one with
# the highest mean logit under its mask.
KINDS = Contract(
    "kinds",
    inputs={name: FEATURES[name] for name in ("features_10", "features_20")},
    outputs={"kinds": (1, len(KIND_NAMES) + 1, KIND_SIZE, KIND_SIZE)},
)
