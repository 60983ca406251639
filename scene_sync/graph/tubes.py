"""Rounded tubes that follow the standard skeleton's joints, and skinned meshes made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.humanoid import INDEX, NAMES, REST_POSITIONS
from worldbridge.cache.types.mesh import SKIN_WEIGHTS, Level, Mesh, make_mesh

Floats = NDArray[np.float64]
Ring = tuple[float, float, float]
"""How far along a tube it is, and its two radii."""
_OTHER_SIDE = np.array(
    [INDEX[name.replace("Left", "Right")] if "Left" in name else INDEX[name] for name in NAMES]
)
_LEVELS = ((1, 1, 0.0), (1, 2, 0.008), (2, 4, 0.04))
"""Each level of detail's steps along and around a tube, and its error in metres."""


@dataclass(frozen=True)
class Tube:
    points: Floats
    """(rings, sides, 3)."""
    colour: ArrayLike
    """sRGB bytes, for the whole tube or for each point."""
    joints: NDArray[Any]
    """The four joints that may move it."""
    weights: Floats
    """(rings, 4)."""
    opened: Floats | None = None
    """Its points when the mouth is open, if they differ."""

    def mirrored(self) -> "Tube":
        """Returns the right side's copy of a tube on the left."""
        points = self.points[:, ::-1] * (-1, 1, 1)
        return replace(self, points=points, joints=_OTHER_SIDE[self.joints])


def tube(
    start: ArrayLike,
    axis: ArrayLike,
    rings: Sequence[Ring],
    colour: tuple[int, int, int],
    joint: str,
    *,
    then: Mapping[str, float] | None = None,
    sides: int = 12,
) -> Tube:
    """Returns a tube whose rings' second radii lie along Z, or along Y if its axis is near Z.

    It follows `joint`, and `then` each of the next from where that is, blending over a distance.
    """
    x, y, z = along = np.divide(axis, np.linalg.norm(np.asarray(axis)))
    first = np.array((z, 0, -x) if abs(z) > 0.9 else (y, -x, 0))
    i, j, k = first = first / np.linalg.norm(first)
    second = np.array((y * k - z * j, z * i - x * k, x * j - y * i))
    distances, radii = np.array(rings)[:, 0], np.array(rings)[:, None, 1:]
    points = (radii * _circle(sides)) @ (first, second) + distances[:, None, None] * along + start
    joints, passed = np.full(4, INDEX[joint]), np.zeros((len(rings), 5))
    passed[:, 0] = 1
    for n, (name, blend) in enumerate((then or {}).items(), 1):
        joints[n] = INDEX[name]
        past = distances - (REST_POSITIONS[joints[n]] - start) @ along
        passed[:, n] = np.clip(past / blend + 0.5, 0, passed[:, n - 1])
    return Tube(points, colour, joints, passed[:, :4] - passed[:, 1:])


def rounded(*rings: Ring, ends: tuple[float, float] | None = None, steps: int = 3) -> list[Ring]:
    """Closes a tube with domes. `ends` are their depths; by default they are half spheres."""
    before, after = ends or (min(rings[0][1:]), min(rings[-1][1:]))
    arc = _circle(4 * steps)[1 : steps + 1].round(9).tolist()

    def dome(ring: Ring, depth: float) -> list[Ring]:
        return [(ring[0] + depth * sin, ring[1] * cos, ring[2] * cos) for cos, sin in arc]

    return [*dome(rings[0], -before)[::-1], *rings, *dome(rings[-1], after)]


def skinned_mesh(tubes: Sequence[Tube]) -> Mesh:
    """Joins tubes into one mesh, whose skin's joints are those of the standard skeleton."""
    sizes = [one.points.size // 3 for one in tubes]
    starts = np.cumsum([0, *sizes[:-1]])
    faces = [
        np.concatenate(
            [
                _faces(*one.points.shape[:2], along, around) + start
                for one, start in zip(tubes, starts, strict=True)
            ]
        )
        for along, around, _ in _LEVELS
    ]
    points = np.concatenate([one.points.reshape(-1, 3) for one in tubes])
    colours = np.full((len(points), 4), 255)
    colours[:, :3] = np.concatenate(
        [np.full(one.points.shape, one.colour).reshape(-1, 3) for one in tubes]
    )
    mesh = make_mesh(
        points,
        np.concatenate(faces),
        normals=np.concatenate([_normals(one.points) for one in tubes]),
        colours=colours,
    )
    levels: list[Level] = []
    for some, (*_, error) in zip(faces, _LEVELS, strict=True):
        levels.append(Level(sum(level.length for level in levels), some.size, error))
    morphs = None
    if any(one.opened is not None for one in tubes):
        opened = [(t.points if t.opened is None else t.opened).reshape(-1, 3) for t in tubes]
        morphs = np.zeros((1, len(points), 6), np.float32)
        morphs[0, :, :3] = np.concatenate(opened) - points
    return replace(mesh, levels=tuple(levels), skin=_skin(mesh, tubes), morphs=morphs)


def _skin(mesh: Mesh, tubes: Sequence[Tube]) -> NDArray[np.void]:
    rings = [len(one.points) for one in tubes]
    weights = np.concatenate([one.weights for one in tubes])
    joints = np.repeat([one.joints for one in tubes], rings, axis=0)
    strongest = np.argsort(-weights, axis=1)
    skin = np.zeros(len(weights), SKIN_WEIGHTS)
    skin["joints"] = np.take_along_axis(joints, strongest, axis=1)
    skin["weights"] = np.take_along_axis(weights, strongest, axis=1) * 65535
    skin["weights"][:, 0] = 65535 - skin["weights"][:, 1:].sum(axis=1)
    skin = np.repeat(skin, np.repeat([one.points.shape[1] for one in tubes], rings))
    skin["position"], skin["normal"] = mesh.positions, mesh.vertices["normal"]
    return skin


@cache
def _circle(sides: int) -> Floats:
    angles = np.arange(sides) * (2 * np.pi / sides)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@cache
def _faces(rings: int, sides: int, along: int, around: int) -> NDArray[np.intp]:
    """Returns the triangles between every so many rings and sides. The end rings are points."""
    rows = np.array([*range(0, rings - 1, along), rings - 1])[:, None] * sides
    columns = np.arange(0, sides, min(around, sides // 4))
    here, beside = rows + columns, rows + np.roll(columns, -1)
    lower = np.stack([here[1:-1], beside[1:-1], beside[2:]], axis=-1)
    upper = np.stack([here[:-2], beside[1:-1], here[1:-1]], axis=-1)
    return np.concatenate([lower, upper]).reshape(-1, 3)


def _normals(points: Floats) -> Floats:
    around = np.roll(points, -1, axis=1) - np.roll(points, 1, axis=1)
    steps = np.diff(points, axis=0)
    steps /= np.linalg.norm(steps, axis=2, keepdims=True)
    normals = np.empty_like(points)
    normals[1:-1] = np.cross(around[1:-1], steps[1:] + steps[:-1])
    normals[0], normals[-1] = normals[1].mean(axis=0), normals[-2].mean(axis=0)
    return normals.reshape(-1, 3)
