"""People's joints, as the records so far have left them.

A call to NumPy costs more than one person's joints do, so changes wait and are applied together.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.avatars.records import JointChanges, Record, mask_bytes

_LONGEST_TRANSLATION = 1e9
_NO_CHANGES = JointChanges(0, 0, b"", 0, 0.0, b"")

JointPose = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Absolute rotations, and translations from each joint's parent. NaN means at rest."""


class Joints:
    def __init__(self) -> None:
        self._start_over(0)

    def _start_over(self, total: int) -> None:
        self.total = total
        self.rotations, self.translations = bytes(6 * total), bytes(12 * total)
        """As they came, and as float32."""
        self.changes: list[JointChanges] = []
        """Those that `poses_of` has yet to apply."""
        self._rotated = self._translated = 0
        """Masks of the joints that have been given a value. The packet with one may be lost."""
        self.rotated = self.translated = 0
        """Those of them that are not at rest."""

    def take(self, record: Record) -> None:
        if (changes := record.joints) and abs(changes.largest_translation) < _LONGEST_TRANSLATION:
            if changes.total != self.total:  # they have changed their model
                self._start_over(changes.total)
            self.changes.append(changes)
            self._rotated |= changes.rotated
            self._translated |= changes.translated
            self.rotated |= changes.rotated
            self.translated |= changes.translated
        if (rest := record.at_rest) and rest.total == self.total:
            self.rotated = self._rotated & ~rest.rotations
            self.translated = self._translated & ~rest.translations


def poses_of(people: Sequence[Joints]) -> list[JointPose]:
    """Applies each person's changes, and returns their poses."""
    starts = [0, *accumulate(joints.total for joints in people)]

    def chosen(masks: Iterable[int]) -> NDArray[np.bool_]:
        joined = sum(mask << start for mask, start in zip(masks, starts, strict=False))
        return coding.read_mask(mask_bytes(joined, starts[-1]), starts[-1])

    packed = np.frombuffer(bytearray().join(joints.rotations for joints in people), "V6")
    vectors = bytearray().join(joints.translations for joints in people)
    translations = np.frombuffer(vectors, np.float32).reshape(-1, 3)
    for changes in zip_longest(*(joints.changes for joints in people), fillvalue=_NO_CHANGES):
        _, rotated, rotations, translated, largest, shares = zip(*changes, strict=True)
        packed[chosen(rotated)] = np.frombuffer(b"".join(rotations), "V6")
        sizes = np.repeat(largest, [mask.bit_count() for mask in translated])[:, None]
        translations[chosen(translated)] = coding.read_translations(b"".join(shares), sizes)
    for joints, (start, end) in zip(people, pairwise(starts), strict=True):
        joints.rotations = packed[start:end].tobytes()
        joints.translations = translations[start:end].tobytes()
        joints.changes.clear()
    quaternions = coding.read_rotations(packed.tobytes())
    quaternions[~chosen(joints.rotated for joints in people)] = np.nan
    translations[~chosen(joints.translated for joints in people)] = np.nan
    return [(quaternions[start:end], translations[start:end]) for start, end in pairwise(starts)]
