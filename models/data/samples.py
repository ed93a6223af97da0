"""An endless, seeded stream of real photos, composites, graphics and frames with no subject."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lift.runtime.contract import SIZE
from models.data import camera
from models.data.layer import Layer, Random, cut_sides, log_uniform, over, pick, pick_weighted, resize, scaled, trim
from models.data.mix import GENERATORS, Mix
from models.data.renders import RENDERED
from models.data.sets import one_side, read_layer
from models.data.synthetic import backdrops, frames, graphics, materials
from models.data.synthetic.compose import compose, cut_out, place
from models.data.synthetic.doodles import doodle
from models.data.synthetic.glassware import glassware
from models.data.synthetic.plants import plant
from models.data.synthetic.shapes import silhouette
from models.data.synthetic.solids import rendered_ball, rendered_solid
from models.data.synthetic.strands import grow_hair, plush

# Their alpha is right to the pixel, and in the cutouts no backdrop is left in the colours.
SOFT_SETS = ("aim", "aim-see-through", "dis-subjects", "soft-portraits")
CUTOUT_SETS = ("aim-cutouts", "dis-cutouts", "render-cutouts", "scan-cutouts", "product-cutouts", "emoji", "clipart")
CLOSE_UP_SHARE, TIGHT_SHARE, OUTLINED_SHARE = 0.14, 0.15, 0.4
# Without these, packets and picture frames teach that a photo with a border is one thing.
BORDERED_SHARE = 0.06
# Left to chance, fur would hardly ever meet a green screen.
FURRY, FUR_ON_SCREEN_SHARE = ("plush", "aim-cutouts"), 0.25
# A thing that covers more, and leaves the frame on two sides, cannot be told from a backdrop.
MAX_CUT_OFF_COVER = 0.7


class Sample(NamedTuple):
    """`exact` marks a matte whose edge can be trusted to the pixel."""

    layer: Layer
    has_subject: bool
    exact: bool


Sampler = Callable[[Random, int], Sample]


def close_up(rng: Random, layer: Layer) -> Layer:
    """Cropped so that a large subject fills the frame or leaves it, which labelled photos seldom show."""
    left, top, width, height = cv2.boundingRect(layer.alpha)
    if min(width, height) < 0.45 * min(layer.alpha.shape):
        return layer
    cuts = np.rint(rng.uniform(-0.08, (0.15, 0.08, 0.15, 0.3)) * (width, height, width, height)).astype(int)
    window = np.s_[max(top + cuts[1], 0) : top + height - cuts[3], max(left + cuts[0], 0) : left + width - cuts[2]]
    return Layer(*[np.ascontiguousarray(part[window]) for part in layer])


def cropped_tight(rng: Random, layer: Layer) -> Layer:
    """As a shop crops a product: hardly any backdrop is left, so the product could pass for one."""
    size = len(layer.alpha)
    left, top, width, height = cv2.boundingRect(layer.alpha)
    if min(width, height) < 0.4 * size:
        return layer
    gaps = np.rint(log_uniform(rng, 0.008, 0.06) * rng.uniform(0.5, 1.5, 4) * size).astype(int)
    window = np.s_[max(top - gaps[0], 0) : top + height + gaps[1], max(left - gaps[2], 0) : left + width + gaps[3]]
    return Layer(*[resize(part[window], size, size) for part in layer])


def real_sample(rng: Random, layer: Layer, size: int, exact: bool = False) -> Sample:
    """A labelled photo, reframed so that most of its subject stays."""
    if rng.random() < CLOSE_UP_SHARE:
        layer = close_up(rng, layer)
    if rng.random() < 0.25:
        layer = camera.tilt(rng, layer, 15)
    framed = camera.crop(rng, layer, 0.7, size)
    if framed.alpha.mean() < 0.7 * layer.alpha.mean():
        framed = camera.crop(rng, layer, 1, size)
    if rng.random() < BORDERED_SHARE:
        framed = camera.border(rng, framed)
    colour = framed.colour
    if rng.random() < 0.06 and not exact:  # as in a clip's frames
        colour = cv2.filter2D(colour, -1, camera.blur_kernel(rng, log_uniform(rng, 1, 4)))
    image = camera.develop(rng, camera.expose(rng, colour))
    return Sample(Layer(image, framed.alpha), bool(framed.alpha.any()), exact)


def unchanged(layer: Layer) -> Sample:
    return Sample(Layer(*[resize(part, SIZE, SIZE) for part in layer]), bool(layer.alpha.any()), exact=False)


class Samples:
    """Draws on a mix's sets: their training side, or their held-out side. `folders` says where each one is."""

    def __init__(self, mix: Mix, folders: Callable[[str], Path], held_out: bool = False) -> None:
        self.mix, self.held_out = mix, held_out
        self.sets = {name: one_side(folders(name), held_out) for name in sorted(mix.sets - {"fonts"})}
        self.fonts = sorted(folders("fonts").iterdir()) if "fonts" in mix.sets else []

    def __call__(self, rng: Random, size: int) -> Sample:
        return self.of_kind(pick_weighted(rng, self.mix.kinds))(rng, size)

    def of_kind(self, kind: str) -> Sampler:
        return {"photo": self.photo, "composite": self.composite, "graphic": self.graphic, "empty": self.no_subject}[
            kind
        ]

    def read(self, rng: Random, name: str, longest: float = np.inf) -> Layer:
        return read_layer(pick(rng, self.sets[name]), longest)

    def photo(self, rng: Random, size: int) -> Sample:
        name = pick_weighted(rng, self.mix.photos)
        return real_sample(rng, self.read(rng, name, 2 * size), size, exact=name in (*SOFT_SETS, *RENDERED))

    def scenery(self, rng: Random, size: int, sets: dict[str, float] | None = None) -> np.ndarray:
        """A real frame with no subject. From a labelled set, it is what lies beside one."""
        name, frame = pick_weighted(rng, sets or self.mix.backdrops), None
        while frame is None:
            photo = self.read(rng, name, 3 * size)
            frame = backdrops.beside_the_subject(photo) if photo.alpha.any() else photo.colour
        return camera.crop(rng, Layer(frame, frame[..., 0]), 0.5, size).colour

    def no_subject(self, rng: Random, size: int) -> Sample:
        is_drawn = rng.random() < 0.1
        draw = pick(rng, (backdrops.studio, backdrops.document))
        frame = draw(rng, size) if is_drawn else self.scenery(rng, size, self.mix.empty)
        # Most photos with a subject are 400 px: without this, sharpness alone would give the answer away.
        side = round(log_uniform(rng, 250, 700))
        frame = resize(resize(frame, side, side), size, size) if side < size else frame
        image = camera.develop(rng, camera.expose(rng, frame))
        return Sample(Layer(image, np.zeros((size, size), np.uint8)), has_subject=False, exact=False)

    def real_foreground(self, rng: Random, longest: int, name: str | None = None) -> Layer:
        real = {each: weight for each, weight in self.mix.foregrounds.items() if each not in GENERATORS}
        name = name or pick_weighted(rng, real)
        while True:
            photo = self.read(rng, name)
            left, top, right, _ = cut_sides(photo)
            if photo.alpha.mean() > 15 and not top and not (left and right):
                break
        if name in CUTOUT_SETS:
            return scaled(photo, longest, log_uniform(rng, 0.8, 1.25))
        return self.maybe_hairy(rng, cut_out(photo, longest, soft=name in SOFT_SETS))

    def maybe_hairy(self, rng: Random, layer: Layer) -> Layer:
        return trim(grow_hair(rng, layer)) if rng.random() < self.mix.hairy_share else layer

    def foreground(self, rng: Random, longest: int, name: str | None = None) -> Layer:
        name = name or pick_weighted(rng, self.mix.foregrounds)
        if name not in GENERATORS:
            return self.real_foreground(rng, longest, name)
        texture = self.read(rng, "textures").colour
        if name == "plants":
            return trim(plant(rng, texture, round(1.2 * longest)), margin=8)
        if name == "packets":
            packet = graphics.packet(rng, self.read(rng, "duts"), self.fonts)
            return (
                scaled(packet, longest)
                if rng.random() < 0.5
                else materials.shaded(rng, scaled(packet, longest), texture)
            )
        if name == "frames":
            return frames.frame(rng, self.read(rng, "duts").colour, texture, longest)
        if name == "glass":
            return glassware(rng, texture, longest)
        if name == "plush":
            return plush(rng, texture, longest)
        if name == "balls":
            return trim(rendered_ball(rng, texture, round(1.4 * longest)))
        if name == "solids":
            return trim(rendered_solid(rng, texture, round(1.2 * longest)))
        alpha = silhouette(rng) if name == "shapes" else self.read(rng, "clipart").alpha
        outline = scaled(trim(Layer(alpha, alpha), margin=8), longest)
        return materials.any_material(rng, outline.alpha, texture)

    def composite(self, rng: Random, size: int) -> Sample:
        count = pick(rng, (*[1] * 10, 2, 2, 3))
        small = count > 1 or rng.random() < 0.1
        extents = rng.uniform(0.25, 0.65, count) if small else rng.uniform(0.6, 1.15, count)
        names = [pick_weighted(rng, self.mix.foregrounds) for _ in extents]
        foregrounds = [
            self.foreground(rng, round(each * size), name) for each, name in zip(extents, names, strict=True)
        ]
        if names[0] in FURRY and rng.random() < FUR_ON_SCREEN_SHARE:
            backdrop = backdrops.studio(rng, size, screen=True)
        else:
            backdrop = backdrops.studio(rng, size) if rng.random() < 0.3 else self.scenery(rng, size)
        scene = compose(rng, foregrounds, backdrop)
        if scene.alpha.mean() > MAX_CUT_OFF_COVER * 255 and sum(cut_sides(scene)) > 1:
            return self.composite(rng, size)
        # The more nearly a thing fills its box, the less a tight crop leaves around it.
        if rng.random() < TIGHT_SHARE * (3 if foregrounds[0].alpha.mean() > 200 else 1):
            scene = cropped_tight(rng, scene)
        image = camera.develop(rng, camera.expose(rng, scene.colour, 0.7))
        parts = [cv2.flip(part, 1) for part in (image, scene.alpha)] if rng.random() < 0.5 else (image, scene.alpha)
        return Sample(Layer(*parts), bool(scene.alpha.any()), exact=True)

    def graphic(self, rng: Random, size: int) -> Sample:
        """A logo, a drawing, a few words or a signature, on a flat backdrop."""
        drawn = pick(rng, (*["drawing"] * 4, *["doodle"] * 3, "logo", "logo", "logo", "words", "words", "signature"))
        if drawn == "words":
            layer = graphics.lettering(rng, self.fonts, pick(rng, (1, 1, 2, 3)))
        elif drawn == "signature":
            layer = graphics.signature(rng)
        elif drawn == "doodle":
            layer = doodle(rng)
        else:
            layer = self.read(rng, "clipart")
            if drawn == "logo":
                layer = graphics.logo(rng, layer, self.fonts)
            elif rng.random() < OUTLINED_SHARE:
                layer = graphics.outlined(rng, scaled(layer, size))
        # A wide picture is stretched to the network's square.
        aspect = layer.alpha.shape[0] / layer.alpha.shape[1]
        layer = scaled(layer, size * rng.uniform(0.5, 0.98), aspect ** rng.uniform(0, 0.9))
        layer = place(
            rng, Layer(*[np.pad(part, [(2, 2), (2, 2), (0, 0)][: part.ndim]) for part in layer]), size, 0.5, 0
        )
        if drawn not in ("drawing", "doodle") and rng.random() < 0.15:
            layer = layer._replace(colour=~layer.colour)
        image = over(layer, backdrops.plain(rng, layer))
        return Sample(Layer(camera.develop(rng, image) if rng.random() < 0.5 else image, layer.alpha), True, True)
