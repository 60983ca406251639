"""The conversation with one asset server, which holds the files that `atp:` URLs name."""

import hashlib
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, unquote

from worldbridge.cache.errors import LimitError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte.events import AssetArrived
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.wire import Reader

_BY_HASH = re.compile(r"([0-9a-f]{64})(\.[\w.]+)?", re.IGNORECASE)
_LONGEST_PATH = 1000
_PATIENCE = 30.0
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
    digest: bytes = b""


class Assets:
    """A path is mapped to a hash; the hash's size is checked; and then its bytes are fetched."""

    def __init__(
        self,
        limits: Limits,
        send: Callable[[Kind, bytes], None],
        emit: Callable[[AssetArrived], None],
    ) -> None:
        self._limits, self._send, self._emit = limits, send, emit
        self._requests: dict[int, _Request] = {}
        self._stalled_since: float | None = None

    def note_progress(self) -> None:
        self._stalled_since = None

    def tick(self, now: float) -> None:
        if self._stalled_since is None or not self._requests:
            self._stalled_since = now
        elif now - self._stalled_since > _PATIENCE:
            self.abandon()

    def request(self, number: int, url: str) -> None:
        path = unquote(url.partition(":")[2].partition("?")[0])
        encoded = f"/{path.lstrip('/')}".encode(errors="replace")
        self._requests[number] = _Request(url)
        if found := _BY_HASH.fullmatch(path):
            self._measure(number, bytes.fromhex(found[1]))
        elif len(encoded) > _LONGEST_PATH:
            self._fail(number, "its path is too long")
        else:
            self._send(Kind.MAPPING_GET, struct.pack("<IBI", number, 0, len(encoded)) + encoded)

    def abandon(self) -> None:
        for number in self._requests:
            self._emit(
                AssetArrived(number, error="the asset server stopped answering", passing=True)
            )
        self._requests = {}

    def receive(self, kind: int, payload: bytes) -> None:
        layouts = {
            Kind.MAPPING_REPLY: "<IB",
            Kind.ASSET_INFO_REPLY: "<I32xB",
            Kind.ASSET_REPLY: "<32xIB",
        }
        if kind not in layouts:
            return
        reader = Reader(payload)
        number, error = reader.unpack(layouts[Kind(kind)])
        if (request := self._requests.get(number)) is None:
            return
        if error:
            self._fail(number, _ERRORS.get(error, f"the domain gave error {error}"))
        elif kind == Kind.MAPPING_REPLY:
            digest, redirected = reader.unpack("32s?")
            if redirected:
                request.url = f"atp:{quote(reader.text('<I'))}"
            self._measure(number, digest)
        elif kind == Kind.ASSET_INFO_REPLY:
            self._fetch(number, *reader.unpack("<q"))
        elif hashlib.sha256(data := reader.take(*reader.unpack("<q"))).digest() != request.digest:
            self._fail(number, "its bytes do not match their SHA-256")
        else:
            self._emit(AssetArrived(number, data, self._requests.pop(number).url))

    def _measure(self, number: int, digest: bytes) -> None:
        self._requests[number].digest = digest
        self._send(Kind.ASSET_INFO, struct.pack("<I32s", number, digest))

    def _fetch(self, number: int, size: int) -> None:
        try:
            self._limits.check("download_bytes", size, "the file is {} bytes")
        except LimitError as error:
            self._fail(number, str(error))
        else:
            whole = struct.pack("<I32sqq", number, self._requests[number].digest, 0, 0)
            self._send(Kind.ASSET_GET, whole)

    def _fail(self, number: int, error: str) -> None:
        del self._requests[number]
        self._emit(AssetArrived(number, error=error))
