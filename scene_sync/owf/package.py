"""Where a world's files are: in a folder, in a zip, or under a URL."""

import posixpath
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from urllib.parse import quote

from worldbridge.cache.disk.archive import Archive, gunzipped
from worldbridge.cache.disk.store import name_for
from worldbridge.cache.errors import AssetError, DamagedError
from worldbridge.cache.formats.detect import models_among, refuse_stand_ins, refuse_unmarked_utf16
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.local.file_watcher import FileWatcher
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.edit_log import replay_log
from worldbridge.scene_sync.owf.entities import Locate
from worldbridge.scene_sync.owf.values import FormatError, Warn, parse_json

MANIFEST = "manifest.json"
ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_WORLD_FILES = (MANIFEST, "world.ron", "ops.jsonl")
_NEWEST_FORMAT = 2
_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*:")


def asset_path(path: str) -> str:
    """A path under `assets/`, in its plainest form."""
    plain = posixpath.normpath(path.replace("\\", "/"))
    if _ABSOLUTE.match(plain) or plain.split("/")[0] == ".." or "\0" in plain:
        raise AssetError("the path leads outside the world's assets folder")
    return plain


def locate_under(base: str) -> Locate:
    """Locates assets under a URL that ends in a slash."""
    return cache(lambda path: AssetRef(base + quote(asset_path(path))))


class Package(ABC):
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.manifest_name = MANIFEST

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file, by its path in any letter case. Raises AssetError if there is none."""

    @abstractmethod
    def locate(self, path: str) -> AssetRef: ...

    @abstractmethod
    def public_file(self, path: str, scratch: Path) -> Path:
        """An asset that a guest may have, unpacked into `scratch` if need be. Raises AssetError."""

    def document(self, warn: Warn) -> WorldDocument:
        data = self._optional(self.manifest_name)
        if data is None:
            if self._optional("world.ron") is not None:
                raise FormatError(
                    "it is a LocalGPT room recording (world.ron), not a world package"
                )
            raise FormatError(f"it has no {MANIFEST}")
        # A manifest under another name stands alone, whatever package.json lies beside it.
        whole = urls.folded(self.manifest_name) == MANIFEST
        version, head = self._format(warn) if whole else (_NEWEST_FORMAT, None)
        try:
            data = gunzipped(data, self._limits)
            refuse_stand_ins(data, "a manifest")
            refuse_unmarked_utf16(data)
            check_json(data, self._limits)
            manifest = parse_json(data)
        except (AssetError, FormatError) as error:
            raise FormatError(f"{self.manifest_name}: {error}") from None
        document = WorldDocument.read(manifest, self._limits, warn)
        if version == 1:
            replay_log(document, self._optional("ops.jsonl") or b"", head, warn)
        return document

    def _format(self, warn: Warn) -> tuple[int, str | None]:
        """The package's format version, and the log entry that is its head, if it names one."""
        data = self._optional("package.json") or b"{}"
        check_json(data, self._limits)
        try:
            described = parse_json(data)
        except FormatError as error:
            warn(f"package.json is ignored: {error}")
            described = None
        match described:
            case {"format_version": int(version)} if version > _NEWEST_FORMAT:
                raise FormatError(
                    f"its package format is version {version}, "
                    f"and Worldbridge reads up to {_NEWEST_FORMAT}"
                )
            case {"format_version": int(version), "refs": {"main": str(head)}}:
                return version, head
            case {"format_version": int(version)}:
                return version, None
            case {"format_version": version} if version is not None:
                warn("package.json is ignored: its format_version is not a whole number")
        return _NEWEST_FORMAT, None

    def _optional(self, name: str) -> bytes | None:
        try:
            return self.read(name)
        except DamagedError:
            raise
        except AssetError:
            return None


