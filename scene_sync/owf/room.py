"""The host's end of a live room. Frames go in and frames come out; it owns no socket."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import msgspec
from msgspec.structs import replace

from worldbridge.scene_sync.owf import messages
from worldbridge.scene_sync.owf.live_frames import Hidden, read_frame
from worldbridge.scene_sync.owf.live_queue import LiveQueue
from worldbridge.scene_sync.owf.messages import (
    LIVE_VERSION,
    LONGEST_CHAT,
    PROTOCOL,
    SHARED_VERSION,
    Member,
    RoomMessage,
)
from worldbridge.scene_sync.owf.relay import Relay
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.revision_diff import edits_between
from worldbridge.scene_sync.owf.shared.host import SharedHost

MOST_PEERS = 16
MOST_WRONG_PINS = 5
_LONGEST_NAME = 32
_LONGEST_HELLO = 1 << 14
_encode = msgspec.json.encode
_READ_ONLY = "this room is edited only through its author's files"
_decode = msgspec.json.Decoder(messages.FromGuest).decode


@dataclass(eq=False)
class GuestConnection:
    """A connection to the room, whether or not its guest has been admitted."""

    send: Callable[[bytes], None]
    base: str
    """The room's HTTP address, as this guest knows it."""
    live: LiveQueue = field(default_factory=LiveQueue)
    """The live frames for it. It gets none unless it has asked for them."""
    dismissed: bool = False
    """The connection is to be closed."""


