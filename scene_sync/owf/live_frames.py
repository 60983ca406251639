"""Our extension of a room's protocol: bodies, models and voices, as binary frames of MessagePack.

A guest asks for it in `hello`, and the host agrees in `welcome`. Nobody else is sent these frames.
A guest sends one `LiveFrame` in each; the host sends a list of them, each with its sender's id.
"""

import math
from array import array
from typing import Annotated

from msgspec import Meta, Raw, Struct, msgpack

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import FINGER_ANGLES, TrackedHand, Tracking
from worldbridge.scene_sync.owf.values import Amount, Id, Number
from worldbridge.scene_sync.source.voice_frames import LARGEST_OPUS_FRAME, SEQUENCES

LARGEST_FRAME = 4096
LARGEST_BATCH = 1 << 19
_STEPS_A_RADIAN = 40
_LONGEST_BEAM = 100.0
_LONGEST_REACH = 2.5
"""A controller that is farther from the eyes has been put down."""

_Pose = tuple[Number, Number, Number, Number, Number, Number, Number]


class _Hand(Struct, frozen=True, array_like=True):
    wrist: _Pose
    fingers: Annotated[bytes, Meta(min_length=FINGER_ANGLES, max_length=FINGER_ANGLES)]
    pointer: _Pose
    beam: Annotated[float, Meta(ge=0, le=_LONGEST_BEAM)]


class _Frame(Struct, frozen=True, array_like=True, tag=str.lower):
    pass


class Body(_Frame, frozen=True):
    time: Amount
    """Seconds on the sender's own clock."""
    eyes: _Pose
    floor: Number | None
    height: Annotated[float, Meta(ge=0.5, le=3)]
    left: _Hand | None
    right: _Hand | None


class Hidden(_Frame, frozen=True):
    """The guest stays, but has no figure until their next `Body`."""


class Model(_Frame, frozen=True):
    url: Annotated[str, Meta(max_length=1000, pattern=r"(?i)\A(https?://|\Z)")]


class Voice(_Frame, frozen=True):
    time: Amount
    sequence: Annotated[int, Meta(ge=0, lt=SEQUENCES)]
    opus: Annotated[bytes, Meta(max_length=LARGEST_OPUS_FRAME)]
    loudness: Annotated[float, Meta(ge=0, le=1)]


LiveFrame = Body | Hidden | Model | Voice
_decode_frame = msgpack.Decoder(LiveFrame).decode
_decode_batch = msgpack.Decoder(list[tuple[Id, Raw]]).decode


def read_frame(data: bytes | Raw) -> LiveFrame | None:
    """Returns None for a frame that is broken, out of bounds, or of a kind added later."""
    try:
        frame: LiveFrame | None = _decode_frame(data) if len(data) <= LARGEST_FRAME else None
    except (ValueError, RecursionError):
        return None
    return frame


def write_batch(relayed: list[bytes]) -> bytes:
    return msgpack.encode(list(map(Raw, relayed)))


def read_batch(data: bytes) -> list[tuple[int, LiveFrame]]:
    """Returns each frame that can be read, with its sender."""
    try:
        relayed = _decode_batch(data) if len(data) <= LARGEST_BATCH else []
    except (ValueError, RecursionError):
        return []
    return [(sender, frame) for sender, raw in relayed if (frame := read_frame(raw))]


def body_of(tracking: Tracking, time: float) -> Body:
    floor = tracking.floor if math.isfinite(tracking.floor) else None
    left, right = (_packed(hand) if hand else None for hand in (tracking.left, tracking.right))
    return Body(time, _flat(tracking.eyes), floor, tracking.height, left, right)


def tracking_of(body: Body) -> Tracking:
    left, right = (_unpacked(hand, body.eyes) if hand else None for hand in (body.left, body.right))
    floor = math.nan if body.floor is None else body.floor
    return Tracking(_pose(body.eyes), floor, body.height, left, right)


def _packed(hand: TrackedHand) -> _Hand:
    steps = array("b", (round(angle * _STEPS_A_RADIAN) for angle in hand.fingers))
    beam = min(hand.beam, _LONGEST_BEAM)
    return _Hand(_flat(hand.wrist), steps.tobytes(), _flat(hand.pointer), beam)


def _unpacked(hand: _Hand, eyes: _Pose) -> TrackedHand | None:
    if max(math.dist(pose[:3], eyes[:3]) for pose in (hand.wrist, hand.pointer)) > _LONGEST_REACH:
        return None
    angles = tuple(step / _STEPS_A_RADIAN for step in array("b", hand.fingers))
    return TrackedHand(_pose(hand.wrist), angles, _pose(hand.pointer), hand.beam)


def _flat(pose: Pose) -> _Pose:
    return pose.position + pose.rotation


def _pose(values: _Pose) -> Pose:
    return Pose(values[:3], maths.normalised(values[3:]))
