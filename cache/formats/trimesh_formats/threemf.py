"""Loads 3MF, and adds the colours that trimesh leaves out. Z is up, as the standard says."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.trimesh_formats.reading import read_files, reported
from worldbridge.cache.formats.trimesh_formats.xml_checks import check_xml
from worldbridge.cache.types.matrices import to_our_space
from worldbridge.cache.types.model import Model

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "meter": 1.0}
_METRES |= {"inch": 0.0254, "foot": 0.3048}
_GREY = bytes((203, 203, 203, 255))


def load_files(files: dict[str, bytes], context: LoadContext) -> Model:
    files = {n: data for n, data in files.items() if n.lower().endswith((".model", ".rels"))}
    for data in files.values():
        check_xml(data, context.limits)
    triangles = sum(data.count(b"<triangle ") for data in files.values())
    context.limits.check("triangles", triangles, "the model has {} triangles")
    if any(b"beamlattice " in data for data in files.values()):
        context.warn("its beam lattices are not drawn")
    scene = read_files(files, "3mf", context, process=False)
    unit = scene.metadata["units"].removesuffix("s")
    if unit not in _METRES:
        raise AssetError(f"'{unit[:20]}' is not one of 3MF's units")
    if any(b"pid=" in data for data in files.values()):
        with reported("3MF", context):
            _colour(scene, files, context)
    return model_of_trimesh(scene, context, to_our_space(_METRES[unit], "z"))


def _colour(scene: Any, files: dict[str, bytes], context: LoadContext) -> None:
    """Colours the meshes. trimesh renames them, so they are known by their shape and order."""
    meshes = defaultdict(list)
    for mesh in scene.geometry.values():
        meshes[np.asarray(mesh.vertices).tobytes(), len(mesh.faces)].append(mesh)
    for data in files.values():
        for points, colours in _coloured_objects(etree.fromstring(data), context):
            if waiting := meshes[points.tobytes(), len(colours)]:
                mesh = waiting.pop(0)
                if (colours == colours[:, :1]).all():
                    mesh.visual.face_colors = colours[:, 0]
                else:
                    mesh.unmerge_vertices()
                    mesh.visual.vertex_colors = colours.reshape(-1, 4)


def _coloured_objects(
    root: Any, context: LoadContext
) -> Iterator[tuple[NDArray[np.float64], NDArray[np.uint8]]]:
    """Yields each mesh's vertices, and the colour at each corner of its triangles."""
    palette = {
        (group.get("id"), str(index)): _rgba(entry.get("displaycolor") or entry.get("color"))
        for group in root.iter("{*}basematerials", "{*}colorgroup")
        for index, entry in enumerate(group.iter("{*}base", "{*}color"))
    }
    for owner in root.iter("{*}object"):
        corners = [
            (
                triangle.get("pid", owner.get("pid")),
                triangle.get(corner) or triangle.get("p1") or owner.get("pindex", "0"),
            )
            for triangle in owner.iter("{*}triangle")
            for corner in ("p1", "p2", "p3")
        ]
        if any(group is not None for group, _ in set(corners) - palette.keys()):
            context.warn("its textures and mixed materials are not read")
        points = [[vertex.get(axis) for axis in "xyz"] for vertex in owner.iter("{*}vertex")]
        colours = b"".join(palette.get(corner, _GREY) for corner in corners)
        yield np.array(points, np.float64), np.frombuffer(colours, np.uint8).reshape(-1, 3, 4)


def _rgba(written: str | None) -> bytes:
    return bytes.fromhex(written.lstrip("#")).ljust(4, b"\xff")[:4] if written else _GREY