class Room:
    def __init__(
        self,
        revision: Revision,
        pin: str | None = None,
        log: Callable[[str], None] = lambda _: None,
        key: bytes | None = None,
        shared: SharedHost | None = None,
    ) -> None:
        self.revision, self.revision_number = revision, 0
        self.shared = shared
        """None unless guests share what they do."""
        self._pin, self._log = pin, log
        derived = hmac.digest(key or secrets.token_bytes(), (pin or "").encode(), "sha256").hex()
        self.invitation = derived[:32] if pin else None
        """A secret too long to guess, which works even after the PIN has been locked."""
        self.asset_path = f"assets/{derived[32:]}/" if pin else "assets/"
        """Where the assets are served. With a PIN, only admitted guests learn it."""
        self._wrong_pins = 0
        self._members: dict[GuestConnection, Member] = {}
        self._ids, self._relay = count(1), Relay()

    @property
    def info(self) -> messages.SessionInfo:
        return messages.SessionInfo(PROTOCOL, self.revision.name, self._pin is not None)

    def publish(self, revision: Revision) -> int:
        """Sends everyone what has changed, and returns the number of edits."""
        ops = edits_between(self.revision, revision)
        if ops:
            self._broadcast(messages.Ops(self.revision_number + 1, {"name": "host"}, ops))
            self.revision_number += 1
        self.revision = revision
        if self.shared:
            self.shared.publish(revision)
        return len(ops)

    def receive(self, connection: GuestConnection, text: str) -> None:
        if connection not in self._members and len(text) > _LONGEST_HELLO:
            self._dismiss(connection, "the first message is too long to be hello")
            return
        try:
            message = _decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            self._dismiss(connection, f"the message cannot be read: {error}")
            return
        if member := self._members.get(connection):
            self._answer(connection, member, message)
        elif not isinstance(message, messages.Hello):
            self._dismiss(connection, "the first message must be hello")
        elif reason := self._reason_to_refuse(message):
            self._dismiss(connection, reason)
        else:
            self._admit(connection, message)

    def receive_live(self, connection: GuestConnection, data: bytes, now: float) -> None:
        """Takes a binary frame. As on LocalGPT's host, one that means nothing here is ignored."""
        member = self._members.get(connection)
        if member and member.id in self._relay and (frame := read_frame(data)):
            self._relay.pass_on(member.id, frame, now)
            if isinstance(frame, Hidden) and member.presence:
                self._hide(connection, member)
        elif member and self.shared:
            self.shared.receive(member.id, data)

    def leave(self, connection: GuestConnection) -> None:
        if member := self._members.pop(connection, None):
            self._log(f"{member.name} left")
            self._relay.leave(member.id)
            if self.shared:
                self.shared.leave(member.id)
            self._broadcast(messages.Left(member.id))

    def _hide(self, connection: GuestConnection, member: Member) -> None:
        """Guests who take no live frames lose a figure only when its owner leaves."""
        member = self._members[connection] = replace(member, presence=None)
        for other, guest in self._members.items():
            if guest.id not in self._relay:
                other.send(_encode(messages.Left(member.id)))
                other.send(_encode(messages.Joined(member)))

    def _reason_to_refuse(self, hello: messages.Hello) -> str | None:
        if hello.protocol != PROTOCOL:
            return f"this room speaks protocol {PROTOCOL}, not {hello.protocol}"
        if self._pin and not _matches(hello.token, self.invitation):
            if not hello.token:
                return "this room needs a PIN"
            if self._wrong_pins >= MOST_WRONG_PINS:
                return "the PIN is locked after too many wrong tries; ask for the invitation"
            if not _matches(hello.token, self._pin):
                if len(hello.token) == len(self.invitation or ""):
                    return "the invitation is not valid; ask for a new one"
                self._wrong_pins += len(hello.token) == len(self._pin)
                if self._wrong_pins == MOST_WRONG_PINS:
                    self._log(
                        "the PIN is locked after five wrong tries; the invitation still works"
                    )
                return "the PIN is wrong"
        return "the room is full" if len(self._members) >= MOST_PEERS else None

    def _admit(self, connection: GuestConnection, hello: messages.Hello) -> None:
        asked = hello.name.strip()[:_LONGEST_NAME] or "Guest"
        taken = {member.name for member in self._members.values()}
        numbered = (f"{asked[: _LONGEST_NAME - 3]}-{number}" for number in count(2))
        name = next(name for name in numbered if name not in taken) if asked in taken else asked
        member = Member(next(self._ids), name, "guest", hello.client)
        self._broadcast(messages.Joined(member))
        self._members[connection] = member
        self._log(f"{name} joined")
        welcome = messages.Welcome(
            PROTOCOL,
            member.id,
            member.role,
            {"name": self.revision.name},
            self.revision_number,
            msgspec.Raw(self.revision.encoded),
            peers=list(self._members.values()),
            jobs=[],
            asset_base=connection.base + self.asset_path,
            live=LIVE_VERSION if hello.live >= LIVE_VERSION else 0,
        )
        if self.shared and welcome.live and hello.shared >= SHARED_VERSION:
            state = self.shared.join(member.id, connection.send, connection.live)
            welcome = replace(welcome, shared=SHARED_VERSION, state=state)
        connection.send(_encode(welcome))
        if welcome.live:
            self._relay.join(member.id, connection.live)

    def _answer(self, connection: GuestConnection, member: Member, message: RoomMessage) -> None:
        match message:
            case messages.Here(position, look_at):
                presence = messages.Presence(position, look_at)
                self._members[connection] = replace(member, presence=presence)
                self._broadcast(messages.Moved(member.id, presence), but=connection)
            case messages.Say(text):
                text = text.encode()[:LONGEST_CHAT].decode(errors="ignore")
                self._broadcast(
                    messages.Said({"name": member.name, "peer": member.id}, text, "human")
                )
            case messages.Resync():
                world = msgspec.Raw(self.revision.encoded)
                connection.send(_encode(messages.Snapshot(self.revision_number, world)))
            case messages.Ping(t):
                connection.send(_encode(messages.Pong(t)))
            case messages.Submit(sequence, ops) if bytes(ops).strip(b"[] \t\r\n"):
                connection.send(_encode(messages.Reject(sequence, _READ_ONLY)))
            case messages.Prompt(request, text):
                state = {"state": "rejected", "reason": _READ_ONLY}
                job = {"job_id": next(self._ids), "prompt": text[:LONGEST_CHAT], "state": state}
                connection.send(_encode(messages.Job(job, request)))

    def _dismiss(self, connection: GuestConnection, reason: str) -> None:
        connection.send(_encode(messages.Error(reason)))
        connection.dismissed = True

    def _broadcast(self, message: RoomMessage, but: GuestConnection | None = None) -> None:
        frame = _encode(message)
        for connection in self._members:
            if connection is not but:
                connection.send(frame)


def _matches(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(), secret.encode()))
