"""Small files and pictures that tests make for themselves."""

import io
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
from PIL import Image, ImageCms

from lift.io.png import chunk
from lift.runtime import contract
from lift.runtime.model import SHIPPED

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples"


def encoded(image, format, **options):
    content = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(content, format, **options)
    return content.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def with_chunk(png, kind, data):
    """A PNG file with one more chunk, straight after its header."""
    return png[:33] + chunk(kind, data) + png[33:]


def quadrants():
    """48×64, with a different colour in each corner."""
    colours = np.array([[[250, 10, 10], [10, 250, 10]], [[10, 10, 250], [240, 240, 20]]], np.uint8)
    return colours.repeat(24, axis=0).repeat(32, axis=1)


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")


def backdrop(width, height):
    return cv2.resize(np.asarray(Image.open(SAMPLES / "gravel.jpg")), (width, height))


def with_balls(width, height, balls):
    """Shaded balls, each (x, y, radius, colour), on soft gravel; and a map of which ball is where."""
    photo, labels = cv2.GaussianBlur(backdrop(width, height), (0, 0), 4), np.zeros((height, width), np.uint8)
    rows, columns = np.mgrid[:height, :width]
    for number, (x, y, radius, colour) in enumerate(balls, 1):
        inside = np.hypot(columns - x, rows - y) <= radius
        light = 1 - 0.35 * np.hypot(columns - x + radius / 3, rows - y + radius / 3)[inside] / radius
        photo[inside], labels[inside] = light[:, None] * colour, number
    return photo, labels


def export_with(folder, *edge_forms):
    """The shipped models, with the edge network in these forms alone."""
    shutil.copytree(SHIPPED, folder, ignore=shutil.ignore_patterns("edge*"), dirs_exist_ok=True)
    for name in edge_forms:
        model = onnx.load(SHIPPED / "edges.onnx")
        shapes = contract.EDGE_TILE.inputs | contract.EDGE_TILE.outputs
        for value in (*model.graph.input, *model.graph.output) if name == "edge_tile" else ():
            value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, shapes[value.name]))
        onnx.save(model, folder / f"{name}.onnx")
    return folder


def write_disc_set(folder, names):
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    (folder / "masks").mkdir()
    for index in names:
        photo, labels = with_balls(160, 100, [(rng.integers(30, 50), 50, 24, rng.uniform(100, 255, 3))])
        Image.fromarray(photo).save(folder / "images" / f"{index}.jpg")
        Image.fromarray(labels * 255).save(folder / "masks" / f"{index}.png")
