"""Chat as Overte's own chat apps do it: JSON on the channel `chat`."""

import json
import math
import time
from uuid import UUID

import msgspec
from msgspec import Struct

from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.messages.channels import ChannelMessage, Channels
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.source.messages import Chat, Say

_CHANNEL, _ACTION = "chat", "send_chat_message"
_LOCAL_RANGE = 20.0
"""Metres. The mixer sends every line to everybody, and each receiver applies this."""


class _Point(Struct):
    x: float
    y: float
    z: float


class _Line(Struct, rename="camel"):
    """The apps read a line that has only its message, and take it to be for the whole domain."""

    message: str
    action: str = _ACTION
    channel: str | None = None
    display_name: str | None = None
    position: _Point | None = None


class DomainChat:
    """Our side of the messages mixer, for one visit."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.channels = Channels(visit.session.chat.set_available)
        self.channels.subscribe(_CHANNEL, self._receive)
        visit.session.handle(Say, self._say)

    def connect(self, context: HandlerContext) -> Handler:
        return self.channels.connect(context)

    def _say(self, say: Say) -> None:
        session = self._visit.session
        name = self._visit.name or session.request.link.name
        reach = "domain" if say.everywhere else "local"
        line = msgspec.to_builtins(_Line(say.text, _ACTION, reach, name, _Point(*say.position)))
        line["timestamp"] = round(time.time() * 1000)
        if not self.channels.send(_CHANNEL, msgspec.json.encode(line).decode()):
            session.warn("a line of chat was not sent: the domain's messages mixer is away")
        self._visit.wake()

    def _receive(self, message: ChannelMessage) -> None:
        context = self.channels.context
        if not context or message.sender == context.session_id:
            return
        if (line := _read_line(message.body)) is None or line.action != _ACTION:
            return
        reach = (line.channel or "domain").lower()
        away = (
            math.dist(msgspec.structs.astuple(at), context.eyes()) if (at := line.position) else 0
        )
        if reach == "domain" or (reach == "local" and away <= _LOCAL_RANGE):
            sender = str(UUID(bytes=message.sender))
            chat = Chat(sender, line.display_name or "", line.message, reach == "domain")
            self._visit.session.chat.show(chat)


def _read_line(body: str | bytes) -> _Line | None:
    """Any script may send anything on the channel. What is not a line of chat gives None."""
    if isinstance(body, bytes):
        return None
    try:
        # Unlike msgspec, `json` reads half of an emoji, which a script may leave in cutting text.
        return msgspec.convert(json.loads(body), _Line)
    except (ValueError, msgspec.ValidationError, RecursionError):
        return None
