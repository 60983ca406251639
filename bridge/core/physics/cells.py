"""The cubic cells of space around which colliders are built."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.kernels import kernel
from worldbridge.core.physics.shapes import Floats

Keys = NDArray[np.int64]
_SIDE = 3.0
_SHIFT = 0.013
"""Keeps borders off round numbers. What stands at a height of 0 would cross one in every tick."""
_HASH = np.array([0x61C8864680B583EB, 0x3D4D51C2D82B14B1, 0x165667B19E3779F9])
"""A cell's key is the dot product of its coordinates with this, so a step adds a constant to it."""
_NEIGHBOURS = np.array(list(product((0, -1, 1), repeat=3))) @ _HASH
_ITSELF = _NEIGHBOURS[:1]
_REGION = np.array([[-1], [2]])


class Cells:
    """The cells that hold some points."""

    def __init__(self, points: Floats) -> None:
        self._keys, firsts = np.unique(_keys_of(points), return_index=True)
        corners = np.floor((points[firsts, None] + _SHIFT) / _SIDE)
        self.regions: Floats = (corners + _REGION) * _SIDE
        """For each, the low and the high corner of the box that its neighbours fill."""

    def hold(self, points: Floats) -> bool:
        """Whether every point is in one of them."""
        return not len(points) or _all_found(_keys_of(points), _ITSELF, self._keys)

    def adjoin(self, others: "Cells") -> bool:
        """Whether each of the others is one of them, or next to one."""
        return _all_found(others._keys, _NEIGHBOURS, self._keys)


@kernel
def _keys_of(points: Floats) -> Keys:
    keys = np.zeros(len(points), np.int64)
    for index in range(len(points)):
        for i in range(3):
            keys[index] += math.floor((points[index, i] + _SHIFT) / _SIDE) * _HASH[i]
    return keys


@kernel
def _all_found(keys: Keys, steps: Keys, known: Keys) -> bool:
    """Whether some step takes each key to one that is known. Those are sorted."""
    for key in keys:
        for step in steps:
            low, high = 0, len(known)
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if known[middle] < key + step else (low, middle)
            if low < len(known) and known[low] == key + step:
                break
        else:
            return False
    return True
