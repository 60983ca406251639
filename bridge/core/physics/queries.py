"""Tests rays and boxes against the triangles that the scene draws, in world space.

A query narrows from entities' boxes to their chunks' boxes to triangles, each in a kernel. It needs
no collider, so it works anywhere in the world.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.kernels import kernel
from worldbridge.base.maths import add, vec3
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.model import ColliderChunk
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.renderable import Renderable
from worldbridge.scene_sync.graph.scene import Scene

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Accept = Callable[[int], bool]


class Hit(Struct, frozen=True, gc=False):
    slot: int
    point: Vec3
    normal: Vec3
    """A unit normal, on the side that the ray came from."""
    distance: float
    part: int
    """The part of the model that was hit."""


class Patch(NamedTuple):
    slot: int
    corners: Floats
    """(triangles, 3, 3), counter-clockwise from outside."""


def cast(
    scene: Scene,
    origin: Vec3,
    direction: Vec3,
    reach: float,
    *,
    accept: Accept | None = None,
    among: Flags | None = None,
    panels: bool = False,
) -> Hit | None:
    """Returns the first tangible triangle along a unit direction. With `panels`, text counts.

    `among` says which entities to consider; without it, those that are drawn.
    """
    ray, reach = np.array([origin, direction], np.float64), float(reach)
    considered = scene.shown if among is None else among
    slots, entries = _along(scene.boxes[: scene.count], ray, reach)
    nearest, normal = None, np.empty(3)
    for entry, slot in sorted(zip(entries.tolist(), slots.tolist(), strict=True)):
        if entry > reach:
            break
        if not (considered[slot] and scene.tangible[slot]) or (
            among is None and scene.masked[slot]
        ):
            continue
        renderable = scene.renderables.of(slot)
        if not (renderable.solid or panels) or (accept and not accept(slot)):
            continue
        matrix = matrix_of(scene.world, scene.fit, slot)
        for number in _along(_boxes_in_world(_chunk_bounds(renderable), matrix), ray, reach)[
            0
        ].tolist():
            chunk = renderable.chunks[number]
            distance, face = _first_face(*_arrays(chunk), matrix, ray, reach, normal)
            if face >= 0:
                reach, point = distance, add(origin, direction, distance)
                nearest = Hit(slot, point, vec3(normal.tolist()), distance, int(chunk.parts[face]))
    return nearest


def first_box(
    scene: Scene, slots: Slots, origin: Vec3, direction: Vec3, reach: float
) -> tuple[int, float] | None:
    """Returns the first of the slots whose box a ray enters, and the distance to it."""
    ray = np.array([origin, direction], np.float64)
    met, entries = _along(scene.boxes[slots], ray, float(reach))
    return (int(slots[met[entries.argmin()]]), float(entries.min())) if len(met) else None


def slots_in(scene: Scene, regions: ArrayLike, among: Flags | None = None) -> Slots:
    """Returns the tangible slots whose boxes meet any region (a low and a high corner).

    `among` says which to consider; without it, those that are shown.
    """
    considered = scene.shown if among is None else among
    slots = _within(scene.boxes[: scene.count], _as_regions(regions))
    return slots[considered[slots] & scene.tangible[slots]]


def those_in(scene: Scene, slots: Slots, regions: ArrayLike) -> Slots:
    """Returns those of the slots whose boxes meet any region."""
    return slots[_within(scene.boxes.take(slots, axis=0), _as_regions(regions))]


def chunks_in(scene: Scene, slot: int, regions: ArrayLike) -> list[int]:
    """Returns the numbers of the entity's chunks that may meet any of the regions."""
    bounds, matrix = (
        _chunk_bounds(scene.renderables.of(slot)),
        matrix_of(scene.world, scene.fit, slot),
    )
    numbers: list[int] = _within(_boxes_in_world(bounds, matrix), _as_regions(regions)).tolist()
    return numbers


