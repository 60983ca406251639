"""Turns a file's animations into clips, sampled evenly for the GPU."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.types.model import Clip, bounds_of_parts

FRAMES_A_SECOND = 30
_MOST_MATRICES = 1 << 20
"""The limit for all of a model's clips. Longer or larger animations are sampled more sparsely."""
_MOST_IDLE_FRAMES = 1 << 16
"""The limit for all of a model's clips, unless they have more keys. A file can claim any length."""


@dataclass(frozen=True)
class JointRows:
    """Rows of the joint palette. Each is a node's world matrix times one of `matrices`."""

    nodes: list[int]
    matrices: NDArray[np.float64]


class ClipBuilder:
    """Lays out the palette rows and weight columns that a model's clips share, and fills them."""

    def __init__(self, builder: ModelBuilder) -> None:
        self._builder = builder
        self._joint_rows: list[JointRows] = []
        self._first_rows: dict[object, int] = {}
        self._rows = self._columns = 0

    @property
    def needed(self) -> bool:
        """Whether an animation can move any part."""
        return bool(self._joint_rows or self._columns)

    def reserve_rows(self, key: object, joint_rows: JointRows) -> int:
        """Adds rows to the palette, once for each key, and returns the number of the first."""
        if key not in self._first_rows:
            self._first_rows[key] = self._rows
            self._rows += len(joint_rows.nodes)
            self._joint_rows.append(joint_rows)
        return self._first_rows[key]

    def reserve_columns(self, count: int) -> int:
        """Adds a column for each of a mesh's morph targets, and returns the number of the first."""
        self._columns += count
        return self._columns - count

    def times(
        self, duration: float, *, clips: int, keys: int, nodes: int, rate: int = FRAMES_A_SECOND
    ) -> NDArray[np.float64]:
        """Returns the times at which to sample one of `clips` animations, up to `rate` a second.

        `keys` is the length of its longest track, and `nodes` the number of nodes to be posed.
        """
        rows = self._rows + self._columns // 12  # twelve weights take a matrix's room
        self._builder.context.limits.check(
            "download_bytes", clips * 2 * rows * 48, "its animations take {} bytes"
        )
        affordable = _MOST_MATRICES // (clips * max(rows, nodes))
        affordable = min(affordable, max(_MOST_IDLE_FRAMES // clips, 4 * keys))
        frames = max(min(int(np.ceil(duration * rate - 1e-3)) + 1, affordable), 2)
        return np.linspace(0, duration, frames)

    def clip(
        self,
        name: str,
        times: NDArray[np.float64],
        world: Mapping[int, NDArray[np.float64]],
        changes: Iterable[NDArray[Any]],
        stepped: bool,
    ) -> Clip:
        """Returns a clip, given the nodes' world matrices at those times.

        `changes` say how far the weights are from rest: an array for each reservation of columns.
        """
        frames = len(times)
        palette = self._palette(world, frames)
        columns = [np.broadcast_to(change, (frames, change.shape[-1])) for change in changes]
        weights = np.nan_to_num(np.hstack([np.zeros((frames, 0)), *columns]).astype(np.float32))
        reach = self._reach(palette, weights)
        return Clip(name, float(times[-1]), palette, weights, reach, stepped)

    def resting_palette(
        self, rest: Mapping[int, NDArray[np.float64]]
    ) -> tuple[list[int], NDArray[np.float32]]:
        """Returns the node that moves each row, and the rows when the nodes are at rest."""
        return [node for rows in self._joint_rows for node in rows.nodes], self._palette(rest, 1)[0]

    def _palette(
        self, world: Mapping[int, NDArray[np.float64]], frames: int
    ) -> NDArray[np.float32]:
        rows = [
            np.broadcast_to(world[node] @ matrix, (frames, 4, 4))[:, :3]
            for joint_rows in self._joint_rows
            for node, matrix in zip(joint_rows.nodes, joint_rows.matrices, strict=True)
        ]
        stacked = np.stack(rows, axis=1) if rows else np.zeros((frames, 0, 3, 4))
        stacked[..., 3] -= self._builder.bring_near()
        return np.nan_to_num(stacked.astype(np.float32), posinf=0, neginf=0)

    def _reach(self, palette: NDArray[np.float32], weights: NDArray[np.float32]) -> float:
        """Returns how far any moving mesh's box strays from the model's bounds at rest."""
        if not self._builder.parts:
            return 0.0
        parts = np.concatenate(self._builder.parts)
        low, high = bounds_of_parts(parts)
        reach = 0.0
        for part in parts[parts["joint"] >= 0]:
            mesh = self._builder.meshes[part["mesh"]]
            points = mesh.positions if mesh.skin is None else mesh.skin["position"]
            margin = 0.0
            if mesh.morphs is not None:
                margin = float(
                    np.abs(mesh.morphs[..., :3]).max() * np.abs(weights).sum(axis=1).max()
                )
            joints: Any = [0] if mesh.skin is None else np.unique(mesh.skin["joints"])
            rows = palette[:, part["joint"] + np.asarray(joints, np.int64)]
            centre, half = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0) / 2 + margin
            middle, spread = rows[..., :3] @ centre + rows[..., 3], np.abs(rows[..., :3]) @ half
            reach = max(reach, (middle + spread - high).max(), (low - middle + spread).max())
        return float(reach)
