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
_LONGEST_SAVE = 5.0
_WITH_COMPANIONS = (".gltf", ".obj")
_COMPANIONS = (".bin", ".mtl")

Stamp = tuple[int, int, int] | None


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _has_grown(before: Stamp, after: Stamp) -> bool:
    return before is not None and after is not None and after[0] > before[0]


class FileWatcher:
    """Polls files, which works on every file system and survives an editor's rename into place."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._companions: dict[Path, str] = {}
        self._ending_in_newline: set[Path] = set()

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
        """Watches an asset, and returns a version that changes with each save."""
        try:
            path = find_inside(folder, relative)
        except AssetError:
            self.add(folder / relative)
            return ""
        has_companions = path.suffix.lower() in _WITH_COMPANIONS
        companions = self._companions_in(path.parent) if has_companions else ""
        return name_for(str(self.add(path)), companions)[:16]

    def refuse_cut_off(self, path: Path) -> None:
        """Raises AssetError if an OBJ that used to end with a whole line no longer does.

        Other formats state their length, but the start of an OBJ is an OBJ too.
        """
        if path.suffix.lower() != ".obj":
            return
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            last = file.read(1)
        if last == b"\n":
            self._ending_in_newline.add(path)
        elif path in self._ending_in_newline:
            raise AssetError(f"{path.name} ends in the middle of a line: was it cut off?")

    def _companions_in(self, folder: Path) -> str:
        """Watches the files that a folder's models may refer to, and returns one version."""
        if folder not in self._companions:
            paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in _COMPANIONS)
            self._companions[folder] = name_for(*(str(self.add(path)) for path in paths))
        return self._companions[folder]

    async def changed(self) -> None:
        """Returns after a change, once no file is still growing. It then watches nothing."""
        seen, pause = self._stamps, _INTERVAL
        while seen == self._stamps:
            await asyncio.sleep(pause)
            start = time.process_time()
            seen = self._look()
            pause = max(_INTERVAL, (time.process_time() - start) / _SHARE_OF_A_CORE)
        for _ in range(round(_LONGEST_SAVE / _QUIET)):
            await asyncio.sleep(_QUIET)
            last, seen = seen, self._look()
            if not any(_has_grown(last.get(path), stamp) for path, stamp in seen.items()):
                break
        self._stamps, self._companions = {}, {}

    def _look(self) -> dict[Path, Stamp]:
        return {path: _stamp(path) for path in self._stamps}
