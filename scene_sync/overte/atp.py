"""The handler for a domain's asset server, which holds the files that `atp:` URLs name."""

import hashlib
import re
import struct
from dataclasses import dataclass
from urllib.parse import quote, unquote

from worldbridge.base.errors import LimitError
from worldbridge.scene_sync.overte.events import AssetArrived
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.transport import OverrunError
from worldbridge.scene_sync.overte.wire import PacketError, Reader

_BY_HASH = re.compile(r"([0-9a-f]{64})(\.[\w.]+)?", re.IGNORECASE)
_LONGEST_PATH = 1000
_TIMEOUT, _REPEAT_PAUSE = 30.0, 2.0
_LEAST_PROGRESS = 8192
_LAYOUTS: dict[int, str] = {
    Kind.MAPPING_REPLY: "<IB",
    Kind.ASSET_INFO_REPLY: "<I32xB",
    Kind.ASSET_REPLY: "<32xIB",
}
_ERRORS = {
    1: "the domain has no such asset",
    2: "the domain refused the range that was asked for",
    3: "the domain says that it is too large",
    4: "the domain does not permit it",
    5: "the domain could not look it up",
    6: "the domain could not read it",
}


@dataclass
class _Request:
    url: str
    awaits: Kind | None = Kind.MAPPING_REPLY
    """None while it waits for other files to finish."""
    digest: bytes = b""
    size: int = 0
    query: tuple[Kind, bytes] | None = None
    """What was last sent for it."""


class AssetHandler(Handler):
    """A path is mapped to a hash; the hash's size is checked; and then its bytes are fetched.

    The files on their way at one time are together no larger than the limit for one.
    """

    def __init__(self, context: HandlerContext) -> None:
        self._limits, self._receivers = context.limits, context.receivers
        self._send, self._emit = context.send_reliably, context.emit
        self._requests: dict[int, _Request] = {}
        self._stalled_since: float | None = None
        self._held = 0
        self._answered = False
        self._repeat_due = 0.0

    def tick(self, now: float) -> None:
        # A large file makes progress when the transport holds more of it.
        held = sum(receiver.held for receiver in self._receivers())
        grew = held >= self._held + _LEAST_PROGRESS
        if grew or self._stalled_since is None or not self._requests:
            self._stalled_since, self._held = now, held
            self._repeat_due = now + _REPEAT_PAUSE
        elif now - self._stalled_since > _TIMEOUT:
            self.close()
        elif not self._answered and now >= self._repeat_due:
            # Until one of its own pings is answered, a server takes requests and drops its replies.
            self._repeat_due = now + _REPEAT_PAUSE
            for request in self._requests.values():
                if request.query:
                    self._send(*request.query)

    def request(self, number: int, url: str) -> None:
        """Asks for a file. An `AssetArrived` with the same number follows."""
        path = unquote(re.split("[?#]", url.partition(":")[2])[0])
        # The server reads the path as a URL, in which these three would mean something else.
        escaped = re.sub("[%?#]", lambda found: quote(found[0]), path.lstrip("/"))
        encoded = f"/{escaped}".encode(errors="replace")
        self._requests[number] = _Request(url)
        if found := _BY_HASH.fullmatch(path):
            self._measure(number, bytes.fromhex(found[1]))
        elif len(encoded) > _LONGEST_PATH:
            self._fail(number, f"its path is over the limit of {_LONGEST_PATH:,} bytes")
        else:
            query = struct.pack("<IBI", number, 0, len(encoded)) + encoded
            self._ask(number, Kind.MAPPING_GET, query)

    def close(self) -> None:
        self._abandon("the asset server stopped answering")

    def on_overrun(self, error: OverrunError) -> None:
        self._abandon(f"the asset server sent too much: {error}")

    def _abandon(self, reason: str) -> None:
        for number in self._requests:
            self._emit(AssetArrived(number, error=reason, transient=True))
        self._requests, self.expected_bytes = {}, 0

    def receive(self, kind: int, payload: bytes) -> None:
        if kind not in _LAYOUTS:
            return
        reader = Reader(payload)
        number, error = reader.unpack(_LAYOUTS[kind])
        if (request := self._requests.get(number)) is None or request.awaits != kind:
            return
        self._stalled_since, self._answered = None, True
        try:
            if error:
                self._fail(number, _ERRORS.get(error, f"the domain gave error {error}"))
            else:
                self._take_reply(number, request, reader)
        except PacketError as damage:
            self._fail(number, f"the asset server's reply is damaged: {damage}")
        except LimitError as refusal:
            self._fail(number, str(refusal))
        self._fetch_what_fits()

    def _take_reply(self, number: int, request: _Request, reader: Reader) -> None:
        if request.awaits == Kind.MAPPING_REPLY:
            digest, redirected = reader.unpack("32s?")
            if redirected:
                request.url = f"atp:{quote(reader.text('<I'))}"
            self._measure(number, digest)
        elif request.awaits == Kind.ASSET_INFO_REPLY:
            request.awaits, (request.size,) = None, reader.unpack("<Q")
            self._limits.check("download_bytes", request.size, "the file is {} bytes")
        elif reader.unpack("<Q") != (request.size,):
            self._fail(number, "it is not of the size that the asset server announced")
        elif hashlib.sha256(data := reader.take(request.size)).digest() != request.digest:
            self._fail(number, "its bytes do not match their SHA-256")
        else:
            self._emit(AssetArrived(number, data, self._requests.pop(number).url))

    def _measure(self, number: int, digest: bytes) -> None:
        request = self._requests[number]
        request.awaits, request.digest = Kind.ASSET_INFO_REPLY, digest
        self._ask(number, Kind.ASSET_INFO, struct.pack("<I32s", number, digest))

    def _ask(self, number: int, kind: Kind, payload: bytes) -> None:
        self._requests[number].query = kind, payload
        self._send(kind, payload)

    def _fetch_what_fits(self) -> None:
        expected = sum(r.size for r in self._requests.values() if r.awaits == Kind.ASSET_REPLY)
        for number, request in self._requests.items():
            if request.awaits is None and expected + request.size <= self._limits.download_bytes:
                request.awaits = Kind.ASSET_REPLY
                expected += request.size
                self._send(Kind.ASSET_GET, struct.pack("<I32sqq", number, request.digest, 0, 0))
        self.expected_bytes = expected

    def _fail(self, number: int, error: str) -> None:
        del self._requests[number]
        self._emit(AssetArrived(number, error=error))
