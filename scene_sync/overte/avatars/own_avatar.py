"""The visitor as an Overte avatar: the skeleton that others are to pose, and each record."""

import struct

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import humanoid, maths
from worldbridge.base.humanoid import HALF_TURN, MANNEQUIN, MANNEQUIN_UNIT, RestPose
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TrackedHand
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.people import MOST_JOINTS, RestSkeleton
from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.avatars.records import (
    CAPSULE,
    CONTROLLER,
    VECTOR,
    Parts,
    Record,
    whole_pose,
)
from worldbridge.scene_sync.source.messages import Figure

_MANNEQUIN_HIPS = MANNEQUIN.names.index("Hips")
_CENTIMETRES = 100
_MOST_ROTATIONS_A_PACKET = 128
_RADIUS = 0.19
_GAZE_DISTANCE = 32767.0  # Overte's way to say "straight ahead"
_OPTIONS = struct.pack("<H", 0x04E0)  # others animate our eyes, eyelids and mouth


class OwnAvatar:
    def __init__(self, posed: RestPose, url: str, replaced: bool = False) -> None:
        """`posed` is the skeleton of the figures that will come, and `url` the model others load.

        If the domain has `replaced` our model, we pose the default avatar's joints.
        """
        # Overte's clients ignore a pose whose number of joints is not the model's.
        shown = posed if url and not replaced else MANNEQUIN
        self._is_default = not url
        self._posed_count = len(posed.names)
        self._sources, self._corrections = _retargeting(posed, shown)
        self.skeleton = _relative(shown)
        hips = shown.names.index("Hips") if "Hips" in shown.names else None
        self._hips = (0.0, humanoid.HIPS_HEIGHT, 0.0) if hips is None else shown.positions[hips]

    def record(self, figure: Figure, loudness: float, sequence: int) -> Record:
        root = self._root(figure)
        eyes, hands = figure.tracking.eyes, (figure.tracking.left, figure.tracking.right)
        gaze = maths.add(eyes.position, maths.rotate(eyes.rotation, (0, 0, -_GAZE_DISTANCE)))
        parts = Parts(
            position=VECTOR.pack(*root.position),
            capsule=self._capsule(figure.scale),
            rotation=coding.write_rotations(root.rotation),
            scale=coding.write_ratio(figure.scale),
            gaze=VECTOR.pack(*gaze),
            loudness=coding.write_loudness(loudness),
            options=_OPTIONS,
            controllers=b"".join(_controller(root, hand) for hand in hands) if any(hands) else b"",
        )
        if len(figure.rotations) != 16 * self._posed_count:  # it is still of the model before
            return Record(parts)
        posed = np.frombuffer(figure.rotations, np.float32).reshape(-1, 4)
        rotations = np.einsum("ji,jik->jk", posed[self._sources], self._corrections)
        translations = np.full((len(rotations), 3), np.nan)
        if self._is_default:
            translations[_MANNEQUIN_HIPS] = np.add(self._hips, figure.hips) / MANNEQUIN_UNIT
        joints, at_rest = whole_pose(rotations, translations)
        if len(rotations) > _MOST_ROTATIONS_A_PACKET:  # odd and even joints take turns
            rotations[sequence % 2 :: 2] = np.nan
            joints, _ = whole_pose(rotations, translations)
        return Record(parts, joints, at_rest=at_rest)

    def _root(self, figure: Figure) -> Pose:
        """Where the hips are at rest.

        The hips' translation would be in the units of the model's file. We know those only for the
        default avatar, so any other model is moved as a whole.
        """
        hips = self._hips if self._is_default else maths.add(self._hips, figure.hips)
        offset = maths.rotate(maths.multiply(figure.root.rotation, HALF_TURN), hips)
        return Pose(maths.add(figure.root.position, offset, figure.scale), figure.root.rotation)

    def _capsule(self, scale: float) -> bytes:
        hips = self._hips[1] * scale
        radius, half_height = _RADIUS * hips, 0.87 * hips
        return CAPSULE.pack(radius, half_height - radius, radius, 0, half_height - hips, 0)


def _retargeting(posed: RestPose, shown: RestPose) -> tuple[list[int], NDArray[np.float64]]:
    """The posed joint that each shown one turns with, and a matrix from one rotation to the other.

    A joint that `posed` lacks turns with its parent. With no parent it gets NaN, and stays at rest.
    """
    count = min(len(shown.names), MOST_JOINTS)
    if posed is shown:
        return list(range(count)), np.tile(np.eye(4), (count, 1, 1))
    index = {name: i for i, name in enumerate(posed.names) if name in humanoid.INDEX}
    sources: list[int] = []
    corrections = np.full((count, 4, 4), np.nan)
    for joint, (name, parent) in enumerate(zip(shown.names, shown.parents, strict=True)):
        sources.append(source := index.get(name, sources[parent] if parent >= 0 else -1))
        if source >= 0:
            turn = maths.multiply(maths.inverse(posed.rotations[source]), shown.rotations[joint])
            corrections[joint] = [maths.multiply(axis, turn) for axis in np.eye(4).tolist()]
    return sources, corrections


def _relative(rest: RestPose) -> RestSkeleton:
    """The skeleton as its trait gives it: each joint in its parent's frame, in centimetres."""
    parents = [parent if parent < MOST_JOINTS else -1 for parent in rest.parents[:MOST_JOINTS]]
    translations: list[Vec3] = [
        position
        if parent < 0
        else _in_frame(Pose(rest.positions[parent], rest.rotations[parent]), position)
        for position, parent in zip(rest.positions, parents, strict=False)
    ]
    names, rotations = rest.names[:MOST_JOINTS], rest.rotations[:MOST_JOINTS]
    return RestSkeleton.of(names, parents, rotations, np.multiply(translations, _CENTIMETRES))


def _controller(root: Pose, hand: TrackedHand | None) -> bytes:
    wrist = hand.wrist if hand else root
    rotation = maths.multiply(maths.inverse(root.rotation), wrist.rotation)
    steps = (round(min(max(n, -7.99), 7.99) * 4096) for n in _in_frame(root, wrist.position))
    return CONTROLLER.pack(coding.write_rotations(rotation), *steps)


def _in_frame(frame: Pose, point: Vec3) -> Vec3:
    return maths.rotate(maths.inverse(frame.rotation), maths.subtract(point, frame.position))
