"""The skins and blend shapes that deform an FBX geometry's control points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.clips import JointRows
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx.nodes import Nodes, geometric
from worldbridge.cache.formats.fbx.objects import PERCENT, Object
from worldbridge.cache.formats.skins import strongest_joints

_NOTICEABLE_WEIGHT = 0.05


@dataclass(frozen=True)
class Skin:
    joints: JointRows
    weights: NDArray[np.void]
    """Of `SKIN_WEIGHTS`, one for each control point."""


def read_skin(
    geometry: Object, node: Object, count: int, nodes: Nodes, context: LoadContext
) -> Skin | None:
    """Returns the skin of a geometry with `count` control points, if it has one.

    The last joint is the mesh's own node, which carries the points that no bone does.
    """
    skins = geometry.deformers("Skin")
    bones: list[int] = []
    matrices, influences = [], []
    for cluster in skins[0].deformers("Cluster") if skins else ():
        record = cluster.record
        bone = next((nodes.numbers[b] for b in cluster.all("Model") if b in nodes.numbers), None)
        points, weights = record.value("Indexes", ()), record.value("Weights", ())
        to_bone = record.value("Transform", ())
        if not len(points):
            continue
        if bone is None or len(to_bone) != 16 or len(points) != len(weights):
            context.warn("a joint with no bone, bind pose or weights was left out of its skin")
            continue
        influences.append(np.column_stack([points, np.full(len(points), len(bones)), weights]))
        bones.append(bone)
        matrices.append(np.reshape(to_bone, (4, 4)).T)
    if not bones:
        return None
    joints = JointRows([*bones, nodes.numbers[node]], [*matrices, np.eye(4)] @ geometric(node))
    return Skin(joints, _by_point(np.vstack(influences), count, len(bones), context))


def _by_point(
    influences: NDArray[np.float64], count: int, own_node: int, context: LoadContext
) -> NDArray[np.void]:
    """Gathers rows of point, joint and weight into the four strongest for each point."""
    rows = influences[(influences[:, 0] >= 0) & (influences[:, 0] < count) & (influences[:, 2] > 0)]
    rows = rows[np.lexsort((-rows[:, 2], rows[:, 0]))]
    points = rows[:, 0].astype(np.intp)
    ranks = np.arange(len(points)) - np.searchsorted(points, points)
    kept = ranks < 4
    joints, weights = np.full((count, 4), own_node), np.zeros((count, 4))
    joints[points[kept], ranks[kept]], weights[points[kept], ranks[kept]] = rows[kept, 1:].T
    totals = np.bincount(points, rows[:, 2], count)
    if (totals - weights.sum(axis=1) > _NOTICEABLE_WEIGHT * totals).any():
        context.warn("joints past a vertex's strongest four were left out")
    return strongest_joints(joints, weights, own_node + 1)


def resting_percent(channel: Object) -> float:
    return channel.number(PERCENT, channel.record.value(PERCENT, 0))


def shape_channels(geometry: Object) -> list[Object]:
    """Returns a geometry's blend shape channels. Each has one shape, or several in sequence."""
    return [
        channel
        for blend in geometry.deformers("BlendShape")
        for channel in blend.deformers("BlendShapeChannel")
        if channel.all("Geometry")
    ]


def shape_weights(channel: Object, percents: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """Returns a row of weights, one for each shape, for each percentage, or else for rest."""
    percents = np.array([resting_percent(channel)]) if percents is None else percents
    count = len(channel.all("Geometry"))
    full = np.asarray(channel.record.value("FullWeights", ()), np.float64)
    if len(full) != count or not full.all():
        full = np.arange(1, count + 1) * 100 / count
    # The mesh itself stands at 0 percent. Beyond the outermost shapes, the blend carries on.
    stops = np.append(full, 0)
    order = np.argsort(stops, kind="stable")
    at = np.clip(np.searchsorted(stops[order], percents) - 1, 0, count - 1)
    below, above = order[at], order[at + 1]
    t = (percents - stops[below]) / np.maximum(stops[above] - stops[below], 1e-9)
    weights, rows = np.zeros((len(percents), count + 1)), np.arange(len(percents))
    weights[rows, below], weights[rows, above] = 1 - t, t
    return weights[:, :count]


def shape_offsets(channel: Object, shape: Object, count: int) -> NDArray[np.float32]:
    """Returns how a shape moves each of `count` control points and its normal: (count, 6)."""
    points = np.asarray(shape.record.value("Indexes", ()), np.int64)
    known = (points >= 0) & (points < count)
    # Blender keeps a weight for each point where others keep one for each shape.
    full = np.asarray(channel.record.value("FullWeights", ()))
    masked = len(full) == len(points) != len(channel.all("Geometry"))
    strength = full[:, None] / 100 if masked else 1
    offsets = np.zeros((count, 6), np.float32)
    for name, columns in (("Vertices", slice(0, 3)), ("Normals", slice(3, 6))):
        values = np.asarray(shape.record.value(name, ()))
        if values.size == 3 * len(points):
            offsets[points[known], columns] = (values.reshape(-1, 3) * strength)[known]
    return np.nan_to_num(offsets, copy=False, posinf=0, neginf=0)
