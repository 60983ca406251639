"""The disk cache. Every write is a rename, so readers never see half a file.

`downloads` are named by their SHA-256; `baked` files and `records` by a hash of what they are for.
A file's access time orders eviction. Its modification time is a seal, which says that its bytes
were checked since this boot: a warm load reads none of them, and a power cut is still noticed.
"""

import errno
import hashlib
import io
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar

import msgspec
import platformdirs

from worldbridge.cache.errors import AssetError

VERSION = 1
Bucket = Literal["downloads", "baked", "records"]
BUCKETS: tuple[Bucket, ...] = ("downloads", "baked", "records")
_ABANDONED_AFTER = 3600.0
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
T = TypeVar("T")


def name_for(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identity_of(path: Path) -> str:
    """Returns a name that changes whenever a local file does. None of the file is read."""
    status = path.stat()
    return name_for(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _with_room(action: Callable[[], T], make_room: Callable[[], bool]) -> T:
    while True:
        try:
            return action()
        except OSError as error:
            if error.errno not in _DISK_FULL or not make_room():
                raise


class _Draft(io.FileIO):
    """A file that evicts and writes on when the disk fills, so that no work is done twice."""

    def __init__(self, name: str, make_room: Callable[[int, int], bool]) -> None:
        super().__init__(name, "wb")
        self._make_room = make_room

    def write(self, data: Any, /) -> int:
        write = partial(super().write, data)
        return _with_room(write, lambda: self._make_room(self.tell(), len(data)))


class Store:
    def __init__(self, megabytes: int) -> None:
        self.root = platformdirs.user_cache_path("worldbridge") / f"v{VERSION}"
        self.capacity = megabytes << 20
        self._estimate: int | None = None
        self._boot = b""
        with suppress(OSError):
            self._boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()

    def path_of(self, bucket: Bucket, name: str) -> Path:
        return self.root / bucket / name

    def find(self, bucket: Bucket, name: str, intact: Callable[[Path], bool]) -> Path | None:
        """Returns the entry, unless it is missing or corrupt."""
        path = self.path_of(bucket, name)
        try:
            status = path.stat()
            if status.st_mtime != self._seal(name, status.st_size) and not intact(path):
                self.discard(path)
                return None
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path, (time.time(), self._seal(name, status.st_size)))
        return path

    def find_download(self, digest: str) -> Path | None:
        return self.find("downloads", digest, lambda path: digest_of(path) == digest)

    def discard(self, path: Path) -> None:
        with suppress(OSError):
            path.unlink()

    def discard_if_damaged(self, path: Path) -> bool:
        """Checks a download whatever its seal says, since a disk's own faults leave that alone."""
        try:
            damaged = path.parent == self.root / "downloads" and digest_of(path) != path.name
        except OSError:
            damaged = True
        if damaged:
            self.discard(path)
        return damaged

    @contextmanager
    def draft(self, room: int | None = None) -> Iterator[BinaryIO]:
        """Opens a temporary file to fill and then `keep`. Unless kept, it is removed.

        With `room`, the bytes that it is known to need, it evicts when the disk is full.
        """

        def make_room(written: int = 0, waiting: int = 0) -> bool:
            return room is not None and self._make_room(max(room - written, waiting))

        def create() -> tuple[int, str]:
            for folder in ("drafts", *BUCKETS):
                (self.root / folder).mkdir(parents=True, exist_ok=True)
            return tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=self.root / "drafts")

        try:
            descriptor, name = _with_room(create, make_room)
            os.close(descriptor)
            try:
                with io.BufferedWriter(_Draft(name, make_room)) as file:
                    yield file
            finally:
                Path(name).unlink(missing_ok=True)
        except OSError as error:
            if error.strerror is None or isinstance(error, ConnectionError | TimeoutError):
                raise
            raise AssetError(
                f"cannot write to the cache in {self.root}: {error.strerror}"
            ) from None

    def keep(self, draft: BinaryIO, bucket: Bucket, name: str) -> Path:
        draft.flush()
        path = self.path_of(bucket, name)
        os.utime(draft.name, (time.time(), self._seal(name, draft.tell())))
        return Path(draft.name).replace(path)

    def keep_bytes(self, data: bytes) -> Path:
        with self.draft(room=len(data)) as file:
            file.write(data)
            return self.keep(file, "downloads", hashlib.sha256(data).hexdigest())

    def read_record(self, name: str, kind: type[T]) -> T | None:
        path = self.find("records", name, lambda _: True)
        try:
            return msgspec.json.decode(path.read_bytes(), type=kind) if path else None
        except (OSError, ValueError):
            return None

    def write_record(self, name: str, record: object) -> None:
        """Writes a record if it can. It only saves work, so a full disk is no error."""
        with suppress(AssetError), self.draft() as file:
            file.write(msgspec.json.encode(record))
            self.keep(file, "records", name)

    def usage(self) -> dict[Bucket, tuple[int, int]]:
        """Returns the files and bytes in each bucket."""
        sizes = {bucket: [s.st_size for _, s in self._entries(bucket)] for bucket in BUCKETS}
        return {bucket: (len(found), sum(found)) for bucket, found in sizes.items()}

    def note_growth(self, path: Path) -> None:
        """Evicts if this new entry, which is spared, has taken the cache over its size."""
        with suppress(OSError):
            if self._estimate is not None:
                self._estimate += path.stat().st_size
            if self._estimate is None:
                self.prune(self.capacity, spare=path)
            elif self._estimate > self.capacity:
                self.prune(self.capacity * 9 // 10, spare=path)

    def prune(self, size: int, spare: Path | None = None) -> int:
        """Removes the least recently used until `size` bytes remain. Returns the bytes freed."""
        for path, status in self._entries("drafts"):
            writer = Path("/proc", path.name.partition("-")[0])
            if not writer.exists() or time.time() - status.st_ctime > _ABANDONED_AFTER:
                path.unlink(missing_ok=True)
        entries = [entry for bucket in BUCKETS for entry in self._entries(bucket)]
        before = total = sum(status.st_size for _, status in entries)
        for path, status in sorted(entries, key=lambda entry: entry[1].st_atime):
            if total > size and path != spare:
                path.unlink(missing_ok=True)
                total -= status.st_size
        self._estimate = total
        return before - total

    def clear(self) -> int:
        """Removes everything, and what other versions kept. Returns the bytes freed."""
        freed = self.prune(0)
        for folder in self.root.parent.glob("v*"):
            other = folder != self.root and re.fullmatch(r"v\d+", folder.name)
            if other and folder.is_dir() and not folder.is_symlink():
                freed += sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
                shutil.rmtree(folder)
        return freed

    def _make_room(self, needed: int) -> bool:
        """Evicts a tenth, unless even an empty cache would leave too little room."""
        total = sum(size for _, size in self.usage().values())
        if not total or needed > total + shutil.disk_usage(self.root).free:
            return False
        return self.prune(total * 9 // 10) > 0

    def _entries(self, folder: str) -> Iterator[tuple[Path, os.stat_result]]:
        for path in (self.root / folder).glob("*"):
            with suppress(FileNotFoundError):  # another process evicted it
                yield path, path.stat()

    def _seal(self, name: str, size: int) -> int:
        return zlib.crc32(f"{name}{size}".encode() + self._boot) % (1 << 30)