def triangles_in(
    scene: Scene, low: Vec3, high: Vec3, *, accept: Accept | None = None
) -> list[Patch]:
    """Returns the solid, drawn triangles whose bounds meet the box, in a patch for each entity."""
    regions, patches = _as_regions((low, high)), []
    for slot in slots_in(scene, regions).tolist():
        renderable = scene.renderables.of(slot)
        if scene.masked[slot] or not renderable.solid or (accept and not accept(slot)):
            continue
        matrix = matrix_of(scene.world, scene.fit, slot)
        found = [
            _faces_in(*_arrays(renderable.chunks[number]), matrix, regions[0])
            for number in _within(
                _boxes_in_world(_chunk_bounds(renderable), matrix), regions
            ).tolist()
        ]
        if any(map(len, found)):
            patches.append(Patch(slot, np.concatenate(found)))
    return patches


def is_back(scene: Scene, hit: Hit, way: Vec3) -> bool:
    """Whether a ray that went that way has hit the back of a face."""
    low, high = (add(hit.point, (1.0, 1.0, 1.0), margin) for margin in (-1e-3, 1e-3))
    for _, corners in triangles_in(scene, low, high, accept=hit.slot.__eq__):
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        parallel = abs(normals @ hit.normal) > 0.999 * np.linalg.norm(normals, axis=1)
        return bool(parallel.any() and (normals[parallel] @ way > 0).all())
    return False


_BOUNDS: WeakKeyDictionary[Renderable, Floats] = WeakKeyDictionary()


def _chunk_bounds(renderable: Renderable) -> Floats:
    if (bounds := _BOUNDS.get(renderable)) is None:
        bounds = _BOUNDS[renderable] = _as_regions(renderable.chunks.bounds)
    return bounds


def _as_regions(corners: ArrayLike) -> Floats:
    return np.ascontiguousarray(corners, np.float64).reshape(-1, 2, 3)


def _arrays(chunk: ColliderChunk) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns a chunk's arrays read-only, like mapped ones, so each kernel compiles only once."""
    points = np.ascontiguousarray(chunk.positions, np.float32).view()
    faces = np.ascontiguousarray(chunk.faces, np.uint32).view()
    points.flags.writeable = faces.flags.writeable = False
    return points, faces


@kernel
def matrix_of(world: Floats, fit: NDArray[np.float32], slot: int) -> Floats:
    """A compiled version of `Scene.model_matrix`."""
    matrix = np.empty((3, 4))
    for i in range(3):
        matrix[i, 3] = world[slot, i, 3]
        for j in range(3):
            matrix[i, j] = world[slot, i, j] * fit[slot, 0, j]
            matrix[i, 3] += world[slot, i, j] * fit[slot, 1, j]
    return matrix


@kernel
def _along(boxes: Floats, ray: Floats, reach: float) -> tuple[Slots, Floats]:
    """Returns the boxes that a ray meets, and where it enters each. It has no branches."""
    numbers, entries, found = np.empty(len(boxes) + 1, np.int32), np.empty(len(boxes) + 1), 0
    start = (ray[0, 0], ray[0, 1], ray[0, 2])
    reciprocal = (1 / (ray[1, 0] + 1e-30), 1 / (ray[1, 1] + 1e-30), 1 / (ray[1, 2] + 1e-30))
    for index in range(len(boxes)):
        near, far = 0.0, reach
        for i in range(3):
            a = (boxes[index, 0, i] - start[i] - 1e-4) * reciprocal[i]
            b = (boxes[index, 1, i] - start[i] + 1e-4) * reciprocal[i]
            near, far = max(near, min(a, b)), min(far, max(a, b))
        numbers[found], entries[found] = index, near
        found += near <= far
    return numbers[:found], entries[:found]


