"""The packets in which an entity server sends entities and erases them."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import lru_cache

from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.events import EntityRecord
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.properties import defaults_of
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.values import ReadPlan
from worldbridge.scene_sync.overte.wire import PacketError, Reader

HEADER = struct.Struct("<BHQ")
"""Flags, sequence number and time."""
COMPRESSED = 0x40
_MOST_INFLATED = 1 << 16
_LONGEST_BITS = 64
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_TIMES = struct.Struct("<QQ")
_CLAMPED = {"damping": 1.0, "angularDamping": 1.0, "restitution": 1.0, "friction": 10.0}
"""A server keeps each of these between zero and this."""


def read_bits(data: bytes, at: int) -> tuple[int, int]:
    """A count or a set of flags, and where it ends. Its leading ones say how many bytes follow."""
    if (first := data[at]) < 0x80:
        return _REVERSED[first] >> 1, at + 1
    stream = int.from_bytes(data[at : at + _LONGEST_BITS].translate(_REVERSED), "little")
    length = (stream ^ (stream + 1)).bit_length()
    if length > min(_LONGEST_BITS, len(data) - at):
        raise PacketError("a number in it has no end")
    return (stream & ((1 << 8 * length) - 1)) >> length, at + length


def write_bits(number: int) -> bytes:
    """What `read_bits` reads, in the fewest bytes."""
    length = max(-(-number.bit_length() // 7), 1)
    stream = number << length | (1 << length - 1) - 1
    return stream.to_bytes(length, "little").translate(_REVERSED)


def sections_of(payload: bytes) -> Iterator[bytes]:
    reader = Reader(payload)
    if not reader.unpack(HEADER.format)[0] & COMPRESSED and reader.left:
        yield reader.take(reader.left)
    room = _MOST_INFLATED
    while reader.left:
        packed = Reader(reader.take(*reader.unpack("<H")))
        (size,) = packed.unpack(">I")
        if (room := room - size) < 0:
            raise PacketError(f"its sections inflate past the limit of {_MOST_INFLATED:,} bytes")
        inflater = zlib.decompressobj()
        try:
            section = inflater.decompress(packed.take(packed.left), size + 1)
        except zlib.error as error:
            raise PacketError(f"a section does not inflate: {error}") from None
        if len(section) != size or not inflater.eof:
            raise PacketError("a section is not of the size that it declares")
        yield section


def _acted_on(kind: str) -> Container[str]:
    return {*defaults_of(kind), "simulationOwner"}


class Decoder:
    """Decodes entity packets by one protocol's table, and reports bytes that do not fit it."""

    def __init__(
        self, protocol: Protocol, wanted: Callable[[str], Container[str]] = _acted_on
    ) -> None:
        self._protocol, self._wanted = protocol, wanted
        self._plan = lru_cache(maxsize=1024)(self._make_plan)
        self._flagged: defaultdict[str, int] = defaultdict(int)

    def events_of(self, kind: int, payload: bytes) -> Iterator[events.Event]:
        try:
            if kind == Kind.ENTITY_ERASE:
                reader = Reader(payload, HEADER.size)
                yield events.Erased([reader.take(16) for _ in range(*reader.unpack("<H"))])
                return
            for section in sections_of(payload):
                try:
                    yield events.Entities(self.read_section(section))
                except PacketError as error:
                    yield events.TableMismatch(
                        self._mismatch(f"{error}, so some entities are missing")
                    )
        except PacketError as error:
            yield events.Trouble(f"the entity server sent a damaged packet: {error}")

    def check_for_absent_properties(self) -> Iterator[events.Trouble]:
        """Warns of properties that never came. A server sends all, so the table may be wrong."""
        for kind, flags in self._flagged.items():
            if absent := [p.name for p in self._protocol.properties[kind] if not flags >> p.id & 1]:
                names = ", ".join(absent[:4])
                yield events.Trouble(self._mismatch(f"no {kind} entity came with {names}"))

    def read_section(self, data: bytes) -> list[EntityRecord]:
        """Reads a section's entities. They have no lengths, so it must end where the last does."""
        try:
            octal_code, with_data, _, following, count = struct.unpack_from("<BBBBH", data)
            if octal_code or with_data or following:
                raise PacketError("a section is not the root of the tree")
            records, at = [], 6
            for _ in range(count):
                record, at = self._read_entity(data, at)
                records.append(record)
        except (struct.error, IndexError):
            raise PacketError("an entity runs past the end of its section") from None
        if at != len(data):
            raise PacketError("a section does not end where its last entity does")
        return records

    def read_entity(self, data: bytes) -> EntityRecord:
        """Reads an entity that stands alone, as one that a person wears does."""
        try:
            record, at = self._read_entity(data, 0)
        except (struct.error, IndexError):
            raise PacketError("it ends too soon") from None
        if at != len(data):
            raise PacketError("it does not end where its last property does")
        return record

    def _read_entity(self, data: bytes, start: int) -> tuple[EntityRecord, int]:
        number, at = read_bits(data, start + 16)
        created, edited = _TIMES.unpack_from(data, at)
        _, at = read_bits(data, at + _TIMES.size)
        simulated_after, at = read_bits(data, at)
        flags, at = read_bits(data, at)
        kind, plan = self._plan(number, flags)
        values, at = plan.read(data, at)
        # A wrong table can fall back in step by chance, but it garbles these values on the way.
        for name, most in _CLAMPED.items():
            if (value := values.get(name, 0.0)) < 0 or value > most:
                raise PacketError(f"a {kind} has an impossible {name}")
        if shape := values.get("shape"):
            values["shape"] = shape.lower()  # the oldest protocol spells it out
        simulated = (edited + simulated_after) / 1e6
        return EntityRecord(data[start : start + 16], kind, created / 1e6, simulated, values), at

    def _make_plan(self, number: int, flags: int) -> tuple[str, ReadPlan]:
        types = self._protocol.types
        if number >= len(types) or (kind := types[number]) not in self._protocol.properties:
            raise PacketError("an entity is of a type that the table lacks")
        present = [p for p in self._protocol.properties[kind] if flags >> p.id & 1]
        if unknown := flags & ~sum(1 << p.id for p in present):
            raise PacketError(
                f"a {kind} has property {unknown.bit_length() - 1}, which the table lacks"
            )
        self._flagged[kind] |= flags
        return kind, ReadPlan(present, self._wanted(kind))

    def _mismatch(self, detail: str) -> str:
        return (
            f"the table for Overte protocol {self._protocol.number} does not fit this domain: "
            f"{detail} (please report it, with a file from "
            "'worldbridge inspect ADDRESS --record FILE')"
        )
