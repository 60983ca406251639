"""Turns a mesh and its material into trimesh's geometry."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh.parent import Geometry
from trimesh.path.entities import Line
from trimesh.visual.material import PBRMaterial

from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh, unpack_normals
from worldbridge.cache.types.texture import LINEAR_OF_BYTE, Texture, srgb_bytes
from worldbridge.export import gltf
from worldbridge.export.images import Images
from worldbridge.export.materials import main_map, pbr_material, with_one_set_of_uvs


class Geometries:
    """Makes geometry that shares its materials and images."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._images = warn, Images()
        self._materials: dict[tuple[Material, tuple[Texture, ...]], PBRMaterial] = {}

    def make(self, mesh: Mesh, material: Material, textures: tuple[Texture, ...]) -> Geometry:
        if mesh.primitive != "triangles":
            return _points_or_lines(mesh, material)
        material = with_one_set_of_uvs(material, self._warn)
        if (key := (material, textures if main_map(material) else ())) not in self._materials:
            self._materials[key] = pbr_material(material, textures, self._images)
        return _triangles(mesh, material, self._materials[key])


def tinted(colours: NDArray[np.uint8], linear: Sequence[float]) -> NDArray[np.uint8]:
    """Multiplies sRGB bytes by a linear colour. Both have alpha."""
    return srgb_bytes(np.hstack([LINEAR_OF_BYTE[colours[:, :3]], colours[:, 3:] / 255]) * linear)


def _triangles(mesh: Mesh, material: Material, pbr: PBRMaterial) -> trimesh.Trimesh:
    vertices, faces = mesh.vertices, mesh.faces
    normals = unpack_normals(vertices["normal"])
    flat = np.count_nonzero(normals, axis=1) == 0
    if flat.any() and not flat.all():  # a file has normals for all of a mesh's corners, or none
        corners = faces.ravel()
        vertices, faces = vertices[corners], np.arange(len(corners), dtype="u4").reshape(-1, 3)
        a, b, c = vertices["position"][faces.T]
        own = trimesh.util.unitize(np.cross(b - a, c - a)).repeat(3, axis=0)
        normals = np.where(flat[corners, None], own, normals[corners])
    visual = trimesh.visual.TextureVisuals(uv=_uvs(vertices, material), material=pbr)
    if (vertices["colour"] != 255).any():
        visual.vertex_attributes["color"] = np.array(vertices["colour"])
    return trimesh.Trimesh(
        vertices["position"],
        faces,
        vertex_normals=None if flat.all() else normals,
        visual=visual,
        metadata={gltf.DETAILS: gltf.details_of(material)},
        process=False,
    )


def _uvs(vertices: NDArray[np.void], material: Material) -> NDArray[Any] | None:
    """Returns the main map's UVs after its transform. In trimesh, V runs upward."""
    if (use := main_map(material)) is None:
        return None
    matrix = np.reshape(use.transform, (2, 3))
    uvs: NDArray[Any] = vertices["uv2" if use.uv_set else "uv"] @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([uvs[:, 0], 1.0 - uvs[:, 1]])


def _points_or_lines(mesh: Mesh, material: Material) -> Geometry:
    """Neither has a material in trimesh, so its colour goes into theirs."""
    indices = mesh.indices[: mesh.levels[0].length]
    colours = tinted(mesh.vertices["colour"][indices], material.colour)
    if mesh.primitive == "points":
        return trimesh.PointCloud(mesh.positions[indices], colours)
    ends = indices.reshape(-1, 2)
    lines = [Line(pair, color=colour) for pair, colour in zip(ends, colours[::2], strict=True)]
    return trimesh.path.Path3D(lines, np.array(mesh.positions, float), process=False)
