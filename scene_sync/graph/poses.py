"""The poses of entities whose models have skeletons, as one array for the GPU to skin them with.

Each posed entity has a block of that array: a header, and then its skeleton's palette. The header
holds the centre of a box about the posed model and how far its mouth is open, then the box's half
sizes. Blocks are laid out again only when an entity is first posed, changes skeleton or goes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.kernels import lean_kernel
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.renderables import Renderables

Floats = NDArray[np.float32]
_SKELETON_ARRAYS = {
    "parents": np.zeros(0, np.int32),
    "positions": np.zeros((0, 3), np.float32),
    "rotations": np.zeros((0, 4), np.float32),
    "row_joints": np.zeros(0, np.int32),
    "binds": np.zeros((0, 3, 4), np.float32),
    "radii": np.zeros(0, np.float32),
}
_NO_TURN = tuple(map(tuple, np.eye(3, dtype=np.float32)))


class Block(NamedTuple):
    skeleton: Skeleton
    start: int
    matrices: Floats
    """A view of `Poses.matrices`. It keeps its last pose once the blocks are laid out again."""


class Poses:
    def __init__(self, scene: Columns, renderables: Renderables) -> None:
        self._renderables = renderables
        self._changed, self._removed = scene.track(Topic.RENDERABLE), scene.track()
        self.matrices: Floats = np.zeros((0, 3, 4), np.float32)
        self.blocks: dict[int, Block] = {}
        """By slot. A new layout is a new dictionary."""
        self.version = 0
        """Rises whenever `matrices` changes."""
        self._known = np.zeros(0, np.bool_)
        """Whether each slot's model has been looked at since it last changed."""
        self._spans = np.zeros((0, 6), np.int32)
        """For each slot: its first joint and row, how many of each, its hips, and its block."""
        self._tables: tuple[NDArray[Any], ...] = tuple(_SKELETON_ARRAYS.values())
        self._widest = 0

    def set(self, slots: Slots, rotations: ArrayLike, hips: ArrayLike, mouths: ArrayLike) -> Floats:
        """See `Scene.set_joints`."""
        turned = np.ascontiguousarray(rotations, np.float32)
        turned = turned if turned.flags.writeable else turned.copy()  # or it would compile anew
        if turned.ndim != 3 or turned.shape[::2] != (len(slots), 4):
            raise ValueError(f"rotations must be ({len(slots)}, joints, 4), not {turned.shape}")
        shifts, openings = np.empty((len(slots), 3), np.float32), np.empty(len(slots), np.float32)
        shifts[:], openings[:] = hips, mouths
        self._look_at(slots)
        width = max(self._widest, turned.shape[1])
        positions = np.zeros((len(slots), width, 3), np.float32)
        turns = np.empty((width, 3, 4), np.float32)
        given = turned, shifts, openings
        _pose(slots, self._spans, self._tables, given, turns, positions, self.matrices)
        self.version += 1
        return positions

    def _look_at(self, slots: Slots) -> None:
        """Gives a block to each of the slots that has a skeleton, and frees those of the gone."""
        if not self._changed.batches and self.blocks.keys() >= set(slots.tolist()):
            return
        if (count := int(slots.max(initial=-1)) + 1) > len(self._known):
            self._known = grown(self._known, count)
            self._spans = grown(self._spans, count)
        stale = slots[~self._known[slots]].tolist()
        removed: list[int] = []
        if self._changed.batches:
            changed, gone = (t.take() for t in (self._changed, self._removed))
            changed, gone = (some[some < len(self._known)] for some in (changed, gone))
            removed = gone[self._known[gone]].tolist()
            stale += changed[self._known[changed]].tolist()
        if not stale:
            return
        before = {slot: block.skeleton for slot, block in self.blocks.items()}
        skeletons = dict(before)
        self._known[removed] = False
        self._known[slots] = True
        for slot in stale:
            skeleton = self._renderables.of(slot).model.skeleton if self._known[slot] else None
            if skeleton:
                skeletons[slot] = skeleton
            else:
                skeletons.pop(slot, None)
        if skeletons != before:
            self._lay_out(skeletons)

    def _lay_out(self, skeletons: dict[int, Skeleton]) -> None:
        spans, joints, rows = {}, 0, 0
        for one in dict.fromkeys(skeletons.values()):
            spans[one] = joints, rows, len(one.parents), len(one.binds), one.find("Hips")
            joints, rows = joints + len(one.parents), rows + len(one.binds)
        self._tables = tuple(
            np.concatenate([empty, *(getattr(one, name) for one in spans)])
            for name, empty in _SKELETON_ARRAYS.items()
        )
        self._widest = max((len(one.parents) for one in spans), default=0)
        size = sum(len(one.binds) + 1 for one in skeletons.values())
        old, self.blocks, self.matrices = self.blocks, {}, np.zeros((size, 3, 4), np.float32)
        self._spans[list(old)] = start = 0
        for slot, one in skeletons.items():
            matrices = self.matrices[start : start + len(one.binds) + 1]
            kept = slot in old and old[slot].skeleton is one
            matrices[:] = old[slot].matrices if kept else _at_rest(one)
            self.blocks[slot] = Block(one, start, matrices)
            start += len(matrices)
        if self.blocks:
            self._spans[list(self.blocks)] = [
                (*spans[block.skeleton], block.start) for block in self.blocks.values()
            ]


