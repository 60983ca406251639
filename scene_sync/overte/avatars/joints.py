"""A person's joints, as the records so far have left them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.avatars.records import Record, mask_bytes

_SIX_BYTES = np.dtype("V6")
_LONGEST_TRANSLATION = 1e9

JointPose = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Absolute rotations, and translations from each joint's parent. NaN means at rest."""


class Joints:
    def __init__(self) -> None:
        self._start_over(0)

    def _start_over(self, total: int) -> None:
        self.total = total
        self.rotations = np.zeros(total, _SIX_BYTES)
        self.translations = np.zeros((total, 3), np.float32)
        self._rotated = self._translated = 0
        """Masks of the joints that have been given a value. The packet with one may be lost."""
        self._rotations_at_rest = self._translations_at_rest = 0

    @property
    def posed(self) -> tuple[int, int]:
        """Masks of the joints whose rotation, and whose translation, is not at rest."""
        return (
            self._rotated & ~self._rotations_at_rest,
            self._translated & ~self._translations_at_rest,
        )

    def take(self, record: Record) -> None:
        if changes := record.joints:
            if changes.total != self.total:  # they have changed their model
                self._start_over(changes.total)
            if mask := changes.rotated:
                self.rotations[self._chosen(mask)] = np.frombuffer(changes.rotations, _SIX_BYTES)
                self._rotated |= mask
                self._rotations_at_rest &= ~mask
            largest = changes.largest_translation
            if (mask := changes.translated) and abs(largest) < _LONGEST_TRANSLATION:
                moved = coding.read_translations(changes.translations, largest)
                self.translations[self._chosen(mask)] = moved
                self._translated |= mask
                self._translations_at_rest &= ~mask
        if (rest := record.at_rest) and rest.total == self.total:
            self._rotations_at_rest, self._translations_at_rest = rest.rotations, rest.translations

    def _chosen(self, mask: int) -> NDArray[np.bool_]:
        return coding.read_mask(mask_bytes(mask, self.total), self.total)


def poses_of(people: Sequence[Joints]) -> list[JointPose]:
    """Decodes the joints of one or more people together, which costs little more than one's."""
    starts = [0, *accumulate(joints.total for joints in people)]
    rotations = coding.read_rotations(b"".join(joints.rotations.tobytes() for joints in people))
    translations = np.concatenate([joints.translations for joints in people])
    rotated = translated = 0
    for start, joints in zip(starts, people, strict=False):
        own_rotated, own_translated = joints.posed
        rotated |= own_rotated << start
        translated |= own_translated << start
    for values, posed in ((rotations, rotated), (translations, translated)):
        values[~coding.read_mask(mask_bytes(posed, starts[-1]), starts[-1])] = np.nan
    return [(rotations[start:end], translations[start:end]) for start, end in pairwise(starts)]
