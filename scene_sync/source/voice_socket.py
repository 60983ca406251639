"""The socket that carries voice between a source and the audio process, a frame in each datagram.

The source listens at a random abstract address, which leaves no file behind. That has no
permissions, so each end checks the other's user.
"""

import os
import secrets
import socket
import struct
from collections.abc import Iterator
from typing import Any

from msgspec import msgpack

from worldbridge.scene_sync.source.voice_frames import Frame, Heard

_LARGEST_DATAGRAM = 4096
_CREDENTIALS = struct.Struct("iII")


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
