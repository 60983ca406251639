"""The header that follows the transport's: a packet's type, version, sender and hash."""

import hmac
import struct
from enum import IntEnum
from typing import NamedTuple

from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import PacketError


class Kind(IntEnum):
    """The packet types that a visitor uses."""

    DOMAIN_LIST = 2
    PING = 3
    PING_REPLY = 4
    KILL_AVATAR = 5
    AVATAR_DATA = 6
    MIXED_AUDIO = 8
    MICROPHONE_AUDIO = 9
    BULK_AVATAR_DATA = 11
    SILENT_AUDIO = 12
    LIST_REQUEST = 13
    DENIED = 16
    MUTE_ENVIRONMENT = 17
    PATH_QUERY = 19
    PATH_RESPONSE = 20
    ADDED_NODE = 21
    ICE_PEER = 22
    ICE_QUERY = 23
    OCTREE_STATS = 24
    SET_TRAITS = 25
    NOISY_MUTE = 28
    AVATAR_IDENTITY = 29
    IGNORE = 30
    CONNECT_REQUEST = 31
    NACK = 34
    AUDIO_ENVIRONMENT = 36
    EDIT_NACK = 37
    ICE_PING = 39
    ICE_PING_REPLY = 40
    ENTITY_DATA = 41
    ENTITY_QUERY = 42
    ENTITY_ERASE = 44
    TOKEN = 46
    ASSET_GET = 49
    ASSET_REPLY = 50
    ASSET_INFO = 53
    ASSET_INFO_REPLY = 54
    DISCONNECT = 55
    REMOVED_NODE = 56
    MESSAGES_DATA = 57
    MESSAGES_SUBSCRIBE = 58
    MESSAGES_UNSUBSCRIBE = 59
    MAPPING_GET = 61
    MAPPING_REPLY = 62
    NEGOTIATE_AUDIO = 64
    SELECTED_AUDIO = 65
    RADIUS_IGNORE = 69
    AVATAR_QUERY = 72
    ENTITY_PHYSICS = 78
    CALL_METHOD = 92
    PASS_COMPLETE = 99
    BULK_TRAITS = 100
    BULK_TRAITS_ACK = 102


MESSAGES = frozenset(
    {Kind.SET_TRAITS, Kind.AVATAR_IDENTITY, Kind.MAPPING_GET, Kind.CALL_METHOD}
    | {Kind.MESSAGES_DATA, Kind.MESSAGES_SUBSCRIBE, Kind.MESSAGES_UNSUBSCRIBE}
)
"""The types that we send as messages, which may be longer than a datagram."""
# Every type with a shorter header, ours or not: even one that we ignore must be acknowledged.
_UNSOURCED = frozenset(
    {1, 2, 14, 15, 16, 19, 20, 21, 22, 23, 27, 31, 32, 35, 38, 39, 40, 46, 47, 48, 56, 60, 63, 71}
    | {81, *range(83, 91), 95, 96, 97, 104, 105}
)
_UNHASHED = frozenset({13, 33, 34, 37, 42, 55, 67, 68, 70})
_HASH_SIZE = 16


class Packet(NamedTuple):
    kind: int
    version: int
    sender: int | None
    """The local ID of a node."""
    hash: bytes | None
    payload: bytes

    def is_signed_by(self, secret: bytes) -> bool:
        return hmac.compare_digest(self.hash or b"", sign(secret, self.payload))


def sign(secret: bytes, payload: bytes) -> bytes:
    return hmac.digest(secret, payload, "md5")


def read_packet(body: bytes) -> Packet:
    if len(body) < 2:
        raise PacketError("it has no type")
    kind, version = body[:2]
    if kind in _UNSOURCED:
        return Packet(kind, version, None, None, body[2:])
    start = 4 if kind in _UNHASHED else 4 + _HASH_SIZE
    if len(body) < start:
        raise PacketError("its header is cut short")
    return Packet(kind, version, body[2] | body[3] << 8, body[4:start] or None, body[start:])


def write_packet(
    protocol: Protocol, kind: Kind, payload: bytes, sender: int = 0, secret: bytes | None = None
) -> bytes:
    header = bytes([kind, protocol.versions[kind]])
    if kind not in _UNSOURCED:
        header += struct.pack("<H", sender)
        if kind not in _UNHASHED:
            header += sign(secret, payload) if secret else bytes(_HASH_SIZE)
    return header + payload
