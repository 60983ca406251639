"""The messages mixer, which copies each message to all who subscribe to its channel.

That includes its sender. The mixer keeps no history, and does not check who a message claims to
be from.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.transport import OverrunError
from worldbridge.scene_sync.overte.wire import PacketError, Reader, short_text

_UUID_BYTES = 16


class ChannelMessage(NamedTuple):
    channel: str
    body: str | bytes
    sender: bytes
    """The UUID of the session that it claims to be from."""


Listener = Callable[[ChannelMessage], None]


def read_message(payload: bytes) -> ChannelMessage:
    reader = Reader(payload)
    channel = reader.text()
    is_text, size = reader.unpack("<?I")
    body = reader.take(size)
    sender = reader.take(_UUID_BYTES)
    if reader.left:
        raise PacketError("a message goes on after its sender")
    return ChannelMessage(channel, body.decode(errors="replace") if is_text else body, sender)


def write_message(message: ChannelMessage) -> bytes:
    channel, body, sender = message
    data = body.encode(errors="replace") if isinstance(body, str) else body
    header = short_text(channel) + struct.pack("<?I", isinstance(body, str), len(data))
    return header + data + sender


class Channels(Handler):
    """Our subscriptions. They last for the visit, and are made again with each new mixer."""

    def __init__(self, on_connection: Callable[[bool], None]) -> None:
        """`on_connection` is told each time that a mixer comes or goes."""
        self._on_connection = on_connection
        self._listeners: dict[str, list[Listener]] = {}
        self.context: HandlerContext | None = None
        """That of the mixer, while there is one."""

    def subscribe(self, channel: str, listener: Listener) -> None:
        if channel not in self._listeners:
            self._send(Kind.MESSAGES_SUBSCRIBE, channel.encode(errors="replace"))
        self._listeners.setdefault(channel, []).append(listener)

    def unsubscribe(self, channel: str, listener: Listener) -> None:
        self._listeners[channel].remove(listener)
        if not self._listeners[channel]:
            del self._listeners[channel]
            self._send(Kind.MESSAGES_UNSUBSCRIBE, channel.encode(errors="replace"))

    def send(self, channel: str, body: str | bytes) -> bool:
        """Returns whether there is a mixer to take the message."""
        if self.context:
            message = ChannelMessage(channel, body, self.context.session_id)
            self._send(Kind.MESSAGES_DATA, write_message(message))
        return self.context is not None

    def connect(self, context: HandlerContext) -> Handler:
        self.context = context
        self.on_forgotten()
        self._on_connection(True)
        return self

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == Kind.MESSAGES_DATA:
            message = read_message(payload)
            for listener in tuple(self._listeners.get(message.channel, ())):
                listener(message)

    def tick(self, now: float) -> None:
        return

    def close(self) -> None:
        self.context = None
        self._on_connection(False)

    def on_forgotten(self) -> None:
        for channel in self._listeners:
            self._send(Kind.MESSAGES_SUBSCRIBE, channel.encode(errors="replace"))

    def on_overrun(self, error: OverrunError) -> None:
        """Anybody can send a huge message, so it costs only itself."""

    def _send(self, kind: Kind, payload: bytes) -> None:
        if self.context:
            self.context.send_reliably(kind, payload)