class Folder(Package):
    def __init__(
        self, root: Path, limits: Limits, watcher: FileWatcher, manifest_name: str = MANIFEST
    ) -> None:
        super().__init__(limits)
        self.root, self._watcher, self.manifest_name = root, watcher, manifest_name
        self._refs: dict[str, AssetRef] = {}

    def read(self, name: str) -> bytes:
        return read_file(urls.find_inside(self.root, name), self._limits)

    def document(self, warn: Warn) -> WorldDocument:
        for name in (self.manifest_name, "package.json", "ops.jsonl"):
            self._watcher.version(self.root, name)
        return super().document(warn)

    def locate(self, path: str) -> AssetRef:
        if path not in self._refs:
            relative = f"assets/{asset_path(path)}"
            version = self._watcher.version(self.root, relative)
            self._refs[path] = AssetRef((self.root / relative).as_uri(), version=version)
        return self._refs[path]

    def public_file(self, path: str, scratch: Path) -> Path:
        """Refuses a path that leads out of `assets/` or to a hidden file, even through a link."""
        found = urls.find_inside(self.root, f"assets/{path}")
        top, *names = found.relative_to(self.root.resolve()).parts
        if urls.folded(top) != "assets":
            raise AssetError("the path leads outside the world's assets folder")
        refuse_hidden([*path.split("/"), *names])
        return found


class Zip(Package):
    def __init__(self, path: Path, limits: Limits) -> None:
        super().__init__(limits)
        self._archive = Archive(path, limits)
        self._unpacking: dict[Path, threading.Lock] = {}
        self._sums = {
            urls.folded(name): member.CRC for name, member in self._archive.members.items()
        }
        tops = (
            name
            for name in self._archive.members
            if urls.folded(posixpath.basename(name)) in (MANIFEST, "world.ron")
            and name.count("/") <= 1
        )
        self._top = posixpath.dirname(min(tops, key=len, default=""))

    @property
    def is_model(self) -> bool:
        """Whether it is a model or holds one, and has no sign of being a world package."""
        names = self._sums.keys()
        if any(posixpath.basename(name) in _WORLD_FILES for name in names):
            return False
        return bool(models_among(names)) or "_rels/.rels" in names  # the second is a 3MF

    def read(self, name: str) -> bytes:
        return self._archive.read(posixpath.join(self._top, name))

    def locate(self, path: str) -> AssetRef:
        name = posixpath.join(self._top, "assets", asset_path(path))
        return AssetRef(
            f"package:/{quote(name)}", version=str(self._sums.get(urls.folded(name), ""))
        )

    def public_file(self, path: str, scratch: Path) -> Path:
        """Unpacks it to disk once, so that guests who ask again or read slowly use no memory."""
        refuse_hidden(path.split("/"))
        member = self._archive.member(posixpath.join(self._top, "assets", path))
        file = scratch / name_for(member.filename, member.CRC, member.file_size)
        with self._unpacking.setdefault(file, threading.Lock()):
            if not file.exists():
                draft = file.with_suffix(f".{threading.get_ident()}")
                draft.write_bytes(self.read(f"assets/{path}"))
                draft.replace(file)
        return file


def refuse_hidden(names: Iterable[str]) -> None:
    if any(name.startswith(".") for name in names):
        raise AssetError("the file is hidden")


def open_package(given: Path, limits: Limits, watcher: FileWatcher) -> Package:
    """Opens a local folder, zip or manifest."""
    path = watcher.existing(given)
    if path.is_dir():
        return Folder(path, limits, watcher)
    if read_head(path).startswith(ZIP_MARKS):
        return Zip(path, limits)
    return Folder(path.parent, limits, watcher, path.name)


def read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(1 << 16)
    except OSError as error:
        raise FormatError(f"{path.name} cannot be read: {error.strerror}") from None


def read_file(path: Path, limits: Limits) -> bytes:
    try:
        limits.check("download_bytes", path.stat().st_size, "the file is {} bytes")
        return path.read_bytes()
    except OSError as error:
        raise FormatError(f"{path.name} cannot be read: {error.strerror}") from None
