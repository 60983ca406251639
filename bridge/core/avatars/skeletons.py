"""The skeletons in which people send their joints, whether they describe them or not."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid, maths
from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3
from worldbridge.cache.formats.avatar.names import standard_names
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.scene_sync.components.people import MOST_JOINTS, RestSkeleton

_LONGEST_NAME = 128
_FOOT_JOINTS = [side + part for side in ("Left", "Right") for part in ("Foot", "ToeBase")]
_THICKEST_SOLE = 0.15
"""How far below the lowest joint of a foot the ground may be, as a share of the hips' height."""


@dataclass(frozen=True, eq=False)
class RestJoints:
    """A skeleton at rest, as plain values. Positions and rotations are absolute."""

    names: tuple[str, ...]
    standard: dict[str, int]
    """The joint with each standard name that it has."""
    parents: tuple[int, ...]
    positions: tuple[Vec3, ...]
    rotations: tuple[Quat, ...]
    unit: float = 1.0
    """The length, among `positions`, of one unit of the hips' translation as it is sent."""

    @classmethod
    def of_model(cls, skeleton: Skeleton) -> Self:
        return cls(
            skeleton.names,
            {name: joint for joint, name in enumerate(skeleton.standard) if name},
            tuple(skeleton.parents.tolist()),
            _tuples(skeleton.positions),
            _tuples(skeleton.rotations),
            skeleton.unit,
        )

    @classmethod
    def of_pose(cls, rest: humanoid.RestPose, unit: float = 1.0) -> Self:
        standard = {name: joint for joint, name in enumerate(rest.names) if name in humanoid.INDEX}
        return cls(rest.names, standard, rest.parents, rest.positions, rest.rotations, unit)

    def find(self, name: str) -> int:
        """Returns the joint with this standard name, or else with this name of its own, or -1."""
        return self.standard.get(name, self.names.index(name) if name in self.names else -1)

    @property
    def hips(self) -> Vec3:
        return self.positions[self.standard["Hips"]] if "Hips" in self.standard else ZERO

    def hips_frame(self) -> tuple[Quat, Vec3]:
        """Returns the rotation of the hips' parent, and the translation that they send at rest."""
        parent = self.parents[self.standard["Hips"]] if "Hips" in self.standard else -1
        origin, turn = ZERO, IDENTITY
        if parent >= 0:
            origin, turn = self.positions[parent], self.rotations[parent]
        translation = maths.rotate(maths.inverse(turn), maths.subtract(self.hips, origin))
        return turn, maths.scaled(translation, 1 / self.unit if self.unit else 0.0)

    def hips_height(self, ground: float = 0.0) -> float:
        """Returns the hips' height above the soles, which are at `ground` if that is plausible."""
        feet = [self.positions[self.standard[n]][1] for n in _FOOT_JOINTS if n in self.standard]
        hips = self.hips[1]
        if feet and hips > (lowest := min(feet)):
            ground = min(max(ground, lowest - _THICKEST_SOLE * (hips - lowest)), lowest)
        return hips - ground


STANDARD = RestJoints.of_pose(humanoid.STANDARD)
MANNEQUIN = RestJoints.of_pose(humanoid.MANNEQUIN, humanoid.MANNEQUIN_UNIT)


def described(skeleton: RestSkeleton) -> RestJoints | None:
    """Returns the skeleton that someone has described, or None if it makes no sense."""
    count, parents = len(skeleton.names), skeleton.parents
    sizes = len(parents), len(skeleton.rotations) / 16, len(skeleton.translations) / 12
    if count > MOST_JOINTS or sizes != (count,) * 3:
        return None
    turns = np.frombuffer(skeleton.rotations, np.float32).reshape(-1, 4)
    rotations = tuple(map(maths.normalised, turns.tolist()))
    translations = np.frombuffer(skeleton.translations, np.float32).reshape(-1, 3)
    if not (np.abs(translations) < 1e9).all():
        return None
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        children.setdefault(parent, []).append(joint)
    positions, order = list(_tuples(translations)), [*children.get(-1, ())]
    for parent in order:
        for joint in children.get(parent, ()):
            offset = maths.rotate(rotations[parent], positions[joint])
            positions[joint] = maths.add(positions[parent], offset)
            order.append(joint)
    if len(order) < count:  # a joint's parent is missing, or is its own descendant
        return None
    # A mesh may be called "Head" too, so joints that have children choose their names first.
    order.sort(key=lambda joint: joint not in children)
    names = tuple(name[:_LONGEST_NAME] for name in skeleton.names)
    found = standard_names(names, [""] * count, order)
    standard = {name: joint for joint, name in enumerate(found) if name}
    return RestJoints(names, standard, parents, tuple(positions), rotations)


def _tuples(rows: NDArray[Any]) -> tuple[Any, ...]:
    return tuple(map(tuple, rows.tolist()))
