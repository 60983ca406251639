"""PLY and STL, through trimesh."""

import io
import re
import struct
from typing import Any

import numpy as np
import trimesh

from worldbridge.cache.formats.assembly import Assembly
from worldbridge.cache.formats.exported import texture_beside
from worldbridge.cache.formats.polygons import welded
from worldbridge.cache.formats.reading import Reading
from worldbridge.cache.material import Material, TextureUse
from worldbridge.cache.mesh import make_mesh
from worldbridge.cache.model import Model
from worldbridge.cache.sniff import as_text, is_binary_stl

_GREY = (0.6, 0.6, 0.6, 1.0)


def load(data: bytes, url: str, reading: Reading) -> Model:
    assembly = Assembly(reading)
    texture = None
    if is_binary_stl(data):
        count = struct.unpack_from("<I", data, 80)[0]
        assembly.expect(count)
        found = trimesh.exchange.stl.load_stl_binary(io.BytesIO(data[: 84 + 50 * count]))
    elif data[:3].lower() == b"ply":
        header = data[: data.find(b"end_header")].decode("latin-1")
        counts = dict(re.findall(r"element (vertex|face) +(\d+)", header))
        assembly.expect(max(int(counts.get("face", 0)), int(counts.get("vertex", 0)) // 3))
        found = trimesh.exchange.ply.load_ply(io.BytesIO(data), skip_materials=True)
        if named := re.search(r"comment TextureFile +(.+)", header, re.IGNORECASE):
            texture = TextureUse(texture_beside(url, named[1].strip(), colour=True))
    else:
        text = as_text(data)
        assembly.expect(text.count("endfacet"))
        found = trimesh.exchange.stl.load_stl_ascii(io.BytesIO(text.encode()))
    for solid in found["geometry"].values() if "geometry" in found else [found]:
        _add(assembly, solid, texture)
    return assembly.finish()


def _add(assembly: Assembly, solid: dict[str, Any], texture: TextureUse | None) -> None:
    points, faces = np.asarray(solid["vertices"]), solid.get("faces")
    colours, normals = solid.get("vertex_colors"), solid.get("vertex_normals")
    uvs = getattr(solid.get("visual"), "uv", None)
    cloud = faces is None or not len(faces)
    corners = np.arange(len(points)) if cloud else trimesh.geometry.triangulate_quads(faces).ravel()
    colours = None if colours is None else trimesh.visual.color.to_rgba(colours)[corners]
    face_colours = solid.get("face_colors")
    if colours is None and face_colours is not None and 3 * len(face_colours) == len(corners):
        colours = np.repeat(trimesh.visual.color.to_rgba(face_colours), 3, axis=0)
    mesh = make_mesh(
        points[corners],
        np.arange(len(corners)),
        normals=normals[corners] if normals is not None and len(normals) == len(points) else None,
        uvs=None if uvs is None else uvs[corners] * (1, -1) + (0, 1),
        colours=colours,
        primitive="points" if cloud else "triangles",
    )
    plain = colours is None and texture is None
    material = Material(
        colour=_GREY if plain else (1.0, 1.0, 1.0, 1.0),
        roughness=0.7,
        double_sided=True,
        colour_map=texture,
    )
    if (number := assembly.add_mesh(welded(mesh))) is not None:
        assembly.place(number, material, np.eye(4))
