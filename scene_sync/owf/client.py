"""A visitor's end of a live room. Text goes in and text comes out; it owns no socket."""

from collections.abc import Callable
from typing import Any

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.owf import messages
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.entities import Locate
from worldbridge.scene_sync.owf.messages import LIVE_KEY, LIVE_VERSION, PROTOCOL, RoomMessage
from worldbridge.scene_sync.owf.package import locate_under
from worldbridge.scene_sync.owf.values import FormatError, Raw, Warn, parse_json
from worldbridge.scene_sync.owf.world_sync import WorldSync


class RefusedError(WorldbridgeError):
    """The room has refused us for good. Trying again with a wrong PIN would lock everyone out."""


class DroppedError(WorldbridgeError):
    """The room has ended this connection, and may take another."""


class RoomClient:
    """A guest's state for one connection. `base` is the room's own HTTP address.

    The welcome, and each frame that is not about the world, are passed to `people`.
    """

    def __init__(
        self,
        world_sync: WorldSync,
        base: str,
        origin: Origin,
        limits: Limits,
        warn: Warn,
        people: Callable[[Raw], None] = lambda _: None,
    ) -> None:
        self._world_sync, self._base, self._origin = world_sync, base, origin
        self._limits, self._warn, self._people = limits, warn, people
        self._locate: Locate = lambda path: AssetRef(path)
        self._document: WorldDocument | None = None
        self._revision = 0
        self._resyncing = False
        self._secret: str | None = None
        self.live = False
        """Whether the room has agreed to live frames."""

    @property
    def welcomed(self) -> bool:
        return self._document is not None

    def hello(self, name: str, secret: str | None) -> RoomMessage:
        self._secret = secret
        return messages.Hello(PROTOCOL, name, "gen", secret, LIVE_VERSION, messages.SHARED_VERSION)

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
            case dict() if self.welcomed:
                self._people(frame)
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
        self._replace(frame.get("world"), revision)
        self.live = frame.get(LIVE_KEY) == LIVE_VERSION
        self._people(frame)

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
