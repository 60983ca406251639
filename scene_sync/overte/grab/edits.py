"""The packets in which we edit entities, and the answer to the server's list of lost ones."""

import struct
from collections.abc import Callable, Iterable

from worldbridge.scene_sync.overte.entity_data import write_bits
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.values import write_value
from worldbridge.scene_sync.overte.wire import PacketError

_HEADER = struct.Struct("<HQ")
_ROOM = 1150
_SEQUENCES = 1 << 16
_REMEMBERED, _MOST_ANSWERS = 1000, 64
_OCTAL_CODE, _NO_DELTA = b"\1\0", b"\0"


def write_edit(
    protocol: Protocol, identity: bytes, kind: str, values: Properties, microseconds: int
) -> bytes:
    """One entity's record. Its time is on the server's clock."""
    present = [p for p in protocol.properties[kind] if p.name in values]
    return b"".join(
        (
            _OCTAL_CODE + struct.pack("<Q", microseconds) + identity,
            write_bits(protocol.types.index(kind)) + _NO_DELTA,
            write_bits(sum(1 << p.id for p in present)),
            *(write_value(values[p.name], p.encoding) for p in present),
        )
    )


class EditSender:
    """Numbers our physics edits, and sends them unreliably, as Overte's own client does."""

    def __init__(self, send: Callable[[Kind, bytes], None]) -> None:
        self._send, self._count = send, 0

    def send(self, records: Iterable[bytes], microseconds: int) -> None:
        bodies: list[bytes] = []
        for record in records:
            if bodies and len(bodies[-1]) + len(record) <= _ROOM:
                bodies[-1] += record
            else:
                bodies.append(record)
        for body in bodies:
            header = _HEADER.pack(self._count % _SEQUENCES, microseconds)
            self._send(Kind.ENTITY_PHYSICS, header + body)
            self._count += 1

    def answer_nack(self, payload: bytes, microseconds: int) -> bool:
        """Fills the gaps with empty packets. Returns whether any of ours was lost.

        A server applies edits as they come, so an old one sent again would undo the newer ones.
        """
        if len(payload) % 2:
            raise PacketError("its list of lost edits ends in half a number")
        recent = min(self._count, _REMEMBERED)
        listed = {number for (number,) in struct.iter_unpack("<H", payload)}
        lost = sorted(n for n in listed if (self._count - 1 - n) % _SEQUENCES < recent)
        for number in lost[:_MOST_ANSWERS]:
            self._send(Kind.ENTITY_PHYSICS, _HEADER.pack(number, microseconds))
        return bool(lost)