@kernel
def _within(boxes: Floats, regions: Floats) -> Slots:
    """Returns the boxes that meet any region."""
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    for r in regions:
        x0, y0, z0 = min(x0, r[0, 0]), min(y0, r[0, 1]), min(z0, r[0, 2])
        x1, y1, z1 = max(x1, r[1, 0]), max(y1, r[1, 1]), max(z1, r[1, 2])
    numbers, found = np.empty(len(boxes), np.int32), 0
    for n in range(len(boxes)):
        starts_before = (boxes[n, 0, 0] <= x1) & (boxes[n, 0, 1] <= y1) & (boxes[n, 0, 2] <= z1)
        ends_after = (boxes[n, 1, 0] >= x0) & (boxes[n, 1, 1] >= y0) & (boxes[n, 1, 2] >= z0)
        if starts_before & ends_after:
            for region in range(len(regions)):
                meets = True
                for i in range(3):
                    meets &= boxes[n, 0, i] <= regions[region, 1, i]
                    meets &= boxes[n, 1, i] >= regions[region, 0, i]
                if meets:
                    numbers[found], found = n, found + 1
                    break
    return numbers[:found]


@kernel
def _boxes_in_world(bounds: Floats, matrix: Floats) -> Floats:
    boxes = np.empty_like(bounds)
    for index in range(len(bounds)):
        for i in range(3):
            low = high = matrix[i, 3]
            for j in range(3):
                a, b = matrix[i, j] * bounds[index, 0, j], matrix[i, j] * bounds[index, 1, j]
                low, high = low + min(a, b), high + max(a, b)
            boxes[index, 0, i], boxes[index, 1, i] = low, high
    return boxes


@kernel
def _points_in_world(points: NDArray[np.float32], matrix: Floats) -> Floats:
    placed = np.empty((len(points), 3))
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for i in range(3):
            placed[index, i] = matrix[i, 0] * x + matrix[i, 1] * y + matrix[i, 2] * z + matrix[i, 3]
    return placed


@kernel
def _cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _between(start: Floats, a: int, end: Floats, b: int) -> Vec3:
    return end[b, 0] - start[a, 0], end[b, 1] - start[a, 1], end[b, 2] - start[a, 2]


@kernel
def _first_face(
    points: NDArray[np.float32],
    faces: NDArray[np.uint32],
    matrix: Floats,
    ray: Floats,
    reach: float,
    normal: Floats,
) -> tuple[float, int]:
    """Returns the distance to the nearest face, and its index or -1. A hit fills in `normal`."""
    placed, along, first = _points_in_world(points, matrix), (ray[1, 0], ray[1, 1], ray[1, 2]), -1
    for face in range(len(faces)):
        a = faces[face, 0]
        ab = _between(placed, a, placed, faces[face, 1])
        ac = _between(placed, a, placed, faces[face, 2])
        out, offset = _cross(ab, ac), _between(placed, a, ray, 0)
        facing = -_dot(along, out)
        distance = _dot(offset, out) / facing
        if 0 <= distance <= reach:
            turn = _cross(offset, along)
            u, v = _dot(ac, turn) / facing, -_dot(ab, turn) / facing
            if u >= -1e-7 and v >= -1e-7 and u + v <= 1 + 1e-7:
                reach, first = distance, face
                for i in range(3):
                    normal[i] = out[i] / np.copysign(np.sqrt(_dot(out, out)), facing)
    return reach, first


@kernel
def _faces_in(
    points: NDArray[np.float32], faces: NDArray[np.uint32], matrix: Floats, box: Floats
) -> Floats:
    placed, beyond = _points_in_world(points, matrix), np.zeros(len(points), np.int64)
    for index in range(len(placed)):
        for i in range(3):
            sides = (placed[index, i] < box[0, i]) + 2 * (placed[index, i] > box[1, i])
            beyond[index] |= sides << 2 * i
    kept, count = np.empty(len(faces), np.int32), 0
    for face in range(len(faces)):
        if not beyond[faces[face, 0]] & beyond[faces[face, 1]] & beyond[faces[face, 2]]:
            kept[count], count = face, count + 1
    m = matrix
    across = _cross((m[0, 0], m[1, 0], m[2, 0]), (m[0, 1], m[1, 1], m[2, 1]))
    mirrored = _dot(across, (m[0, 2], m[1, 2], m[2, 2])) < 0
    corners = np.empty((count, 3, 3))
    for index in range(count):
        for corner in range(3):
            point = faces[kept[index], 2 - corner if mirrored else corner]
            for i in range(3):
                corners[index, corner, i] = placed[point, i]
    return corners
