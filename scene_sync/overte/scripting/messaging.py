"""`Messages`, and calls to server scripts: all that a script can send to a domain."""

import re
import unicodedata
from collections import defaultdict
from typing import Annotated
from uuid import UUID

from msgspec import Meta

from worldbridge.base.errors import LimitError
from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.overte.messages.channels import ChannelMessage
from worldbridge.scene_sync.overte.scripting.avatar import Avatar
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event
from worldbridge.scene_sync.overte.translate import id_text

LONGEST_MESSAGE = 65_536
MOST_CHANNELS = 100
SCRIPT_RATE, DOMAIN_RATE, INCOMING_RATE = 100, 100, 500
"""Messages a second: from one script, from all of them to the domain, and from the domain."""
_CHARACTERS_A_MESSAGE = 1024
"""A longer message counts as several."""
_BURST_SECONDS = 2
_CHAT = re.compile(r"chat(?![a-z])|chat(typing|bubble)")
_Name = Annotated[str, Meta(max_length=200)]
_Text = Annotated[str, Meta(max_length=LONGEST_MESSAGE)]


class Subscribe(Command, frozen=True):
    channel: _Name
    wanted: bool


class SendMessage(Command, frozen=True):
    channel: _Name
    text: _Text
    local: bool


class CallServer(Command, frozen=True):
    entity: UUID
    method: _Name
    arguments: Annotated[list[_Text], Meta(max_length=100)]


class MessageReceived(Event, frozen=True):
    channel: str
    text: str
    sender: str
    local: bool


def is_chat(channel: str) -> bool:
    """Whether a chat app may take a channel for its own. Qt would cut a name at a NUL."""
    folded = unicodedata.normalize("NFKC", channel).casefold()
    return not channel.isprintable() or bool(_CHAT.search(folded))


def _allowance(rate: int) -> TokenBucket:
    return TokenBucket(rate, rate * _BURST_SECONDS)


class Messaging(Namespace):
    """As in Overte, every script hears a channel to which any has subscribed."""

    files = ("messages.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._avatar, self._domain = host, host.namespace(Avatar), host.domain
        self._warn = host.session.warn
        self._subscribers: dict[str, set[Script]] = {}
        self._allowances: dict[Script, TokenBucket] = defaultdict(lambda: _allowance(SCRIPT_RATE))
        self._outgoing, self._incoming = _allowance(DOMAIN_RATE), _allowance(INCOMING_RATE)
        host.handle(Subscribe, self._subscribe)
        host.handle(SendMessage, self._send)
        host.handle(CallServer, self._call_server)

    def script_ended(self, script: Script, *, undo: bool) -> None:
        self._allowances.pop(script, None)
        for channel in list(self._subscribers):
            self._leave(script, channel)

    def _subscribe(self, script: Script, command: Subscribe) -> None:
        channel = command.channel
        self._charge(script, 0)
        if not command.wanted:
            self._leave(script, channel)
            return
        if self._refuses(script, channel):
            return
        if sum(script in scripts for scripts in self._subscribers.values()) >= MOST_CHANNELS:
            raise LimitError(f"it subscribed to over the limit of {MOST_CHANNELS} channels")
        if channel not in self._subscribers and self._domain:
            if not self._may_send(0):
                return
            self._domain.channels.subscribe(channel, self._receive)
        self._subscribers.setdefault(channel, set()).add(script)

    def _leave(self, script: Script, channel: str) -> None:
        if script in (scripts := self._subscribers.get(channel, set())):
            scripts.remove(script)
            if not scripts:
                del self._subscribers[channel]
                if self._domain:
                    self._domain.channels.unsubscribe(channel, self._receive)

    def _send(self, script: Script, command: SendMessage) -> None:
        channel, text, local = command.channel, command.text, command.local
        self._charge(script, len(text))
        if self._refuses(script, channel):
            return
        if not local and self._domain and self._domain.channels.context:
            if self._may_send(len(text)):
                self._domain.channels.send(channel, text)
        elif local or channel in self._subscribers:  # with no mixer, we echo as one would
            self._host.send(MessageReceived(channel, text, id_text(self._avatar.session_id), local))

    def _call_server(self, script: Script, call: CallServer) -> None:
        self._charge(script, size := sum(map(len, call.arguments)))
        server = self._domain.script_server if self._domain else None
        if server and not self._may_send(size):
            return
        if not (server and server.call(call.entity.bytes, call.method, call.arguments)):
            self._warn(f"the script {script.name} calls a server script, and no server runs any")

    def _receive(self, message: ChannelMessage) -> None:
        channel, text, sender = message
        if isinstance(text, bytes):
            return
        if len(text) <= LONGEST_MESSAGE and self._affords(self._incoming, len(text)):
            self._host.send(MessageReceived(channel, text, id_text(sender), local=False))
        else:
            self._warn("some messages for scripts were dropped: they are too many or too long")

    def _refuses(self, script: Script, channel: str) -> bool:
        if refused := is_chat(channel):
            self._warn(f"the script {script.name} may not use the chat, which is the visitor's")
        return refused

    def _charge(self, script: Script, characters: int) -> None:
        if not self._affords(self._allowances[script], characters):
            raise LimitError(f"it sent over the limit of {SCRIPT_RATE} messages a second")

    def _may_send(self, characters: int) -> bool:
        if not self._affords(self._outgoing, characters):
            self._warn(f"scripts may send the domain only {DOMAIN_RATE} messages a second")
            return False
        if self._domain:
            self._domain.visit.wake()
        return True

    def _affords(self, allowance: TokenBucket, characters: int) -> bool:
        """What is refused costs nothing, so a flood leaves no debt behind it."""
        return allowance.take(self._host.now, 1 + characters // _CHARACTERS_A_MESSAGE)
