"""Avatar records: the parts of one person's pose that have changed.

Most parts are replaced before anything reads them, so they stay bytes until they are needed.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.wire import PacketError

VECTOR = struct.Struct("<3f")
CAPSULE = struct.Struct("<6f")
"""The radius, half height and radius of a person, and its offset from their position."""
CONTROLLER = struct.Struct("<6s3h")
"""A rotation, and a position in 4096ths of a metre."""
_PART_SIZES = (12, 24, 6, 2, 12, 1, 20, 2, 18, 12, 24)
_FACE, _JOINTS, _AT_REST, _FAR_GRABS = (1 << bit for bit in range(11, 15))
_FAR_GRABS_SIZE = 84
_FLOAT = struct.Struct("<f")


class Parts(NamedTuple):
    """The parts of a fixed size, in the order of their flags. One that is left out is empty."""

    position: bytes = b""
    capsule: bytes = b""
    rotation: bytes = b""
    scale: bytes = b""
    gaze: bytes = b""
    loudness: bytes = b""
    play_space: bytes = b""
    options: bytes = b""
    parent: bytes = b""
    local_position: bytes = b""
    controllers: bytes = b""


class JointChanges(NamedTuple):
    """Some joints' new values. Bit i of a mask stands for joint i."""

    total: int
    rotated: int
    rotations: bytes
    translated: int
    largest_translation: float
    translations: bytes


class AtRest(NamedTuple):
    """Masks of the joints that are at rest, whatever values they were given."""

    total: int
    rotations: int
    translations: int


class Record(NamedTuple):
    parts: Parts
    joints: JointChanges | None = None
    far_grabs: bytes = b""
    at_rest: AtRest | None = None


def read_records(payload: bytes) -> Iterator[tuple[bytes, Record]]:
    """Each record of a BulkAvatarData packet, with its avatar's UUID."""
    at = 0
    while at < len(payload):
        record, end = read_record(payload, at + 16)
        yield payload[at : at + 16], record
        at = end


def read_record(data: bytes, at: int) -> tuple[Record, int]:
    """A record, and where it ends."""
    joints, far_grabs, at_rest = None, b"", None
    try:
        flags = data[at] | data[at + 1] << 8
        if flags > 0x7FFF:
            raise PacketError("an avatar has a part that the protocol lacks")
        layout = _layout(flags % _FACE)
        parts = Parts._make(layout.unpack_from(data, at + 2))
        at += 2 + layout.size
        if flags & _FACE:
            at += 17 + 4 * data[at + 16]
        if flags & _JOINTS:
            joints, at = _read_joints(data, at)
            if flags & _FAR_GRABS:
                far_grabs = data[at : (at := at + _FAR_GRABS_SIZE)]
        if flags & _AT_REST:
            total = data[at]
            rotations, at = _read_mask(data, at + 1, total)
            translations, at = _read_mask(data, at, total)
            at_rest = AtRest(total, rotations, translations)
    except (IndexError, struct.error):
        at = len(data) + 1
    if at > len(data):
        raise PacketError("an avatar runs past its end")
    return Record(parts, joints, far_grabs, at_rest), at


@cache
def _layout(flags: int) -> struct.Struct:
    sizes = (size * (flags >> bit & 1) for bit, size in enumerate(_PART_SIZES))
    return struct.Struct("".join(f"{size}s" for size in sizes))


def _read_mask(data: bytes, at: int, total: int) -> tuple[int, int]:
    end = at + (total + 7) // 8
    return int.from_bytes(data[at:end], "little") & (1 << total) - 1, end


def _read_joints(data: bytes, at: int) -> tuple[JointChanges, int]:
    total = data[at]
    rotated, at = _read_mask(data, at + 1, total)
    rotations = data[at : (at := at + 6 * rotated.bit_count())]
    translated, at = _read_mask(data, at, total)
    (largest,) = _FLOAT.unpack_from(data, at)
    translations = data[at + 4 : (at := at + 4 + 6 * translated.bit_count())]
    return JointChanges(total, rotated, rotations, translated, largest, translations), at


def write_record(record: Record) -> bytes:
    flags = sum(1 << bit for bit, part in enumerate(record.parts) if part)
    data = b"".join(record.parts)
    if joints := record.joints:
        flags |= _JOINTS
        data += bytes([joints.total]) + mask_bytes(joints.rotated, joints.total) + joints.rotations
        data += mask_bytes(joints.translated, joints.total)
        data += _FLOAT.pack(joints.largest_translation) + joints.translations + record.far_grabs
        flags |= _FAR_GRABS if record.far_grabs else 0
    if rest := record.at_rest:
        flags |= _AT_REST
        data += bytes([rest.total]) + mask_bytes(rest.rotations, rest.total)
        data += mask_bytes(rest.translations, rest.total)
    return struct.pack("<H", flags) + data


def mask_bytes(mask: int, total: int) -> bytes:
    return mask.to_bytes((total + 7) // 8, "little")


def whole_pose(
    rotations: NDArray[np.floating], translations: NDArray[np.floating]
) -> tuple[JointChanges, AtRest]:
    """What to send for a value of each joint, where NaN means at rest."""
    total, every = len(rotations), (1 << len(rotations)) - 1
    turned, moved = np.isfinite(rotations).all(axis=1), np.isfinite(translations).all(axis=1)
    rotated, translated = (int.from_bytes(coding.write_mask(m), "little") for m in (turned, moved))
    shares, largest = coding.write_translations(translations[moved])
    changes = JointChanges(
        total, rotated, coding.write_rotations(rotations[turned]), translated, largest, shares
    )
    return changes, AtRest(total, every ^ rotated, every ^ translated)
