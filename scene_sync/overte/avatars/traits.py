"""Traits: what seldom changes about a person, namely their model, skeleton, entities and grabs."""

import math
import struct
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.people import RestSkeleton
from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.wire import PacketError, Reader

_END, _DELETED = -1, -1
_NO_PARENT = 65535
_ROOT_BONE, _BONE, _OTHER_ROOT = 0, 1, 2
_SKELETON_HEADER = "<ffBH"
_JOINT = np.dtype(
    [
        ("name_start", "<u2"),
        ("name_length", "u1"),
        ("kind", "u1"),
        ("translation", "V6"),
        ("rotation", "V6"),
        ("scale", "V2"),
        ("index", "<u2"),
        ("parent", "<u2"),
    ]
)
_LONGEST_JOINT_NAME = 100  # so that 255 joints fit a trait
_FARTHEST = 1e9


class TraitKind(IntEnum):
    MODEL = 0
    SKELETON = 1
    ENTITY = 2
    GRAB = 3


class Trait(NamedTuple):
    kind: TraitKind
    version: int
    instance: bytes
    """The UUID of an entity or a grab, since a person may have several. Otherwise empty."""
    data: bytes | None
    """None if it has been deleted."""


class Grab(NamedTuple):
    target: bytes
    joint: int
    hand: str
    offset: Pose


def read_bulk_traits(reader: Reader) -> Iterator[tuple[bytes, Trait]]:
    """Each trait that follows the message's sequence number, with its owner's UUID."""
    while reader.left:
        owner = reader.take(16)
        while (kind := reader.unpack("b")[0]) != _END:
            yield owner, read_trait(reader, kind)


def read_trait(reader: Reader, kind: int) -> Trait:
    if not TraitKind.MODEL <= kind <= TraitKind.GRAB:
        raise PacketError(f"an avatar has a trait of type {kind}, which the protocol lacks")
    version, instance, size = reader.unpack("<i16sh" if kind >= TraitKind.ENTITY else "<i0sh")
    data = None if size == _DELETED else reader.take(size)
    return Trait(TraitKind(kind), version, instance, data)


def write_traits(version: int, traits: Mapping[TraitKind, bytes]) -> bytes:
    """A SetAvatarTraits message for our model or skeleton."""
    written = (struct.pack("<bh", kind, len(data)) + data for kind, data in traits.items())
    return struct.pack("<i", version) + b"".join(written)


def read_skeleton(data: bytes) -> RestSkeleton:
    reader = Reader(data)
    largest, _, count, names_size = reader.unpack(_SKELETON_HEADER)
    joints = np.frombuffer(reader.take(count * _JOINT.itemsize), _JOINT)
    text = reader.take(names_size)
    if reader.left:
        raise PacketError("it does not end where its names do")
    roots = np.isin(joints["kind"], (_ROOT_BONE, _OTHER_ROOT)) | (joints["parent"] == _NO_PARENT)
    parents = np.where(roots, -1, joints["parent"].astype(int))
    if not abs(largest) < _FARTHEST or (parents >= np.arange(count)).any():
        raise PacketError("its size is not finite, or a joint comes before its parent")
    spans = zip(joints["name_start"].tolist(), joints["name_length"].tolist(), strict=True)
    return RestSkeleton.of(
        tuple(text[start : start + length].decode(errors="replace") for start, length in spans),
        parents,
        coding.read_rotations(joints["rotation"].tobytes()),
        coding.read_translations(joints["translation"].tobytes(), largest),
    )


def write_skeleton(skeleton: RestSkeleton) -> bytes:
    names = [name.encode(errors="replace")[:_LONGEST_JOINT_NAME] for name in skeleton.names]
    lengths, parents = np.array([len(name) for name in names]), np.array(skeleton.parents)
    shares, largest = coding.write_translations(np.frombuffer(skeleton.translations, np.float32))
    rotations = coding.write_rotations(np.frombuffer(skeleton.rotations, np.float32))
    joints = np.zeros(len(names), _JOINT)
    joints["name_start"], joints["name_length"] = lengths.cumsum() - lengths, lengths
    joints["kind"] = np.where(parents < 0, _ROOT_BONE, _BONE)
    joints["translation"] = np.frombuffer(shares, "V6")
    joints["rotation"] = np.frombuffer(rotations, "V6")
    joints["scale"] = np.void(coding.write_ratio(1.0))
    joints["index"], joints["parent"] = np.arange(len(names)), parents % (_NO_PARENT + 1)
    header = struct.pack(_SKELETON_HEADER, largest, 1.0, len(names), lengths.sum())
    return header + joints.tobytes() + b"".join(names)


def read_grab(data: bytes) -> Grab:
    reader = Reader(data)
    encoding, _holder, target, joint = reader.unpack(">i16s16si")
    hand, numbers = reader.qt_text(), reader.unpack(">7d")
    if encoding != 1 or reader.left or not math.hypot(*numbers) < _FARTHEST:
        raise PacketError("it is of an unknown form, or its offset is not finite")
    offset = Pose(maths.vec3(numbers[:3]), maths.normalised(numbers[3:]))
    return Grab(target, joint % 65536, hand, offset)
