"""Saves a trimesh scene as one file, in the format that its name asks for."""

import base64
import json
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.matrices import transformed
from worldbridge.export.geometry import tinted

_ONE_MESH = (".obj", ".ply", ".stl", ".off")
ENDINGS = (".glb", ".gltf", *_ONE_MESH)


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise WorldbridgeError(f"cannot export to {path}: it must end in {', '.join(ENDINGS)}")
    if not path.parent.is_dir():
        raise WorldbridgeError(f"cannot export to {path}: there is no folder {path.parent}")


def save(scene: trimesh.Scene, path: Path) -> None:
    """Encodes it first, so that a failure costs no file that was there."""
    check_destination(path)
    ending = path.suffix.lower()
    if not scene.geometry:
        raise WorldbridgeError("there is nothing to export: the world shows no shape or model")
    if ending in _ONE_MESH:
        data = _one_mesh(scene).export(file_type=ending[1:])
    else:
        data = scene.export(file_type="glb")
        data = _as_text(data) if ending == ".gltf" else data
    try:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    except OSError as error:
        raise WorldbridgeError(f"cannot export to {path}: {error.strerror}") from None


def _as_text(glb: bytes) -> str:
    """Returns a GLB's JSON, with its buffer inline."""
    end = 20 + int.from_bytes(glb[12:16], "little")
    tree, buffer = json.loads(glb[20:end]), base64.b64encode(glb[end + 8 :]).decode()
    tree["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{buffer}"
    return json.dumps(tree)


def _one_mesh(scene: trimesh.Scene) -> trimesh.Trimesh:
    """Joins all of the triangles, with their colours at their vertices."""
    meshes = {name: g for name, g in scene.geometry.items() if isinstance(g, trimesh.Trimesh)}
    if not meshes:
        raise WorldbridgeError("the world has no triangles: export its points and lines as .glb")
    colours_of = {name: _colours(mesh) for name, mesh in meshes.items()}
    points, faces, colours, count = [], [], [], 0
    for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry):
        if mesh := meshes.get(name):
            points.append(transformed(mesh.vertices, matrix))
            faces.append(mesh.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1] + count)
            colours.append(colours_of[name])
            count += len(mesh.vertices)
    return trimesh.Trimesh(
        np.vstack(points), np.vstack(faces), vertex_colors=np.vstack(colours), process=False
    )


def _colours(mesh: trimesh.Trimesh) -> NDArray[np.uint8]:
    visual = mesh.visual
    assert isinstance(visual, trimesh.visual.TextureVisuals)
    colours = np.full((len(mesh.vertices), 4), 255, np.uint8)
    if (image := visual.material.baseColorTexture) is not None:
        colours = trimesh.visual.uv_to_color(visual.uv, image)
    if "color" in visual.vertex_attributes:
        colours = (colours * (visual.vertex_attributes["color"] / 255) + 0.5).astype(np.uint8)
    return tinted(colours, visual.material.baseColorFactor / 255)
