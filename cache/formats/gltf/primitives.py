"""Reads one glTF primitive as a mesh in its rest pose."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.draco import decode
from worldbridge.cache.formats.gltf.document import Document, Json, extension, normalised
from worldbridge.cache.formats.skins import bind, strongest_joints
from worldbridge.cache.formats.uv_sets import UvSets
from worldbridge.cache.types.mesh import Mesh, Primitive, make_mesh
from worldbridge.cache.types.texture import srgb_bytes

_POINTS, _LINES, _LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_DRACO = "KHR_draco_mesh_compression"
_DRAWN = re.compile(r"NORMAL|COLOR_0|(TEXCOORD|JOINTS|WEIGHTS)_[0-7]")
_MORPH_ROWS_FOR_EACH_VALUE = 16
"""Morph targets may be this sparse: each of a face's hundreds moves only a few vertices."""
Attributes = dict[str, NDArray[Any]]


def declared_triangles(document: Document, primitive: Json) -> int:
    """Counts triangles without reading any data. Three points or line ends count as one."""
    vertices = int(document.get("accessors", primitive["attributes"]["POSITION"])["count"])
    document.context.limits.check("triangles", vertices // 3, "the model has {} triangles")
    count = vertices
    if "indices" in primitive:
        count = int(document.get("accessors", primitive["indices"])["count"])
    return max(count - 2, 0) if primitive.get("mode") in (_STRIP, _FAN) else count // 3


def is_blank(document: Document, primitive: Json) -> bool:
    """Whether its positions or indices are declared but not stored. Draco stores its own."""
    sources = primitive["attributes"]["POSITION"], primitive.get("indices")
    return not extension(primitive, _DRACO) and any(
        document.is_blank(index) for index in sources if index is not None
    )


def read_mesh(
    document: Document,
    primitive: Json,
    weights: list[float],
    joints: NDArray[np.float64] | None,
    *,
    animated_weights: bool,
    moving_joints: bool,
    mouth: dict[int, float],
) -> tuple[Mesh, UvSets]:
    """Returns the mesh, which holds only the first UV set so far, and all the UV sets.

    `joints` are the skin's matrices at rest. The targets in `mouth` become one, by those weights.
    """
    attributes, order = _read(document, primitive)
    targets = primitive.get("targets") or []
    morphs = None
    if targets and animated_weights:
        morphs = _morphs(document, targets, len(attributes["POSITION"]))
    elif used := {n: weight for n, weight in mouth.items() if n in range(len(targets))}:
        shapes = _morphs(document, [targets[n] for n in used], len(attributes["POSITION"]))
        morphs = np.tensordot(np.array([list(used.values())], np.float32), shapes, 1)
    _morph_to_rest(document, attributes, targets, weights)
    points = attributes["POSITION"].astype(np.float32, copy=False)
    normals = attributes.get("NORMAL")
    skin = None
    if joints is not None and "JOINTS_0" in attributes and "WEIGHTS_0" in attributes:
        skin = _skin(attributes, len(joints))
        points, normals = bind(skin, points, normals, joints)
    kind, indices = _assembled(primitive.get("mode", _TRIANGLES), order)
    uvs = attributes.get("TEXCOORD_0")
    mesh = make_mesh(points, indices, normals=normals, uvs=uvs, primitive=kind)
    if (colours := attributes.get("COLOR_0")) is not None:
        scale = np.iinfo(colours.dtype).max if colours.dtype.kind in "iu" else 1
        mesh.vertices["colour"][:, : colours.shape[1]] = srgb_bytes(colours / scale)
    uv_sets = {int(n[9:]): v for n, v in attributes.items() if re.fullmatch(r"TEXCOORD_\d+", n)}
    return replace(mesh, skin=skin if moving_joints else None, morphs=morphs), uv_sets


def _read(document: Document, primitive: Json) -> tuple[Attributes, NDArray[Any]]:
    listed = primitive["attributes"]
    attributes: Attributes = {}
    order = None
    if draco := extension(primitive, _DRACO):
        decoded = decode(bytes(document.view(draco["bufferView"])), document.context.limits)
        for name, number in draco["attributes"].items():
            values = decoded.get_attribute_by_unique_id(number)["data"]
            attributes[name] = normalised(values, document.get("accessors", listed[name]))
        if hasattr(decoded, "faces"):
            order = np.asarray(decoded.faces).ravel()
    elif "indices" in primitive:
        order = document.array(primitive["indices"])[:, 0]
    if "POSITION" not in attributes:
        attributes["POSITION"] = document.array(listed["POSITION"])
    count = len(attributes["POSITION"])
    for name, index in listed.items():
        if name not in attributes and _DRAWN.fullmatch(name):
            attributes[name] = document.vertex_array(index, name, count)
    for name, values in attributes.items():
        if len(values) != count:
            raise AssetError(f"{name} has {len(values)} values for {count} vertices")
    return attributes, np.arange(count) if order is None else order


def _assembled(mode: int, order: NDArray[Any]) -> tuple[Primitive, NDArray[Any]]:
    if mode == _POINTS:
        return "points", order
    if mode == _LINES:
        return "lines", order[: len(order) // 2 * 2]
    if mode in (_LOOP, _LINE_STRIP):
        pairs = np.stack([order, np.roll(order, -1)], axis=1)
        return "lines", pairs if mode == _LOOP else pairs[:-1]
    if mode == _TRIANGLES:
        return "triangles", order[: len(order) // 3 * 3]
    steps = np.arange(max(len(order) - 2, 0))
    if mode == _STRIP:
        corners = [steps, steps + 1 + steps % 2, steps + 2 - steps % 2]
    elif mode == _FAN:
        corners = [steps + 1, steps + 2, steps * 0]
    else:
        raise AssetError(f"{mode} is not a primitive mode")
    return "triangles", order[np.stack(corners, axis=1)]


def _morph_to_rest(
    document: Document, attributes: Attributes, targets: list[Json], weights: list[float]
) -> None:
    for target, weight in zip(targets, weights, strict=False):
        for name in target.keys() & attributes.keys() if weight else ():
            values = attributes[name] = attributes[name].astype(np.float32)
            change = document.vertex_array(target[name], name, len(values))[:, : values.shape[1]]
            values[:, : change.shape[1]] += weight * np.nan_to_num(change, posinf=0, neginf=0)


def _morphs(document: Document, targets: list[Json], count: int) -> NDArray[np.float32]:
    document.context.limits.check(
        "download_bytes", len(targets) * count * 24, "morphs take {} bytes"
    )
    document.expect_unstored(len(targets) * count // _MORPH_ROWS_FOR_EACH_VALUE)
    morphs = np.zeros((len(targets), count, 6), np.float32)
    for morph, target in zip(morphs, targets, strict=True):
        for name, columns in (("POSITION", slice(0, 3)), ("NORMAL", slice(3, 6))):
            if name in target:
                morph[:, columns] = document.vertex_array(target[name], name, count)
    return np.nan_to_num(morphs, copy=False, posinf=0, neginf=0)


def _skin(attributes: Attributes, joint_count: int) -> NDArray[np.void]:
    sets = [n for n in range(8) if f"JOINTS_{n}" in attributes and f"WEIGHTS_{n}" in attributes]
    joints = np.hstack([attributes[f"JOINTS_{n}"] for n in sets])
    weights = np.hstack([attributes[f"WEIGHTS_{n}"] for n in sets])
    return strongest_joints(joints, weights, joint_count)
