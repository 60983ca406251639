"""Loads Collada. trimesh reads each mesh, and this puts the meshes in their nodes.

Given the whole file, trimesh drops the nodes, copies each instance, and skips skinned meshes.
"""

import io
import re
from typing import Any

import collada
import numpy as np
import trimesh
from collada.scene import ControllerNode, GeometryNode, Node
from numpy.typing import NDArray
from trimesh.exchange.dae import _parse_node
from trimesh.util import unique_name

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.origin import FAR, recentred
from worldbridge.cache.formats.polygons import triangulate, triangulate_with_holes
from worldbridge.cache.formats.trimesh_formats.collada_materials import materials_of
from worldbridge.cache.formats.trimesh_formats.reading import reported
from worldbridge.cache.formats.trimesh_formats.xml_checks import check_xml
from worldbridge.cache.types.matrices import to_our_space
from worldbridge.cache.types.model import Model


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_xml(data, context.limits)
    if b"PK\x05\x06" in data:  # pycollada would unpack a zip at the end, with no limit
        raise AssetError("the Collada file is damaged: it holds binary data")
    with reported("Collada", context):
        document = _Document(io.BytesIO(_with_decimal_points(data)), ignore=[collada.DaeError])
        for error in document.errors:
            context.warn(f"part of it was left out: {error.msg[:200]}")
        if document.animations:
            context.warn("its animation is not played")
        walk = _Walk(materials_of(document, url, context), context)
        shown = document.scene or next(iter(document.scenes), None)
        for node in shown.nodes if shown else ():
            walk.add(node, walk.scene.graph.base_frame, 1)
    asset = document.assetInfo
    space = to_our_space(asset.unitmeter or 1.0, (asset.upaxis or "y")[0].lower())
    return model_of_trimesh(walk.scene, context, space)


def _with_decimal_points(data: bytes) -> bytes:
    """Mends the decimal commas that exporters write in some locales."""
    if not re.search(rb",\d", data):
        return data
    return re.sub(rb'[>"][-+\d\s,eE]++["<]', lambda found: found[0].replace(b",", b"."), data)


class _Document(collada.Collada):  # type: ignore[misc]
    def _loadAssetInfo(self) -> None:
        """Trims names before anything is read, since pycollada compares them as written."""
        for node in self.xmlnode.iter("{*}up_axis", "{*}init_from", "{*}source"):
            node.text = node.text and node.text.strip()
        for node in self.xmlnode.iterfind("{*}asset/{*}up_axis"):
            node.text = (node.text or "Y_UP").upper()
            if node.text not in ("X_UP", "Y_UP", "Z_UP"):
                self.errors.append(collada.DaeError(f"the up axis {node.text}"))
        super()._loadAssetInfo()

    def _loadNodes(self) -> None:
        """Unbinds unreadable materials first, or pycollada would drop the meshes that use them."""
        for binding in list(self.xmlnode.iter("{*}instance_material")):
            if (target := binding.get("target", "")).removeprefix("#") not in self.materials:
                self.errors.append(collada.DaeError(f"the material {target}"))
                binding.getparent().remove(binding)
        super()._loadNodes()


