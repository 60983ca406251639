"""Cuts a subject's root fragments by planes into a binary forest of smaller ones.

Each turn takes about the largest fragment, and splits it near the middle of its longest direction.
A load restricts the directions, to give splinters, a spiral or a wedge.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.fragment import Face, Fragment, divide
from worldbridge.core.effects.fracture.polygons import Floats, widest
from worldbridge.core.effects.settings import FractureSettings

MOST_TRABECULAR_PIECES = 3
_TRIES = 3
"""A plane can graze a corner and fail where another would not."""


class Mode(IntEnum):
    """The way in which a subject is loaded."""

    TORSION = 0
    BENDING = 1
    AXIAL = 2
    DIRECT = 3


class Tissue(IntEnum):
    CORTICAL = 0
    TRABECULAR = 1
    SOFT = 2


class Load(NamedTuple):
    """The stress under which a subject fails. Without one, it parts across its weak axis."""

    mode: Mode
    tissue: Tissue = Tissue.SOFT
    axis: Vec3 = ZERO
    """The subject's long axis."""
    torque: float = 0.0
    impulse: float = math.inf


@dataclass
class Tree:
    nodes: list[Fragment]
    """The roots, and then the two halves that each split made."""
    splits: list[int] = field(default_factory=list)
    """The node that each turn divided."""
    bend: Vec3 = ZERO
    """The bend of a subject that did not break, as in a greenstick fracture."""

    def frontier(self, count: int | None = None) -> list[Fragment]:
        """Returns fragments that cover the subject once: about `count` of them, or the leaves."""
        roots = len(self.nodes) - 2 * len(self.splits)
        divided = set(self.splits if count is None else self.splits[: max(count - roots, 0)])
        made = self.nodes[: roots + 2 * len(divided)]
        return [fragment for node, fragment in enumerate(made) if node not in divided]


def across(axis: Vec3) -> tuple[Vec3, Vec3]:
    """Returns two directions that make a right-handed basis with a unit axis."""
    u = maths.unit(maths.cross(axis, (1, 0, 0) if abs(axis[0]) < 0.9 else (0, 1, 0)))
    return u, maths.cross(axis, u)


def greenstick(load: Load | None, settings: FractureSettings) -> Vec3 | None:
    """Returns the bend if the load is too gentle to break the subject, and otherwise None."""
    if load is None or load.mode != Mode.BENDING or load.impulse >= settings.greenstick_impulse:
        return None
    u, _ = across(maths.unit(load.axis))
    return maths.scaled(u, 1 - load.impulse / settings.greenstick_impulse) if any(u) else None


def cut(
    roots: Sequence[Fragment],
    target: int,
    seed: int,
    settings: FractureSettings,
    load: Load | None = None,
) -> Work[Tree]:
    """Splits the roots until there are `target` fragments, or none is large enough to split."""
    tree = Tree(list(roots))
    if (bend := greenstick(load, settings)) is not None:
        tree.bend = bend
        return tree
    min_fraction, weak_axis = settings.min_fraction, settings.weak_axis
    if load and load.tissue == Tissue.CORTICAL:
        min_fraction, weak_axis = min_fraction / 2, max(weak_axis, 0.9)
    if load and load.tissue == Tissue.TRABECULAR:
        target = min(target, MOST_TRABECULAR_PIECES)
    smallest = sum(root.volume for root in roots) * min_fraction**3
    draws = 1 if load and load.mode == Mode.DIRECT else 1 + round(7 * weak_axis)

    # Separate streams, so that a larger target repeats the cuts of a smaller one.
    by_node, by_round = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1])
    noise = by_node.random(len(roots) + 2 * target).tolist()
    spread = settings.size_spread

    def entry(node: int, depth: int) -> tuple[float, int, int, int]:
        return -tree.nodes[node].volume * (1 - spread / 2 + spread * noise[node]), node, depth, 0

    live = sorted(entry(node, 0) for node in range(len(roots)))
    for turn in range(16 * target + 32):
        if not live or len(roots) + len(tree.splits) >= target:
            break
        if turn % 64 == 0:
            random_directions = by_round.normal(size=(64, draws, 3))
            random_directions /= np.linalg.norm(random_directions, axis=2, keepdims=True)
            shifts = by_round.random(64).tolist()
        rank, node, depth, tries = heapq.heappop(live)
        piece = tree.nodes[node]
        if piece.volume < smallest or depth >= settings.max_depth:
            continue
        normals, face = _candidates(random_directions[turn % 64], turn, load, settings)
        row, low, mean, high = widest(piece.cell.vertices, normals)
        offset = mean + (low - mean + (high - low) * shifts[turn % 64]) * settings.plane_jitter
        if halves := divide(piece, normals[row], offset, face):
            tree.splits.append(node)
            for half in halves:
                tree.nodes.append(half)
                heapq.heappush(live, entry(len(tree.nodes) - 1, depth + 1))
        elif tries + 1 < _TRIES:
            heapq.heappush(live, (rank, node, depth, tries + 1))
        yield 40 + 0.08 * piece.size
    return tree


def _candidates(
    directions: Floats, turn: int, load: Load | None, settings: FractureSettings
) -> tuple[Floats, Face]:
    """Returns the unit normals that the next cut may have, and the tag for its faces."""
    if load is None or load.mode == Mode.DIRECT or not any(load.axis):
        return directions, Face.CUT
    axis = maths.unit(load.axis)
    u, v = across(axis)
    if load.mode == Mode.BENDING:
        normal = maths.unit(maths.add(axis, u, (0.0, 0.9, -0.9)[turn % 3]))
        return np.array([normal]), Face.COMPRESSION if turn % 3 else Face.TENSION
    if load.mode == Mode.TORSION:
        angle = turn * math.radians(settings.spiral_pitch_deg) * (1 + min(abs(load.torque), 4) / 4)
        directions = np.array([maths.add(maths.add(axis, u, math.cos(angle)), v, math.sin(angle))])
    if load.tissue == Tissue.CORTICAL:
        directions = directions - np.outer(directions @ axis, axis)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True), Face.CUT
