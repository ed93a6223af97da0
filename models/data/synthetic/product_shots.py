"""Photograph a 3D model: on a floor that takes its shadow and its reflection, with exact alpha."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from models.data.camera import blur_kernel
from models.data.layer import Layer, Random, log_uniform, over, pick, resize, smooth_noise, to_bytes
from models.data.synthetic import backdrops
from models.data.synthetic.compose import darkened
from models.data.synthetic.meshes import Part, posed
from models.data.synthetic.rasteriser import LIGHTS, MAP_SIDE, REACH, Finish, Lighting, Rasteriser

LONG_SIDE, SUPERSAMPLING = 1024, 2
GAMMA = 2.2
# A shadow is blurred in bands of the height that it falls from.
BANDS = (0, 0.015, 0.05, 0.12, 0.25, 0.5, 1)
# A square photo with no subject, from "scenes" or "textures".
Scenery = Callable[[str], np.ndarray]


def direction(around: float, up: float) -> np.ndarray:
    return np.array([np.sin(around) * np.cos(up), np.sin(up), np.cos(around) * np.cos(up)])


def aimed_camera(rng: Random, places: np.ndarray, pitch: float) -> tuple[np.ndarray, tuple[int, int]]:
    """The matrix and the size of a picture that `places` nearly fill, or now and then overflow."""
    back = direction(0, pitch)
    right = np.cross((rng.normal(0, 0.03), 1, 0), back)
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(right, back), -back])
    x, y, depth = np.column_stack([axes, -axes @ ((0, places[:, 1].max() / 2, 0) + log_uniform(rng, 1.1, 4) * back)])
    seen = np.array([x, y, depth]) @ np.vstack([places.T, np.ones(len(places))])
    low, high = (seen[:2] / seen[2]).min(1), (seen[:2] / seen[2]).max(1)
    aspect = np.clip(((high - low)[0] / (high - low)[1]) ** 0.7 * rng.uniform(0.8, 1.3), 0.66, 1.5)
    shape = np.array([aspect, 1]) / max(aspect, 1)
    fill = rng.uniform(0.95, 1.3) if rng.random() < 0.2 else rng.uniform(0.55, 0.97)
    half = shape * ((high - low) / shape).max() / (2 * fill)
    centre = (low + high) / 2 + rng.uniform(-0.7, 0.7, 2) * (half - (high - low) / 2)
    rows = [(row - middle * depth) / reach for row, middle, reach in zip((x, y), centre, half, strict=True)]
    width, height = np.rint(LONG_SIDE * shape).astype(int).tolist()
    return np.array([*rows, 1.1 * depth - (0, 0, 0, 0.8), depth]), (width, height)


def any_lighting(rng: Random, floor: np.ndarray, surroundings: np.ndarray) -> Lighting:
    """A key light, and a sky of the others. Together they give an open floor about 1."""
    first = rng.normal(0, 1.3)
    towards = np.array(
        [direction(first, rng.uniform(0.55, 1.3)), direction(0, 1.5)]
        + [direction(first + turn, 0.7) for turn in np.linspace(0.8, 2 * np.pi - 0.8, LIGHTS - 2)]
    )
    key = rng.uniform(0.1, 0.75)
    shares = np.array([key, *[(1 - key) / (LIGHTS - 1)] * (LIGHTS - 1)])
    warmth = 1 + np.outer([1, *[-key / (1 - key) / 2] * (LIGHTS - 1)], (1, 0, -1)) * rng.uniform(0, 0.15)
    lights = (shares / towards[:, 1])[:, None] * warmth * rng.uniform(0.75, 1.2)
    return Lighting(towards, lights, (np.array(cv2.mean(floor)[:3]) / 255) ** GAMMA, surroundings)


def soft_shadow(heights: np.ndarray, softness: float) -> np.ndarray:
    """0 to 1 over the floor, at half the size. It is sharp where the thing touches the floor."""
    shadow = np.zeros((MAP_SIDE // 2,) * 2, np.float32)
    for low, high in zip(BANDS, BANDS[1:], strict=False):
        band = resize(((heights > low) & (heights <= high)).astype(np.float32), *shadow.shape)
        side = 2 * round(softness * (low + high) * MAP_SIDE / (4 * REACH)) + 3
        shadow += cv2.blur(cv2.blur(band, (side, side)), (side, side))
    return shadow.clip(0, 1)


def floor_shade(rng: Random, lighting: Lighting, heights: np.ndarray) -> np.ndarray:
    """How much darker the floor is, from 0 to 1."""
    softness = log_uniform(rng, 0.01, 0.25), *[0.5] * (LIGHTS - 1)
    shares = lighting.lights[:, 1] * lighting.towards[:, 1]
    blocked = np.tensordot(shares / shares.sum(), list(map(soft_shadow, heights, softness)), 1).astype(np.float32)
    return np.asarray(1 - (1 - 0.97 * blocked) ** rng.uniform(0.6, 1.5))


def on_floor(picture: np.ndarray, reach: float, camera: np.ndarray, size: tuple[int, int], border: int) -> np.ndarray:
    """A picture that lies on the floor from -reach to reach, as the camera sees it."""
    height, width = picture.shape[:2]
    laid = np.array([[2 * reach / width, 0, -reach], [0, 0, 0], [0, 2 * reach / height, -reach], [0, 0, 1]])
    to_pixels = np.array([[size[0], 0, 0, size[0] - 1], [0, size[1], 0, size[1] - 1], [0, 0, 0, 2]])
    return cv2.warpPerspective(picture, to_pixels @ camera @ laid, size, borderMode=border)


def any_finish(rng: Random, part: Part, recoloured: bool) -> tuple[Part, Finish]:
    is_plain = part.surface.size == 4
    if is_plain and recoloured:
        colour = pick(
            rng, (np.full(3, rng.uniform(15, 60)), np.full(3, rng.uniform(200, 250)), rng.uniform(20, 235, 3))
        )
        part = part._replace(surface=to_bytes(np.array([[[*colour, 255]]])))
    grain = rng.uniform(0.3, 0.9) if is_plain and rng.random() < 0.2 else rng.uniform(0, 0.12)
    metal = float(is_plain and rng.random() < 0.2)
    gloss = rng.uniform(0.7, 1) if metal or part.opacity < 1 else rng.random() ** 1.5
    finish = Finish(tuple(rng.uniform(0.9, 1.05, 3)), gloss, metal, grain, log_uniform(rng, 1, 5))
    return part._replace(opacity=max(part.opacity, 0.15)), finish


def any_floor(rng: Random, scenery: Scenery, parts: list[tuple[Part, Finish]]) -> np.ndarray:
    """Plain, patterned, or of the thing's own colour."""
    own = max(parts, key=lambda each: len(each[0].corners))[0].surface[..., :3].mean(axis=(0, 1))
    colour = pick(
        rng, (own * rng.uniform(0.7, 1.1), rng.uniform(190, 255) + rng.normal(0, 4, 3), rng.uniform(10, 245, 3))
    )
    texture = scenery("textures")
    plain = resize(to_bytes(colour * (1 + 0.05 * smooth_noise(rng, 16, 16, 4)[..., None])), *texture.shape[1::-1])
    share = pick(rng, (0.02, rng.uniform(0.05, 0.4), rng.uniform(0.4, 1)))
    return cv2.addWeighted(texture, share, plain, 1 - share, 0)


