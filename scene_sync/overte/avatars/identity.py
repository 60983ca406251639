"""AvatarIdentity messages, which carry people's names. They are big-endian."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import Reader, qt_text

_LAST_WITH_ATTACHMENTS = 54
_NULL_TEXT = b"\xff" * 4
_GAZE_SNAPS = 2
_ATTACHMENT_NUMBERS = 8 * 8 + 1  # a translation, a rotation and a scale, as doubles, and a flag


class Identity(NamedTuple):
    id: bytes
    sequence: int
    name: str
    session_name: str
    """The name as the mixer has made it unique."""


def read_identities(payload: bytes, protocol: Protocol) -> Iterator[Identity]:
    reader = Reader(payload)
    while reader.left:
        identity, sequence = reader.unpack(">16sI")
        for _ in range(reader.unpack(">I")[0] if _has_attachments(protocol) else 0):
            _url, _joint = reader.qt_bytes(), reader.qt_text()
            reader.take(_ATTACHMENT_NUMBERS)
        name, session_name, _flags = reader.qt_text(), reader.qt_text(), reader.take(4)
        yield Identity(identity, sequence, name, session_name)


def write_identity(identity: bytes, sequence: int, name: str, protocol: Protocol) -> bytes:
    start = identity + struct.pack(">I", sequence) + bytes(4 * _has_attachments(protocol))
    return start + qt_text(name) + _NULL_TEXT + struct.pack(">I", _GAZE_SNAPS)


def _has_attachments(protocol: Protocol) -> bool:
    return protocol.versions[Kind.AVATAR_IDENTITY] <= _LAST_WITH_ATTACHMENTS
