"""The joints of a model that can be posed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, slots=True)
class Skeleton:
    """Every node of a model, in the order that Overte numbers them, which puts parents first.

    All is in the model's frame, in metres. A humanoid faces +Z with its left hand at +X, whichever
    way its file faced.
    """

    names: tuple[str, ...]
    """As the file has them."""
    standard: tuple[str, ...]
    """Each joint's standard humanoid name, such as `LeftForeArm`, or "". None is there twice."""
    parents: NDArray[np.int32]
    """-1 for a root."""
    positions: NDArray[np.float32]
    """(joints, 3), at rest."""
    rotations: NDArray[np.float32]
    """(joints, 4), at rest: absolute, and with a `.fst`'s offsets, as Overte would send them."""
    row_joints: NDArray[np.int32]
    """The joint that moves each row of the palette. Parts use its rows as they do a clip's."""
    binds: NDArray[np.float32]
    """(rows, 3, 4): the palette at rest, each a joint's matrix times an inverse bind matrix."""
    radii: NDArray[np.float32]
    """For each row, how far from its joint is the farthest vertex that it moves."""
    units: NDArray[np.float32]
    """The metres in one unit of each joint's translation, as the file and Overte measure it."""

    @property
    def unit(self) -> float:
        """The metres in one unit of the hips' translation."""
        return float(self.units[max(self.find("Hips"), 0)])

    def find(self, name: str) -> int:
        """Returns the joint with this standard name, or else with this name in the file, or -1."""
        for names in (self.standard, self.names):
            if name and name in names:
                return names.index(name)
        return -1
