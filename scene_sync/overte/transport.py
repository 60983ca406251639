"""Overte's reliable layer over UDP. Bytes and times go in; bytes come out. It does no I/O."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from worldbridge.scene_sync.overte.wire import PacketError, Reader

SEQUENCES = 1 << 27
_CONTROL, _RELIABLE, _MESSAGE = 1 << 31, 1 << 30, 1 << 29
_MESSAGE_NUMBERS = 1 << 30
_MORE_FOLLOW = 0b10
_KEYS = (b"", b"tessirbc", b"adraribs", b"namffuhr")
_WINDOW = 32_768
_MOST_IN_FLIGHT = 16
_PART_OVERHEAD = 256
_UNANNOUNCED_BYTES = 1 << 16
_HANDSHAKE_PAUSE = 0.1
_FIRST_RESEND, _LATEST_RESEND = 0.2, 2.0


class Signal(IntEnum):
    ACK = 0
    HANDSHAKE = 1
    HANDSHAKE_ACK = 2
    HANDSHAKE_REQUEST = 3


class Control(NamedTuple):
    signal: int
    sequence: int = 0

    def __bytes__(self) -> bytes:
        start = struct.pack("<I", _CONTROL | self.signal << 16)
        bare = self.signal == Signal.HANDSHAKE_REQUEST
        return start if bare else start + struct.pack("<I", self.sequence)


class Part(NamedTuple):
    message: int
    number: int
    last: bool


class Data(NamedTuple):
    sequence: int
    reliable: bool
    part: Part | None
    body: bytes


def read_datagram(datagram: bytes) -> Control | Data:
    reader = Reader(datagram)
    (word,) = reader.unpack("<I")
    if word & _CONTROL:
        signal = word >> 16 & 0x7FFF
        bare = signal == Signal.HANDSHAKE_REQUEST
        return Control(signal, 0 if bare else reader.unpack("<I")[0] % SEQUENCES)
    part = None
    if word & _MESSAGE:
        message, number = reader.unpack("<II")
        part = Part(message % _MESSAGE_NUMBERS, number, not (message >> 30 & _MORE_FOLLOW))
    body = datagram[reader.at :]
    if key := _KEYS[word >> 27 & 3]:
        pad = (key * (len(body) // 8 + 1))[: len(body)]
        body = (int.from_bytes(body) ^ int.from_bytes(pad)).to_bytes(len(body))
    return Data(word % SEQUENCES, bool(word & _RELIABLE), part, body)


def unreliable(body: bytes) -> bytes:
    """The datagram for an unreliable packet. Its sequence number is 0, since nobody reads it."""
    return bytes(4) + body


class OverrunError(PacketError):
    """A peer's unfinished messages are larger than anything that it was asked for."""


@dataclass
class _Message:
    parts: dict[int, bytes] = field(default_factory=dict)
    count: int | None = None
    weight: int = 0


