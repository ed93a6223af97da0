"""3D models from OBJ files, posed on the floor."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from models.data.layer import Random

CREASE = np.cos(np.radians(40))
MAX_TEXTURE = 1024


class Part(NamedTuple):
    """Triangles of one material. `corners` is N×8 float32: place, normal and texture place. `surface` is uint8 RGBA."""

    corners: np.ndarray
    surface: np.ndarray
    opacity: float


def part_of(mesh: trimesh.Trimesh) -> Part:
    smooth, flat = mesh.vertex_normals[mesh.faces], mesh.face_normals[:, None]
    normals = np.where(np.abs((smooth * flat).sum(axis=2, keepdims=True)) > CREASE, smooth, flat)
    material, places = getattr(mesh.visual, "material", None), getattr(mesh.visual, "uv", None)
    surface = np.array([[[*getattr(material, "diffuse", (180, 180, 180))[:3], 255]]], np.uint8)
    if (image := getattr(material, "image", None)) and places is not None:
        image.thumbnail((MAX_TEXTURE, MAX_TEXTURE))
        surface = np.asarray(image.convert("RGBA"))[::-1]
    places = np.zeros((len(mesh.vertices), 2)) if places is None else places
    corners = np.dstack([mesh.triangles, normals, places[mesh.faces][..., :2]]).reshape(-1, 8).astype(np.float32)
    return Part(corners, surface, float(np.ravel(getattr(material, "kwargs", {}).get("d", 1))[0]))


def read_model(path: Path) -> list[Part]:
    meshes = trimesh.load_scene(path, process=False).geometry.values()
    return [part_of(mesh) for mesh in meshes if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]


def posed(rng: Random, parts: list[Part], tipped: bool) -> list[Part]:
    """Turned about y, which is up, and resting on the floor within a ball of diameter 1. Most models face +z."""
    turn = Rotation.from_euler("xy", (-np.pi / 2 * tipped, rng.normal(0, 0.9))).as_matrix().astype(np.float32)
    places = [part.corners[:, :3] @ turn.T for part in parts]
    low, high = np.min([each.min(0) for each in places], 0), np.max([each.max(0) for each in places], 0)
    foot, size = (low + high) / 2, np.linalg.norm(high - low)
    foot[1] = low[1]
    return [
        part._replace(corners=np.hstack([(place - foot) / size, part.corners[:, 3:6] @ turn.T, part.corners[:, 6:]]))
        for part, place in zip(parts, places, strict=True)
    ]
