"""Chooses and builds an entity's collider. Rapier cannot scale one, so scale is baked in."""

from itertools import product

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.maths import vec3
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.triggers import Animate, Area, SetVisibility, Trigger
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph.scene import Scene

Floats = NDArray[np.float64]
SCENERY = Body(restitution=0.0, friction=0.8)
"""The body of an entity that has none of its own."""
_THINNEST = 0.002
_ROOM_SIZE = 1.5
"""A box at least this large each way may be a room, so it collides hollow."""
_LOWEST_DOORWAY = 0.9
_HULL_POINTS = 2000
_FLATNESS = 1e-3
_DIAGONALS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
_TRIMESH_FLAGS = (
    rapier.TriMeshFlags.MERGE_DUPLICATE_VERTICES | rapier.TriMeshFlags.DELETE_DEGENERATE_TRIANGLES
)


def is_solid(scene: Scene, slot: int) -> bool:
    body: Body | None = scene.values["body"][slot]
    if not (scene.shown[slot] or (body and body.while_hidden and scene.placed[slot])):
        return False
    if body and body.collider != "drawn" and body.collider != "hull":
        return body.collider != "none"
    return scene.renderables.of(slot).solid and (body is not None or not _is_doorway(scene, slot))


def _is_doorway(scene: Scene, slot: int) -> bool:
    """Whether it is meant to be walked into: it holds a trigger area, or has one across it."""
    triggers: tuple[Trigger, ...] = scene.values["triggers"][slot] or ()
    for area in (trigger.on for trigger in triggers if isinstance(trigger.on, Area)):
        reach = np.array(area.half_extents or (area.radius,) * 3)
        x, y, z = reach <= np.abs(scene.size[slot]) / 2 + 1e-4
        tall = 2 * reach[1] * abs(scene.world[slot, 1, 1]) >= _LOWEST_DOORWAY
        opens = any(isinstance(trigger.action, Animate | SetVisibility) for trigger in triggers)
        if tall and y and ((x and z) if opens else (x or z)):
            return True
    return False


def whole_kind(scene: Scene, slot: int, body: Body, stretch: Floats) -> str | None:
    """Returns `box`, `sphere` or `hull`, or None if it collides as its own triangles."""
    if body.collider != "drawn":
        return body.collider
    geometry, moves = scene.values["geometry"][slot], body.kind == "dynamic"
    if isinstance(geometry, Shape) and geometry.kind in ("box", "sphere"):
        sides = np.abs(stretch.diagonal() * scene.size[slot])
        square = max(abs(stretch[0, 1]), abs(stretch[0, 2]), abs(stretch[1, 2])) < 1e-4
        regular = geometry.kind == "box" or np.ptp(sides) < 1e-3 * sides.max()
        if square and regular and (moves or sides.min() < _ROOM_SIZE):
            return geometry.kind
    return "hull" if moves else None


def whole(
    scene: Scene, slot: int, body: Body, stretch: Floats, kind: str
) -> rapier.ColliderBuilder:
    renderable = scene.renderables.of(slot)
    if kind == "hull" and renderable.chunks:
        return hull(_hull_points(scene, slot, stretch))
    size, middle = scene.size[slot], scene.offset[slot]
    if body.extent is not None:
        size = np.array(body.extent)
    elif renderable.stretch is None and renderable.model.meshes:
        low, high = renderable.model.bounds
        size, middle = high - low, middle + (low + high) / 2
    half = np.maximum(np.linalg.norm(stretch, axis=0) * np.abs(size) / 2, _THINNEST).tolist()
    shape = rapier.Collider.ball(max(half)) if kind == "sphere" else rapier.Collider.cuboid(*half)
    return shape.translation(vec3(stretch @ middle))


def triangles(
    scene: Scene, slot: int, number: int, stretch: Floats
) -> rapier.ColliderBuilder | None:
    chunk = scene.renderables.of(slot).chunks[number]
    points = _stretched(scene, slot, chunk.positions, stretch)
    try:
        return rapier.Collider.trimesh(points, np.array(chunk.faces, np.uint32), _TRIMESH_FLAGS)
    except rapier.RapierError:  # no triangle has any area
        return None


def hull(points: NDArray[np.float32]) -> rapier.ColliderBuilder:
    """Returns the points' convex hull, or their box if they are too flat to have one."""
    if _has_volume(points):
        try:
            return rapier.Collider.convex_hull(np.ascontiguousarray(points, np.float32))
        except rapier.RapierError:
            pass
    low, high = points.min(axis=0), points.max(axis=0)
    half = np.maximum((high - low) / 2, _THINNEST).tolist()
    return rapier.Collider.cuboid(*half).translation(vec3((low + high) / 2))


def supports(scene: Scene, slot: int, stretch: Floats) -> list[rapier.ColliderBuilder]:
    """Returns a pyramid within the entity's hull for each flat side that has many corners.

    Rapier touches a face at only four neighbouring corners, so a round base would rock for ever.
    A pyramid's base is four corners that are far apart.
    """
    if not scene.renderables.of(slot).chunks:
        return []
    points, found = _hull_points(scene, slot, stretch), []
    low, high = points.min(axis=0), points.max(axis=0)
    within = (points - low) / np.maximum(high - low, _THINNEST)
    for axis, end in product(range(3), (0, 1)):
        side = np.flatnonzero(np.abs(within[:, axis] - end) < _FLATNESS)
        if len(set(map(tuple, points[side].tolist()))) > len(_DIAGONALS):
            across = np.delete(within[side], axis, axis=1)
            base = points[side[(across @ _DIAGONALS.T).argmax(axis=0)]]
            pyramid = np.vstack([base, points.mean(axis=0)])
            found += [hull(pyramid)] if _has_volume(pyramid) else []
    return found


def _has_volume(points: NDArray[np.float32]) -> bool:
    spread = points - points.mean(axis=0)
    return bool(len(points) > 3 and np.linalg.eigvalsh(spread.T @ spread)[0] > len(points) * 1e-7)


def _hull_points(scene: Scene, slot: int, stretch: Floats) -> NDArray[np.float32]:
    chunks = scene.renderables.of(slot).chunks
    step = 1 + sum(len(chunk.positions) for chunk in chunks) // _HULL_POINTS
    points = np.concatenate([chunk.positions[::step] for chunk in chunks])
    return _stretched(scene, slot, points, stretch)


def _stretched(
    scene: Scene, slot: int, points: NDArray[np.float32], stretch: Floats
) -> NDArray[np.float32]:
    scale, shift = scene.fit[slot]
    return np.ascontiguousarray(points @ (stretch * scale).T + stretch @ shift, np.float32)