def product_shot(rng: Random, rasteriser: Rasteriser, model: list[Part], tipped: bool, scenery: Scenery) -> Layer:
    parts, recoloured = posed(rng, model, tipped), rng.random() < 0.5
    places = np.vstack([part.corners[::3, :3] for part in parts])
    pitch = rng.uniform(0.5, 1.4) if places[:, 1].max() < 0.25 or rng.random() < 0.1 else rng.uniform(0.05, 0.6)
    camera, size = aimed_camera(rng, places, pitch)
    finished = [any_finish(rng, part, recoloured) for part in parts]
    floor, wall = any_floor(rng, scenery, finished), scenery("scenes")
    lighting = any_lighting(rng, floor, cv2.blur(resize(wall, 128, 128), (5, 5)))
    heights = np.array([rasteriser.shadow_map(parts, towards) for towards in lighting.towards])
    grain = resize(scenery("textures"), 512, 512)

    def seen(camera: np.ndarray, scale: float) -> np.ndarray:
        drawn = round(scale * size[0]), round(scale * size[1])
        return resize(rasteriser.picture(finished, drawn, camera, lighting, heights, grain), *size)

    # The floor ends behind the thing, at a wall or a view, or sweeps up out of sight.
    far = np.zeros((64, 64), np.uint8)
    far[round(32 - 4 * log_uniform(rng, 0.5, 3)) : 36] = 255
    is_floor = on_floor(far, 8, camera, size, cv2.BORDER_CONSTANT)
    is_floor = np.maximum.accumulate(cv2.addWeighted(is_floor, 12, is_floor, 0, -1400), axis=0)
    wall = pick(rng, (wall, wall, wall, backdrops.studio(rng, 256), resize(resize(floor, 3, 3), 64, 64)))
    wall = cv2.GaussianBlur(resize(wall, *size), (0, 0), pick(rng, (0.5, log_uniform(rng, 1, 6))))
    ground = cv2.GaussianBlur(
        on_floor(floor, log_uniform(rng, 0.2, 0.8), camera, size, cv2.BORDER_REFLECT), (3, 3), 0.6
    )
    image = over(Layer(ground, cv2.blur(is_floor, (1, round(log_uniform(rng, 1, 60))))), wall)

    shade = on_floor(floor_shade(rng, lighting, heights), REACH, camera, size, cv2.BORDER_CONSTANT)
    image = darkened(image, shade * (is_floor / np.float32(255)))
    if rng.random() < 0.3:
        reflection = cv2.GaussianBlur(seen(camera @ np.diag([1, -1, 1, 1]), 0.6), (0, 0), log_uniform(rng, 0.7, 5))
        image = under(cv2.convertScaleAbs(reflection, alpha=rng.uniform(0.12, 0.6)), image)
    front = seen(camera, SUPERSAMPLING)
    front = cv2.filter2D(front, -1, blur_kernel(rng, log_uniform(rng, 0.6, 3 if rng.random() < 0.3 else 1.2)))
    return Layer(under(front, image), cv2.extractChannel(front, 3))


def under(premultiplied: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    clear = cv2.cvtColor(~premultiplied[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.add(cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB), cv2.multiply(backdrop, clear, scale=1 / 255))
