"""Reading and writing the plain values that packets are made of."""

import socket
import struct
from typing import Any

from worldbridge.base.errors import WorldbridgeError

Address = tuple[str, int]
"""An IPv4 address and a port. The address is empty where a packet leaves it out."""

_NO_ADDRESS, _IPV4 = 0xFF, 0
_NULL_LENGTH = 0xFFFFFFFF


class PacketError(WorldbridgeError):
    """A peer sent bytes that are not what the protocol says."""


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise PacketError("it ends too soon")
        self.at += count
        return self.data[self.at - count : self.at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def text(self, length_layout: str = "<H") -> str:
        return self.take(*self.unpack(length_layout)).decode(errors="replace")

    def qt_bytes(self) -> bytes:
        (length,) = self.unpack(">I")
        return self.take(0 if length == _NULL_LENGTH else length)

    def qt_text(self) -> str:
        return self.qt_bytes().decode("utf-16-be", errors="replace")

    def address(self) -> Address:
        """Reads a Qt address. An IPv6 one, which no node listens on, counts as left out."""
        (family,) = self.unpack("B")
        host = socket.inet_ntoa(self.take(4)) if family == _IPV4 else ""
        if family not in (_IPV4, _NO_ADDRESS):
            self.take(16)
            _scope = self.qt_bytes()
        return "" if host == "0.0.0.0" else host, self.unpack(">H")[0]


def short_text(text: str) -> bytes:
    data = text.encode(errors="replace")
    return struct.pack("<H", len(data)) + data


def long_text(text: str) -> bytes:
    data = text.encode(errors="replace")
    return struct.pack("<I", len(data)) + data


def qt_bytes(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def qt_text(text: str) -> bytes:
    return qt_bytes(text.encode("utf-16-be", errors="replace"))


def qt_address(address: Address) -> bytes:
    host, port = address
    start = bytes([_IPV4]) + socket.inet_aton(host) if host else bytes([_NO_ADDRESS])
    return start + struct.pack(">H", port)
