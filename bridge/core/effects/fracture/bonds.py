"""The bonds between neighbouring fragments, and the islands that remain when some break."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.contacts import contacts
from worldbridge.core.effects.fracture.fragment import Face, Fragment
from worldbridge.core.effects.fracture.polygons import Floats, Indices, Polygons, joined, select

DOP_AXES = np.array([step for step in product((-1.0, 0.0, 1.0), repeat=3) if step > (0, 0, 0)])
"""The 13 axes of a 26-DOP. A cell's extents along them bound it closely."""
DOP_AXES /= np.linalg.norm(DOP_AXES, axis=1, keepdims=True)
"""Thirteen directions. A cell's span along each makes a close-fitting outline of it."""
_TOUCHING = 2e-3


class Bonds(NamedTuple):
    centres: Floats
    """The centre of each fragment. The other arrays have a row for each bond."""
    pairs: Indices
    centroids: Floats
    normals: Floats
    """Each points from the pair's first fragment towards its second."""
    areas: Floats


def bonds_of(fragments: Sequence[Fragment]) -> Work[Bonds]:
    """Finds a bond between each two cells that share part of a face."""
    inner = []
    for fragment in fragments:
        faces = np.flatnonzero(fragment.cell.tags != Face.OUTER.value).astype(np.int32)
        inner.append(Polygons(*select(*fragment.cell, faces)))
        yield 20
    owners = np.repeat(np.arange(len(inner), dtype=np.int32), [len(one.tags) for one in inner])
    touching, planes, overlaps = contacts(joined(inner), owners)
    yield 300 + 2 * len(owners)
    keys = owners[touching[:, 0]] * len(inner) + owners[touching[:, 1]]
    _, first, bond = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.zeros((len(first), 4))
    np.add.at(sums, bond, np.column_stack([overlaps[:, :3] * overlaps[:, 3:], overlaps[:, 3]]))
    centres = np.array([fragment.centre for fragment in fragments])
    pairs = owners[touching[first]]
    return Bonds(centres, pairs, sums[:, :3] / sums[:, 3:], planes[first, :3], sums[:, 3])


def with_joints(bonds: Bonds, fragments: Sequence[Fragment]) -> Work[Bonds]:
    """Adds a bond where cells of different roots overlap or touch without sharing a face.

    A table's legs are separate shells that are merely pushed into its top.
    """
    roots = np.array([fragment.root for fragment in fragments])
    if (roots == roots[0]).all():
        return bonds
    lows, highs = np.empty((2, len(fragments), len(DOP_AXES)))
    for row, fragment in enumerate(fragments):
        heights = DOP_AXES @ fragment.cell.vertices.T
        lows[row], highs[row] = heights.min(axis=1), heights.max(axis=1)
        yield 20
    apart = np.triu(roots[:, None] != roots)
    for island in islands(bonds):
        apart[np.ix_(island, island)] = False
    a, b = np.nonzero(apart)
    low, high = np.maximum(lows[a], lows[b]), np.minimum(highs[a], highs[b])
    near = (high - low > -_TOUCHING).all(axis=1)
    a, b, low, high = a[near], b[near], low[near], high[near]
    upright = np.abs(DOP_AXES).argmax(axis=0)
    sides = np.sort(np.abs(high - low)[:, upright], axis=1)
    between = bonds.centres[b] - bonds.centres[a]
    joints: tuple[Any, ...] = (
        np.column_stack([a, b]).astype(np.int32),
        (low + high)[:, upright] / 2,
        between / np.maximum(np.linalg.norm(between, axis=1, keepdims=True), 1e-12),
        sides[:, 1] * sides[:, 2],
    )
    yield 300
    columns: list[Any] = [
        np.concatenate([old, new]) for old, new in zip(bonds[1:], joints, strict=True)
    ]
    return Bonds(bonds.centres, *columns)


def islands(bonds: Bonds, broken: NDArray[np.bool_] | None = None) -> list[list[int]]:
    """Returns the groups of fragments that still hold together, ordered by lowest number."""
    island_of = [[fragment] for fragment in range(len(bonds.centres))]
    for a, b in (bonds.pairs if broken is None else bonds.pairs[~broken]).tolist():
        smaller, larger = sorted((island_of[a], island_of[b]), key=len)
        if smaller is not larger:
            larger += smaller
            for fragment in smaller:
                island_of[fragment] = larger
    return [sorted(island) for island in {id(island): island for island in island_of}.values()]


def group_neighbours(fragments: Sequence[Fragment], count: int) -> Work[list[list[int]]]:
    """Merges neighbours into at most `count` groups, for when there are too many cells."""
    groups = [[number] for number in range(len(fragments))]
    volumes = np.array([fragment.volume for fragment in fragments])
    centres = np.array([fragment.centre for fragment in fragments])
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    np.fill_diagonal(apart, np.inf)
    for _ in range(len(groups) - count):
        smallest = int(volumes.argmin())
        # Joining the smallest of the nearest neighbours keeps the pieces even.
        near = apart[smallest] <= 1.25 * apart[smallest].min()
        host = int(np.where(near, volumes, np.inf).argmin())
        groups[host], groups[smallest] = groups[host] + groups[smallest], []
        volumes[host], volumes[smallest] = volumes[host] + volumes[smallest], np.inf
        apart[host] = apart[:, host] = np.minimum(apart[host], apart[smallest])
        apart[smallest] = apart[:, smallest] = apart[host, host] = np.inf
        yield 30
    return [sorted(group) for group in groups if group]
