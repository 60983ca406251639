"""Builds a model from an FBX scene, applying its units, its axes and each node's pivots."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx import tree
from worldbridge.cache.formats.fbx.geometry import meshes_of
from worldbridge.cache.formats.fbx.materials import Materials
from worldbridge.cache.formats.fbx.objects import Object, connect
from worldbridge.cache.types.model import Model

Matrix = NDArray[np.float64]
_ROTATION_ORDERS = ("012", "021", "120", "102", "201", "210", "012")


def load(data: bytes, url: str, context: LoadContext) -> Model:
    root = tree.parse(data, context.limits)
    objects = connect(root)
    builder = ModelBuilder(context)
    creator = str(root.child("FBXHeaderExtension").value("Creator", ""))
    materials = Materials(objects, url, creator, builder)
    meshes: dict[Object, dict[int, int | None]] = {}
    names: list[str] = []
    parents: list[int] = []
    seen: set[Object] = set()
    queue = [(node, -1, _to_metres_y_up(objects[0]), 1) for node in objects[0].all("Model")]
    for node, parent, above, depth in queue:
        if node in seen:
            raise AssetError(f"the node '{node.name}' has two parents")
        context.limits.check("depth", depth, "its nodes nest {} deep")
        seen.add(node)
        number, world = len(names), above @ _local(node)
        names.append(node.name)
        parents.append(parent)
        queue.extend((child, number, world, depth + 1) for child in node.all("Model"))
        for geometry in node.all("Geometry"):
            if geometry not in meshes:
                pieces = meshes_of(geometry.record, builder.context.limits)
                meshes[geometry] = {slot: builder.add_mesh(m) for slot, m in pieces.items()}
            slots = _material_slots(node, geometry, objects)
            for slot, mesh in meshes[geometry].items():
                if mesh is not None:
                    builder.expect(len(builder.meshes[mesh].faces))
                    material = materials.get(slots[slot] if 0 <= slot < len(slots) else None)
                    builder.place(mesh, material, world @ _geometric(node), number)
    return builder.finish(names, parents)


def _material_slots(
    node: Object, geometry: Object, objects: dict[int, Object]
) -> list[Object | None]:
    listed = geometry.record.child("DracoMesh").child("MaterialList").values
    return [objects.get(int(number)) for number in listed] or [*node.all("Material")]


def _to_metres_y_up(settings: Object) -> Matrix:
    matrix = np.diag([0.0, 0.0, 0.0, 1.0])
    for row, name in enumerate(("CoordAxis", "UpAxis", "FrontAxis")):
        matrix[row, int(settings.number(name, row)) % 3] = settings.number(f"{name}Sign", 1)
    if not np.linalg.det(matrix):
        matrix = np.eye(4)
    return _scaling([settings.number("UnitScaleFactor", 1) / 100] * 3) @ matrix


def _local(node: Object) -> Matrix:
    rotation_pivot, scaling_pivot = (
        np.array(node.vector(f"{k}Pivot")) for k in ("Rotation", "Scaling")
    )
    order = _ROTATION_ORDERS[int(node.number("RotationOrder", 0)) % len(_ROTATION_ORDERS)]
    return (
        _translation(
            rotation_pivot + node.vector("Lcl Translation") + node.vector("RotationOffset")
        )
        @ _rotation(node.vector("PreRotation"))
        @ _rotation(node.vector("Lcl Rotation"), order)
        @ _rotation(node.vector("PostRotation")).T
        @ _translation(scaling_pivot - rotation_pivot + node.vector("ScalingOffset"))
        @ _scaling(node.vector("Lcl Scaling", 1))
        @ _translation(-scaling_pivot)
    )


def _geometric(node: Object) -> Matrix:
    """Returns the transform that applies to a node's own mesh, but not to its children."""
    moved = _translation(node.vector("GeometricTranslation"))
    return (
        moved
        @ _rotation(node.vector("GeometricRotation"))
        @ _scaling(node.vector("GeometricScaling", 1))
    )


def _translation(offset: ArrayLike) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def _scaling(factors: list[float]) -> Matrix:
    return np.diag([*factors, 1.0])


def _rotation(degrees: list[float], order: str = "012") -> Matrix:
    matrix = np.eye(4)
    for axis in map(int, order):
        angle, a, b = np.radians(degrees[axis]), (axis + 1) % 3, (axis + 2) % 3
        step = np.eye(4)
        step[a, a] = step[b, b] = np.cos(angle)
        step[b, a], step[a, b] = np.sin(angle), -np.sin(angle)
        matrix = step @ matrix
    return matrix
