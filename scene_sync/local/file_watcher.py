"""Notices when an author saves the files of a local world."""

import asyncio
import os
import time
from pathlib import Path

from worldbridge.cache.disk.store import name_for
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net.urls import find_inside, folded
from worldbridge.scene_sync.address import AddressError

_INTERVAL = 0.2
_SHARE_OF_A_CORE = 0.005
_QUIET = 0.05
_WITH_COMPANIONS = (".gltf", ".obj")
_COMPANIONS = (".bin", ".mtl")

Stamp = tuple[int, int, int] | None


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_unfinished(path: Path) -> bool:
    """Whether a file is still being written: it is tiny, or a GLB shorter than its header says."""
    try:
        with path.open("rb") as file:
            head, size = file.read(12), file.seek(0, os.SEEK_END)
    except OSError:
        return True
    return len(head) < 12 or (head[:4] == b"glTF" and int.from_bytes(head[8:], "little") > size)


class FileWatcher:
    """Polls files, which works on every file system and survives an editor's rename into place."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._versions: dict[Path, str] = {}
        self._companions: dict[Path, str] = {}

    def add(self, path: Path) -> Stamp:
        """Watches a file. Call this before reading it, so that no change is missed."""
        return self._stamps.setdefault(path, _stamp(path))

    def existing(self, path: Path) -> Path:
        """Watches a file or folder and gives its real path, even if its letter case differs."""
        self.add(path)
        try:
            if not path.exists() and path.parent.is_dir():
                alike = (p for p in path.parent.iterdir() if folded(p.name) == folded(path.name))
                self.add(path := next(alike, path))
            if path.is_dir() or path.is_file():
                return path.resolve()
        except (OSError, ValueError) as error:
            raise AddressError(f"the path is not usable: {error}") from None
        raise AddressError("there is no such file or folder")

    def version(self, folder: Path, relative: str) -> str:
        """Watches an asset, and returns a version that changes with each finished save."""
        try:
            path = find_inside(folder, relative)
        except AssetError:
            self.add(folder / relative)
            return ""
        has_companions = path.suffix.lower() in _WITH_COMPANIONS
        companions = self._companions_in(path.parent) if has_companions else ""
        version = name_for(str(self.add(path)), companions)[:16]
        if path not in self._versions or not _is_unfinished(path):
            self._versions[path] = version
        return self._versions[path]

    def _companions_in(self, folder: Path) -> str:
        """Watches the files that a folder's models may refer to, and returns one version."""
        if folder not in self._companions:
            paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in _COMPANIONS)
            self._companions[folder] = name_for(*(str(self.add(path)) for path in paths))
        return self._companions[folder]

    async def changed(self) -> None:
        """Returns just after a change, so that a quick save is whole. It then watches nothing."""
        seen, pause = self._stamps, _INTERVAL
        while True:
            await asyncio.sleep(pause)
            start = time.process_time()
            last, seen = seen, {path: _stamp(path) for path in self._stamps}
            if seen == self._stamps:
                pause = max(_INTERVAL, (time.process_time() - start) / _SHARE_OF_A_CORE)
            elif last == self._stamps:
                pause = _QUIET
            else:
                self._stamps, self._companions = {}, {}
                return
