"""What passes between a source and the audio process, and the socket that carries it.

Each frame is 10 ms of sound, and one datagram. The source listens at a random abstract address,
which leaves no file behind. That has no permissions, so each end checks the other's user.
"""

import os
import secrets
import socket
import struct
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack

from worldbridge.base.vectors import Vec3

FRAME_SECONDS = 0.01
SEQUENCES = 1 << 16
"""Sequence numbers count frames, and wrap at this."""
MIX_RATE = 24_000
"""Samples a second of a stereo mix."""
LARGEST_OPUS_FRAME = 1275
_LARGEST_DATAGRAM = 4096
_CREDENTIALS = struct.Struct("iII")


class Frame(Struct, frozen=True, tag=True, array_like=True):
    pass


class MicrophoneFrame(Frame, frozen=True):
    """The visitor's voice. These come only while the microphone is open."""

    sequence: int
    opus: bytes
    """One mono packet, which decodes at any of Opus's rates."""
    loudness: float
    """The mean size of a sample, where full scale is 1. Speech is about 0.02 to 0.1."""


class VoiceFrame(Frame, frozen=True):
    """One person's voice, to be heard from where they are."""

    speaker: int | str
    """The id of their `Peer`."""
    sequence: int
    opus: Annotated[bytes, Meta(max_length=LARGEST_OPUS_FRAME)]
    position: Vec3
    """Of their head, in world space."""


class MixFrame(Frame, frozen=True):
    """Everything that a server wants heard, already placed for headphones."""

    sequence: int
    codec: Literal["opus", "pcm", "silence"]
    data: bytes = b""
    """For `pcm`, interleaved 16-bit stereo at `MIX_RATE`."""


class MixReverb(Frame, frozen=True):
    """The reverb to add to the mix from now on."""

    seconds: float = 0.0
    """The time that a sound takes to fall by 60 dB."""
    wet: float = 0.0
    """From 0, which is none, to 1."""


Heard = VoiceFrame | MixFrame | MixReverb


def frames_ahead(sequence: int, of: int) -> int:
    """How far one sequence number is past another. It is negative if it is behind."""
    return (sequence - of + SEQUENCES // 2) % SEQUENCES - SEQUENCES // 2


class FrameSocket:
    """One end of a link. It never blocks: a frame that finds no room is dropped."""

    def __init__(self, connection: socket.socket, incoming: Any) -> None:
        credentials = connection.getsockopt(
            socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
        )
        if _CREDENTIALS.unpack(credentials)[1] != os.getuid():
            connection.close()
            raise PermissionError("the other end of the voice link belongs to another user")
        connection.setblocking(False)
        self.socket = connection
        self.ended = False
        """The other end has gone."""
        self._decoder = msgpack.Decoder(incoming)

    def send(self, frame: Frame) -> None:
        if len(data := msgpack.encode(frame)) <= _LARGEST_DATAGRAM:
            try:
                self.socket.send(data, socket.MSG_NOSIGNAL)
            except OSError:
                return  # full, or else `receive` will find that the other end has gone

    def receive(self, most: int = 256) -> Iterator[Any]:
        """Yields the frames that have come, but no more than `most`."""
        for _ in range(most):
            try:
                data = self.socket.recv(_LARGEST_DATAGRAM)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if not data:
                self.ended = True
                return
            try:
                frame = self._decoder.decode(data)
            except ValueError:
                continue  # one bad frame is a lost frame
            yield frame


def listen() -> tuple[socket.socket, str]:
    """Returns a socket that listens for the audio process, and its address."""
    address = f"worldbridge-voice-{secrets.token_hex(16)}"
    listener = _new_socket()
    listener.bind(f"\0{address}")
    listener.listen()
    return listener, address


def connect(address: str) -> FrameSocket:
    """Connects the audio process to a source, or raises OSError."""
    connection = _new_socket()
    try:
        connection.connect(f"\0{address}")
    except OSError:
        connection.close()
        raise
    return FrameSocket(connection, Heard)


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