def _at_rest(skeleton: Skeleton) -> Floats:
    header = np.zeros((1, 3, 4), np.float32)
    reach = np.abs(skeleton.positions[skeleton.row_joints]) + skeleton.radii[:, None]
    header[0, 1, :3] = reach.max(axis=0, initial=0)
    return np.concatenate([header, skeleton.binds])


@lean_kernel
def _pose(
    slots: Slots,
    spans: NDArray[np.int32],
    tables: tuple[NDArray[Any], ...],
    given: tuple[Floats, Floats, Floats],
    turns: Floats,
    positions: Floats,
    matrices: Floats,
) -> None:
    """Fills the slots' blocks. `turns` is room for what each joint does to the resting model."""
    parents, resting, rest_rotations, row_joints, binds, radii = tables
    rotations, hips, mouths = given
    for n in range(len(slots)):
        first, first_row, joints, rows, hips_joint, block = spans[slots[n]]
        if not joints:
            continue
        for j in range(joints):
            parent, at = parents[first + j], first + j
            rest = resting[at, 0], resting[at, 1], resting[at, 2]
            turn = _NO_TURN if parent < 0 else _rows(turns[parent])
            x, y, z = _times(turn, rest)
            if parent >= 0:
                x, y, z = x + turns[parent, 0, 3], y + turns[parent, 1, 3], z + turns[parent, 2, 3]
            if j == hips_joint:
                x, y, z = x + hips[n, 0], y + hips[n, 1], z + hips[n, 2]
            if j < rotations.shape[1]:
                turn = _turn(rotations[n, j], rest_rotations[at], turn)
            positions[n, j, 0], positions[n, j, 1], positions[n, j, 2] = x, y, z
            turned = _times(turn, rest)
            _store(turn[0], x - turned[0], turns[j, 0])
            _store(turn[1], y - turned[1], turns[j, 1])
            _store(turn[2], z - turned[2], turns[j, 2])
        for i in range(3):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for row in range(rows):
                j, bind = row_joints[first_row + row], binds[first_row + row]
                a, b, c, shift = turns[j, i, 0], turns[j, i, 1], turns[j, i, 2], turns[j, i, 3]
                x = a * bind[0, 0] + b * bind[1, 0] + c * bind[2, 0]
                y = a * bind[0, 1] + b * bind[1, 1] + c * bind[2, 1]
                z = a * bind[0, 2] + b * bind[1, 2] + c * bind[2, 2]
                shift += a * bind[0, 3] + b * bind[1, 3] + c * bind[2, 3]
                _store((x, y, z), shift, matrices[block + 1 + row, i])
                low = min(low, positions[n, j, i] - radii[first_row + row])
                high = max(high, positions[n, j, i] + radii[first_row + row])
            matrices[block, 0, i], matrices[block, 1, i] = (high + low) / 2, (high - low) / 2
        matrices[block, 0, 3] = min(mouths[n], 1) if mouths[n] > 0 else 0


@lean_kernel
def _rows(m: Floats) -> Any:
    """Returns a matrix's linear part as tuples, which stay in registers."""
    return (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])


@lean_kernel
def _store(linear: Any, shift: Any, row: Floats) -> None:
    row[0], row[1], row[2], row[3] = linear[0], linear[1], linear[2], shift


@lean_kernel
def _times(rows: Any, v: Any) -> Any:
    (a, b, c), (x, y, z) = rows, v
    return (
        a[0] * x + a[1] * y + a[2] * z,
        b[0] * x + b[1] * y + b[2] * z,
        c[0] * x + c[1] * y + c[2] * z,
    )


@lean_kernel
def _turn(rotation: Floats, rest: Floats, otherwise: Any) -> Any:
    """Returns the rows of the matrix that takes `rest` to `rotation`, if that is a rotation."""
    ax, ay, az, aw = rotation[0], rotation[1], rotation[2], rotation[3]
    bx, by, bz, bw = -rest[0], -rest[1], -rest[2], rest[3]
    x = ay * bz - az * by + ax * bw + bx * aw
    y = az * bx - ax * bz + ay * bw + by * aw
    z = ax * by - ay * bx + az * bw + bz * aw
    w = aw * bw - (ax * bx + ay * by + az * bz)
    square = x * x + y * y + z * z + w * w
    if not 1e-12 < square < np.inf:
        return otherwise
    s, one = np.float32(2) / square, np.float32(1)
    return (
        (one - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), one - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), one - s * (x * x + y * y)),
    )