class Receiver:
    """Acknowledges the reliable packets from one address, and joins them into messages."""

    def __init__(self, send: Callable[[bytes], None], expected_bytes: int = 0) -> None:
        self._send = send
        self.expected_bytes = expected_bytes
        """How much the peer has been asked for. Only short messages may come besides."""
        self._first: int | None = None
        self._unbroken = 0
        """The last sequence number with no gap before it."""
        self._ahead: set[int] = set()
        self._messages: dict[int, _Message] = {}
        self._refused: set[int] = set()
        self.held = 0
        """The size of the unfinished messages."""

    @property
    def has_gap(self) -> bool:
        return bool(self._ahead)

    def handshake(self, first: int) -> bool:
        """True if the peer has started over."""
        again = self._first not in (None, first)
        if first != self._first:
            self._first, self._unbroken = first, (first - 1) % SEQUENCES
            self._ahead, self._refused, self._messages, self.held = set(), set(), {}, 0
        self._send(bytes(Control(Signal.HANDSHAKE_ACK, first)))
        return again

    def accept(self, data: Data, payload: bytes) -> bytes | None:
        """The payload, or that of the message which it completes; None if there is nothing new."""
        if self._first is None:
            self._send(bytes(Control(Signal.HANDSHAKE_REQUEST)))
            return None
        lead = (data.sequence - self._unbroken) % SEQUENCES
        if new := 0 < lead <= _WINDOW and data.sequence not in self._ahead:
            self._ahead.add(data.sequence)
            while (following := (self._unbroken + 1) % SEQUENCES) in self._ahead:
                self._ahead.remove(following)
                self._unbroken = following
        self._send(bytes(Control(Signal.ACK, self._unbroken)))
        if not new:
            return None
        return payload if data.part is None else self._join(data.part, payload)

    def _join(self, part: Part, payload: bytes) -> bytes | None:
        if part.message in self._refused:
            return None
        if part.last and not part.number:
            return payload
        limit = self.expected_bytes * 3 // 2 + _UNANNOUNCED_BYTES
        if self.held + len(payload) + _PART_OVERHEAD > limit:
            self._refused, self._messages, self.held = {part.message, *self._messages}, {}, 0
            raise OverrunError(
                f"its unfinished messages are over the limit of {limit:,} bytes, "
                "which follows from the sizes that it announced"
            )
        message = self._messages.setdefault(part.message, _Message())
        message.parts[part.number] = payload
        message.weight += len(payload) + _PART_OVERHEAD
        self.held += len(payload) + _PART_OVERHEAD
        if part.last:
            message.count = part.number + 1
        if len(message.parts) != message.count:
            return None
        self.held -= self._messages.pop(part.message).weight
        if max(message.parts) >= len(message.parts):
            raise PacketError("a message has a part beyond its last")
        return b"".join(payload for _, payload in sorted(message.parts.items()))


@dataclass
class _Unacknowledged:
    datagram: bytes
    due: float = 0.0
    pause: float = _FIRST_RESEND


class Sender:
    """Resends packets to one address until they are acknowledged."""

    def __init__(self, send: Callable[[bytes], None], first: int) -> None:
        self._send = send
        self._first = self._next = first % SEQUENCES
        self._next_message = 0
        self._handshake_done = False
        self._handshake_due = 0.0
        self._queue: dict[int, _Unacknowledged] = {}

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def queue(self, body: bytes, flags: int = 0) -> None:
        header = struct.pack("<I", _RELIABLE | flags | self._next)
        self._queue[self._next] = _Unacknowledged(header + body)
        self._next = (self._next + 1) % SEQUENCES

    def queue_message(self, parts: list[bytes]) -> None:
        for number, body in enumerate(parts):
            position = _MORE_FOLLOW * (number < len(parts) - 1) | (number > 0)
            header = struct.pack("<II", position << 30 | self._next_message, number)
            self.queue(header + body, _MESSAGE)
        self._next_message = (self._next_message + 1) % _MESSAGE_NUMBERS

    def receive(self, control: Control) -> bool:
        """True if the peer has forgotten us."""
        match control.signal:
            case Signal.ACK if self._handshake_done and control.sequence in self._queue:
                while self._queue.pop(oldest := next(iter(self._queue))):
                    if oldest == control.sequence:
                        break
            case Signal.HANDSHAKE_ACK if control.sequence == self._first:
                self._handshake_done = True
            case Signal.HANDSHAKE_REQUEST if self._handshake_done:
                self._first, self._handshake_done = next(iter(self._queue), self._next), False
                return True
        return False

    def tick(self, now: float) -> None:
        if self._handshake_done:
            for waiting in islice(self._queue.values(), _MOST_IN_FLIGHT):
                if now >= waiting.due:
                    self._send(waiting.datagram)
                    waiting.due = now + waiting.pause
                    waiting.pause = min(waiting.pause * 2, _LATEST_RESEND)
        elif self._queue and now >= self._handshake_due:
            self._send(bytes(Control(Signal.HANDSHAKE, self._first)))
            self._handshake_due = now + _HANDSHAKE_PAUSE
