"""A visitor's end of a live room. Text goes in and text comes out; it owns no socket."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.maths import FORWARD, add, looking, rotate, subtract
from worldbridge.base.pose import Pose
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.owf import messages
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.entities import Locate
from worldbridge.scene_sync.owf.messages import PROTOCOL, Member, RoomMessage
from worldbridge.scene_sync.owf.package import locate_under
from worldbridge.scene_sync.owf.values import FormatError, Warn, parse_json, read
from worldbridge.scene_sync.owf.world_sync import WorldSync

_MOST_PEERS = 256


class RefusedError(WorldbridgeError):
    """The room has refused us for good. Trying again with a wrong PIN would lock everyone out."""


class DroppedError(WorldbridgeError):
    """The room has ended this connection, and may take another."""


class RoomClient:
    """A guest's state for one connection. `base` is the room's own HTTP address."""

    def __init__(
        self, world_sync: WorldSync, base: str, origin: Origin, limits: Limits, warn: Warn
    ) -> None:
        self._world_sync, self._base, self._origin = world_sync, base, origin
        self._limits, self._warn = limits, warn
        self._locate: Locate = lambda path: AssetRef(path)
        self._document: WorldDocument | None = None
        self._revision = 0
        self._resyncing = False
        self._own_id: int | None = None
        self._members: dict[int, Member] = {}
        self._secret: str | None = None
        self._sent_pose: Pose | None = None

    @property
    def welcomed(self) -> bool:
        return self._document is not None

    @property
    def peers(self) -> tuple[Peer, ...]:
        """Everyone else who has said where they are."""
        return tuple(
            Peer(id_, member.name[:32], at.position, looking(subtract(at.look_at, at.position)))
            for id_, member in self._members.items()
            if id_ != self._own_id and (at := member.presence)
        )

    def hello(self, name: str, secret: str | None) -> RoomMessage:
        self._secret = secret
        return messages.Hello(PROTOCOL, name, "gen", secret)

    def presence(self, eyes: Pose | None) -> RoomMessage | None:
        """Where the visitor is, unless the room has already been told."""
        if eyes is None or eyes == self._sent_pose or not self.welcomed:
            return None
        self._sent_pose = eyes
        return messages.Here(eyes.position, add(eyes.position, rotate(eyes.rotation, FORWARD)))

    def receive(self, text: str) -> RoomMessage | None:
        """Takes a frame, and gives the answer if it needs one. Unknown frames are ignored."""
        check_json(text.encode(), self._limits)
        try:
            frame = parse_json(text)
        except FormatError:
            self._warn("the room sent a message that is not JSON")
            return self._resync()
        match frame:
            case {"type": "error"}:
                raise self._failure(str(frame.get("reason")))
            case {"type": "welcome"}:
                self._welcome(frame)
            case {"type": "snapshot", "revision": int(revision)} if self.welcomed:
                try:
                    self._replace(frame.get("world"), revision)
                except FormatError as error:
                    raise DroppedError(f"the room sent a world that is broken: {error}") from None
            case {"type": "ops"}:
                return self._edit(frame.get("revision"), frame.get("ops"))
            case {"type": "peer_joined", "peer": member}:
                self._add_member(member)
            case {"type": "peer_left", "peer_id": int(id_)}:
                self._members.pop(id_, None)
            case {"type": "presence", "peer_id": int(id_), "presence": at} if id_ in self._members:
                with suppress(FormatError):
                    presence = read(at, messages.Presence)
                    self._members[id_] = replace(self._members[id_], presence=presence)
        return None

    def _failure(self, reason: str) -> WorldbridgeError:
        if self.welcomed or "full" in reason.lower():
            return DroppedError(f"the room said: {reason}")
        asks_secret = any(word in reason.lower() for word in ("pin", "secret", "token"))
        hint = " (add #pin=PIN to the address)" if asks_secret and not self._secret else ""
        return RefusedError(f"the room refused us: {reason}{hint}")

    def _welcome(self, frame: dict[str, Any]) -> None:
        protocol, revision = frame.get("protocol", PROTOCOL), frame.get("revision")
        if protocol != PROTOCOL:
            raise RefusedError(f"the room speaks protocol {protocol}, and we speak {PROTOCOL}")
        if not isinstance(revision, int):
            raise FormatError("the room's welcome has no revision")
        if isinstance(base := frame.get("asset_base"), str):
            self._locate = locate_under(urls.resolve(self._base, base).removesuffix("/") + "/")
        self._own_id = frame.get("peer_id")
        self._replace(frame.get("world"), revision)
        for member in members if isinstance(members := frame.get("peers"), list) else ():
            self._add_member(member)

    def _replace(self, manifest: Any, revision: int) -> None:
        document = WorldDocument.read(manifest, self._limits, self._warn)
        self._world_sync.show(document, self._locate, self._origin)
        self._document, self._revision, self._resyncing = document, revision, False

    def _edit(self, revision: Any, ops: Any) -> RoomMessage | None:
        if self._document is None or revision != self._revision + 1:
            return self._resync()
        try:
            changes = self._document.apply(ops)
        except FormatError:
            return self._resync()
        self._revision += 1
        self._world_sync.update(changes)
        return None

    def _resync(self) -> RoomMessage | None:
        if self._resyncing or not self.welcomed:
            return None
        self._resyncing = True
        return messages.Resync()

    def _add_member(self, value: Any) -> None:
        if isinstance(value, dict) and len(self._members) < _MOST_PEERS:
            with suppress(FormatError):
                member = read({"role": "guest", "client": "gen"} | value, Member)
                self._members[member.id] = member
