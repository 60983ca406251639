"""Textured models of any size, written by trimesh."""

import numpy as np
import trimesh
from PIL import Image


def terrain_glb(triangles, texture_side, seed=0):
    return terrain(triangles, texture_side, seed).export(file_type="glb", include_normals=True)


def write_scans(folder, triangles):
    """Writes one terrain in the formats that scanners use, and returns the paths by name."""
    textured = terrain(triangles, 16)
    bare = trimesh.Trimesh(textured.vertices, textured.faces, process=False)
    paths = {
        "binary PLY": folder / "scan.ply",
        "binary STL": folder / "scan.stl",
        "OBJ": folder / "scan.obj",
    }
    for path in paths.values():
        bare.export(path)
    textured.export(path := folder / "textured.obj", include_normals=True)
    return paths | {"OBJ with UVs and normals": path}


def terrain(triangles, texture_side, seed=0):
    """Rolling ground, one metre square, with normals, UVs and a JPEG."""
    random = np.random.default_rng(seed)
    side = round((triangles / 2) ** 0.5) + 1
    v, u = (axis.ravel() for axis in np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j])
    a, b = random.uniform(5, 20, 2)
    height = 0.05 * np.sin(a * u) * np.cos(b * v)
    slopes = 0.05 * a * np.cos(a * u) * np.cos(b * v), -0.05 * b * np.sin(a * u) * np.sin(b * v)
    normals = np.stack([-slopes[0], np.ones_like(u), -slopes[1]], axis=1)
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = first + np.array([0, side, 1, 1, side, side + 1])

    blotches = Image.fromarray(random.integers(0, 256, (16, 16, 3), np.uint8))
    image = blotches.resize((texture_side, texture_side), Image.Resampling.BICUBIC)
    image.format = "JPEG"
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image, metallicFactor=0)
    return trimesh.Trimesh(
        np.stack([u, height, v], axis=1),
        faces.reshape(-1, 3),
        vertex_normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        visual=trimesh.visual.TextureVisuals(np.stack([u, v], axis=1), material),
        process=False,
    )
