"""A visit saved for a bug report: a line that names the format, and then a line of JSON an event.

It holds the entity server's packets without their headers, and so no key, token or hash.
Private user data is blanked.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct, structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.entity_data import COMPRESSED, HEADER, Decoder, sections_of
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.wire import PacketError, short_text

_MAGIC, _VERSION = b"Worldbridge recording ", b"1"
_SEES_PRIVATE_DATA = 1024
_MOST_DAMAGED_LINES = 100_000
_Recorded = (
    events.Heard
    | events.PassBegan
    | events.PassEnded
    | events.Spawn
    | events.Admitted
    | events.Denied
    | events.Lost
    | events.Trouble
)


class RecordingError(WorldbridgeError):
    pass


class Header(Struct):
    address: str


class _Line(Struct):
    t: float
    """On the entity server's clock."""
    event: _Recorded


def is_recording(data: bytes) -> bool:
    return data.startswith(_MAGIC)


class Recorder:
    def __init__(self, path: Path, address: str) -> None:
        self._path, self._private = path, False
        self._decoders = {p.number: Decoder(p, lambda _: {"privateUserData"}) for p in protocols()}
        try:
            if path.is_file() and path.stat().st_size:
                with path.open("rb") as existing:
                    if not is_recording(existing.read(len(_MAGIC))):
                        raise RecordingError(
                            f"{path} exists and is not a recording, so it was kept"
                        )
            self._file = path.open("wb", buffering=0)
        except OSError as error:
            raise RecordingError(f"{path} cannot be written: {error.strerror}") from None
        self._write(_MAGIC + _VERSION + b"\n" + msgspec.json.encode(Header(address)))

    def close(self) -> None:
        self._file.close()

    def note(self, event: events.Event, now: float) -> None:
        if isinstance(event, events.Admitted):
            self._private |= bool(event.permissions & _SEES_PRIVATE_DATA)
        elif self._private and isinstance(event, events.Heard) and event.kind == Kind.ENTITY_DATA:
            event = structs.replace(event, payload=self._blanked(event))
        if type(event) in get_args(_Recorded):  # a replay finds each TableMismatch again
            self._write(msgspec.json.encode({"t": now, "event": event}))

    def _write(self, line: bytes) -> None:
        try:
            self._file.write(line + b"\n")
        except OSError as error:
            raise RecordingError(f"{self._path} cannot be written: {error.strerror}") from None

    def _blanked(self, heard: events.Heard) -> bytes:
        """A section that cannot be read cannot be blanked, and is left out."""
        payload = bytes([heard.payload[0] | COMPRESSED]) + heard.payload[1 : HEADER.size]
        with suppress(PacketError):
            for section in sections_of(heard.payload):
                for record in self._decoders[heard.protocol].read_section(section):
                    secret = short_text(record.values.get("privateUserData", ""))
                    section = section.replace(secret, secret[:2].ljust(len(secret)))
                packed = struct.pack(">I", len(section)) + zlib.compress(section)
                payload += struct.pack("<H", len(packed)) + packed
        return payload


def replay(data: bytes) -> tuple[Header, Iterator[tuple[float, events.Event]]]:
    lines = (line[0] for line in re.finditer(rb"[^\r\n]+", data))  # a list could dwarf the file
    first, header = next(lines, b""), next(lines, b"")
    if (version := first.removeprefix(_MAGIC).strip()) != _VERSION:
        shown = version[:20].decode(errors="replace")
        raise RecordingError(f"the recording is of version {shown}, which this release cannot read")
    try:
        return msgspec.json.decode(header, type=Header), _events(lines)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise RecordingError(f"the recording's header is damaged: {error}") from None


def _events(lines: Iterator[bytes]) -> Iterator[tuple[float, events.Event]]:
    decoders = {protocol.number: Decoder(protocol) for protocol in protocols()}
    now, damaged = 0.0, 0
    for text in lines:
        try:
            line = msgspec.json.decode(text, type=_Line)
        except (msgspec.DecodeError, ValueError, RecursionError):
            if (damaged := damaged + 1) > _MOST_DAMAGED_LINES:
                limit = f"the limit of {_MOST_DAMAGED_LINES:,} damaged lines"
                raise RecordingError(f"the recording is over {limit}") from None
            yield now, events.Trouble("part of the recording is damaged, and was left out")
            continue
        now, event = line.t, line.event
        if not isinstance(event, events.Heard):
            yield now, event
        elif decoder := decoders.get(event.protocol):
            yield from ((now, found) for found in decoder.events_of(event.kind, event.payload))
        else:
            raise RecordingError(f"the recording is in protocol {event.protocol}, which we lack")