class _Walk:
    """Builds a trimesh Scene from a document's nodes."""

    def __init__(self, materials: dict[str, Any], context: LoadContext) -> None:
        self.scene = trimesh.Scene(base_frame="")
        self._materials, self._context = materials, context
        self._shapes: dict[tuple[Any, ...], list[str]] = {}
        self._names = {""}
        self._counts: dict[str, int] = {}

    def add(self, node: Any, parent: str, depth: int) -> None:
        self._context.limits.check("depth", depth, "its nodes are at least {} deep")
        if isinstance(node, Node):
            name = node.xmlnode.get("name") or node.id or "node"
            name = self._add_node(name, parent, matrix=node.matrix)
            for child in node.children:
                self.add(child, name, depth + 1)
        elif isinstance(node, GeometryNode):
            self._add_shapes(node.geometry, node.materials, parent, np.eye(4))
        elif isinstance(node, ControllerNode):
            skin = node.controller
            geometry = getattr(skin, "geometry", None) or skin.source_geometry
            matrix = getattr(skin, "bind_shape_matrix", np.eye(4))
            self._add_shapes(geometry, node.materials, parent, matrix)

    def _add_node(self, wanted: str, parent: str, **fields: Any) -> str:
        name: str = unique_name(wanted, self._names, self._counts)
        self._names.add(name)
        self._context.limits.check("entities", len(self._names) - 1, "it has at least {} nodes")
        self.scene.graph.update(name, parent, **fields)
        return name

    def _add_shapes(self, geometry: Any, bindings: list[Any], parent: str, matrix: Any) -> None:
        key = (geometry.id, *((binding.symbol, binding.target.id) for binding in bindings))
        if key not in self._shapes:
            shapes = _shapes(geometry, bindings, self._materials, self._context)
            self._shapes[key] = [f"{len(self._shapes)}.{n}" for n in range(len(shapes))]
            self.scene.geometry.update(zip(self._shapes[key], shapes, strict=True))
        for shape in self._shapes[key]:
            self._add_node(geometry.name or geometry.id, parent, matrix=matrix, geometry=shape)


def _shapes(
    geometry: Any, bindings: list[Any], materials: dict[str, Any], context: LoadContext
) -> list[Any]:
    """Returns a Trimesh or a Path3D for each of a geometry's primitives."""
    shapes = []
    primitives = [
        primitive
        for primitive in geometry.primitives
        if primitive.vertex is not None or primitive.xmlnode.find("{*}ph") is not None
    ]
    for primitive in primitives:
        context.limits.check("triangles", len(primitive), "the model has {} triangles")
        if isinstance(primitive, collada.lineset.LineSet):
            lines = [trimesh.path.entities.Line(ends) for ends in primitive.vertex_index]
            shapes.append(trimesh.path.Path3D(lines, primitive.vertex, process=False))
    surfaces = [_triangles(p) for p in primitives if not isinstance(p, collada.lineset.LineSet)]
    geometry = collada.geometry.Geometry(geometry.collada, "", "", {}, surfaces, geometry.xmlnode)
    meshes: dict[str, dict[str, Any]] = {}
    _parse_node(GeometryNode(geometry, bindings), np.eye(4), materials, meshes, {}, [], None, {})
    for fields in meshes.values():
        if fields["visual"] is not None and fields["vertex_colors"] is not None:
            fields["visual"].vertex_attributes["color"] = fields.pop("vertex_colors")
        shapes.append(trimesh.Trimesh(**fields, process=False))
    return shapes


def _triangles(primitive: Any) -> Any:
    """Returns a primitive as triangles. pycollada's own fans would spoil a concave face."""
    positions = primitive.sources["VERTEX"][0][4]
    if positions.data.dtype == np.float32 and (
        np.abs(positions.data).max(initial=0) > FAR or recentred(positions.data)[1][:3, 3].any()
    ):
        written = positions.xmlnode.find("{*}float_array").text
        positions.data = np.array(written.split(), np.float64).reshape(-1, 3)
    index = primitive.index
    if isinstance(primitive, collada.polylist.Polylist):
        sizes = np.asarray(primitive.vcounts, np.int64)
        column = primitive.sources["VERTEX"][0][0]
        index = index[triangulate(positions.data[index[:, column]], sizes)[0]]
        holed = [_with_holes(node, primitive) for node in primitive.xmlnode.iterfind("{*}ph")]
        index = np.concatenate([index, *holed])
    return collada.triangleset.TriangleSet(
        primitive.sources, primitive.material, index.ravel(), primitive.xmlnode
    )


def _with_holes(polygon: Any, primitive: Any) -> NDArray[np.int32]:
    """Returns the triangles of a polygon with holes, which pycollada skips, as rows of indices."""
    column, *_, positions = primitive.sources["VERTEX"][0][:5]
    rings = [
        np.array((ring.text or "").split(), np.int32).reshape(-1, primitive.nindices)
        for ring in (polygon.find("{*}p"), *polygon.iterfind("{*}h"))
    ]
    index = np.concatenate(rings)
    sizes = [len(ring) for ring in rings if len(ring)]
    return index[triangulate_with_holes(positions.data[index[:, column]], sizes)]
