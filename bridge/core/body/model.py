"""The model that the visitor has chosen, and the standard pose retargeted to its skeleton."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid, maths
from worldbridge.base.humanoid import INDEX, RestPose
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.core.avatars.retargeting import corrections_for
from worldbridge.core.avatars.skeletons import STANDARD, RestJoints


class Retargeting:
    """Turns each joint of a skeleton as its standard joint turns, or else with its parent."""

    def __init__(self, skeleton: Skeleton) -> None:
        positions = skeleton.positions - np.array((0.0, _soles(skeleton), 0.0))
        sources: list[int] = []
        for name, parent in zip(skeleton.standard, skeleton.parents.tolist(), strict=True):
            sources.append(INDEX.get(name, sources[parent] if parent >= 0 else -1))
        rests = [maths.normalised(rest) for rest in skeleton.rotations.tolist()]
        offsets = corrections_for(STANDARD, RestJoints.of_model(skeleton), sources)
        self._sources, self._rests = np.array(sources), np.array(rests, np.float32)
        # Multiplying by a fixed quaternion on the right is a matrix.
        basis = np.eye(4).tolist()
        self._offsets = np.array([[maths.multiply(e, q) for e in basis] for q in offsets], "f4")
        self.rest = RestPose(
            tuple(s or own for s, own in zip(skeleton.standard, skeleton.names, strict=True)),
            tuple(skeleton.parents.tolist()),
            tuple(map(maths.vec3, positions.tolist())),
            tuple(rests),
        )
        self.size = _height(skeleton, "Head") / humanoid.STANDARD.positions[INDEX["Head"]][1]
        """Its height, as a multiple of the standard's."""
        self.leg_size = _height(skeleton, "Hips") / humanoid.HIPS_HEIGHT

    def rotations(self, standard: NDArray[np.float32]) -> NDArray[np.float32]:
        """Returns an absolute rotation for each of its joints, given those of the standard's."""
        turned = np.einsum("ji,jik->jk", standard[self._sources], self._offsets)
        return np.where(self._sources[:, None] < 0, self._rests, turned)


def is_humanoid(skeleton: Skeleton) -> bool:
    return 0 < _height(skeleton, "Hips") < _height(skeleton, "Head")


def _height(skeleton: Skeleton, name: str) -> float:
    joint = skeleton.find(name)
    return float(skeleton.positions[joint, 1]) - _soles(skeleton) if joint >= 0 else 0.0


def _soles(skeleton: Skeleton) -> float:
    """Most models stand on their origin, but some have their hips there."""
    return float(skeleton.positions[np.array(skeleton.standard) != "", 1].min(initial=0.0))
