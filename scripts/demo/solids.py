"""Faceted solids with a colour to each face, and the GLB files that hold them."""

import json
import struct
from dataclasses import dataclass

import numpy as np

from worldbridge.base.maths import from_euler_degrees
from worldbridge.cache.types.matrices import composed, transformed
from worldbridge.cache.types.texture import LINEAR_OF_BYTE


@dataclass(frozen=True)
class Solid:
    corners: np.ndarray
    """(faces, 3, 3), counter-clockwise from outside."""
    colours: np.ndarray
    """(faces, 3), sRGB from 0 to 1."""

    def __add__(self, other):
        return joined([self, other])

    def __getitem__(self, faces):
        return Solid(self.corners[faces], self.colours[faces])

    @property
    def centres(self):
        return self.corners.mean(axis=1)

    @property
    def normals(self):
        a, b, c = self.corners.transpose(1, 0, 2)
        facing = np.cross(b - a, c - a)
        return facing / np.linalg.norm(facing, axis=1, keepdims=True)

    def placed(self, position=(0, 0, 0), degrees=(0, 0, 0), scale=(1, 1, 1)):
        matrix = composed(position, from_euler_degrees(degrees), scale)
        return Solid(transformed(self.corners, matrix), self.colours)

    def painted(self, faces, colour):
        return Solid(self.corners, np.where(faces[:, None], colour, self.colours))

    def mottled(self, random, amount):
        shades = 1 + random.uniform(-amount, amount, (len(self.colours), 1))
        return Solid(self.corners, self.colours * shades)


def joined(solids):
    solids = list(solids)
    return Solid(np.vstack([s.corners for s in solids]), np.vstack([s.colours for s in solids]))


def sheet(grid, colour):
    """The surface through a grid of points. Faces with no area are left out."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    corners = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    corners = corners[np.linalg.norm(areas, axis=1) > 1e-9]
    return Solid(corners, np.tile(colour, (len(corners), 1)))


def rings(profile, sides):
    """A grid of rings about +Y, from rows of radius and height that run upwards and inwards."""
    radius, height = np.array(profile, float).T[..., None]
    angles = np.arange(sides + 1) % sides * 2 * np.pi / sides
    axes = np.broadcast_arrays(radius * np.cos(angles), height, -radius * np.sin(angles))
    return np.stack(axes, axis=-1)


def lathed(profile, sides, colour):
    return sheet(rings(profile, sides), colour)


def block(size, position, colour, degrees=(0, 0, 0)):
    corner = 0.5**0.5
    cube = lathed([(0, -0.5), (corner, -0.5), (corner, 0.5), (0, 0.5)], 4, colour)
    return cube.placed(degrees=(0, 45, 0)).placed(position, degrees, size)


def glb(solid, roughness=0.9, double_sided=False):
    """It has no normals, so every viewer shades it flat."""
    colours = np.repeat((solid.colours.clip(0, 1) * 255).round(), 3, axis=0)
    rows = np.hstack([solid.corners.reshape(-1, 3).round(4) + 0.0, colours])
    distinct, indices = np.unique(rows, axis=0, return_inverse=True)
    points = distinct[:, :3].astype("<f4")
    linear = np.ones((len(points), 4))
    linear[:, :3] = LINEAR_OF_BYTE[distinct[:, 3:].astype(int)]
    arrays = points, (linear * 65535).round().astype("<u2"), indices.ravel().astype("<u2")
    starts = np.cumsum([0, *(array.nbytes for array in arrays)]).tolist()
    bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
    kinds = (
        {"type": "VEC3", "componentType": 5126, **bounds},
        {"type": "VEC4", "componentType": 5123, "normalized": True},
        {"type": "SCALAR", "componentType": 5123},
    )
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 1}, "indices": 2, "material": 0}
    surface = {"metallicFactor": 0, "roughnessFactor": roughness}
    document = {
        "asset": {"version": "2.0", "generator": "Worldbridge's demo script"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": surface, "doubleSided": double_sided}],
        "accessors": [{"bufferView": i, "count": len(arrays[i]), **kinds[i]} for i in range(3)],
        "bufferViews": [
            {"buffer": 0, "byteOffset": starts[i], "byteLength": arrays[i].nbytes} for i in range(3)
        ],
        "buffers": [{"byteLength": starts[-1]}],
    }
    text, binary = json.dumps(document).encode(), b"".join(array.tobytes() for array in arrays)
    chunks = _chunk(b"JSON", text, b" ") + _chunk(b"BIN\0", binary, b"\0")
    return b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks


def _chunk(kind, data, padding):
    data += padding * (-len(data) % 4)
    return struct.pack("<I", len(data)) + kind + data
