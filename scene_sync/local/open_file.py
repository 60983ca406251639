"""Worlds that are files, on disk or at a URL. A file's content decides what kind it is."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from worldbridge.base.backoff import Backoff
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.text import as_text
from worldbridge.cache.disk.archive import gunzipped, gunzipped_head
from worldbridge.cache.errors import AssetError, UnreachableError
from worldbridge.cache.formats.detect import (
    FORMAT_NAMES,
    model_format,
    refuse_stand_ins,
    refuse_unmarked_utf16,
)
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin
from worldbridge.scene_sync.address import path_of
from worldbridge.scene_sync.local.file_watcher import FileWatcher
from worldbridge.scene_sync.local.single_model import is_gltf, show_model, warn_of_stated_axes
from worldbridge.scene_sync.owf.document import WorldDocument, is_manifest
from worldbridge.scene_sync.owf.package import (
    MANIFEST,
    ZIP_MARKS,
    Folder,
    Package,
    Zip,
    locate_under,
    read_file,
    read_head,
)
from worldbridge.scene_sync.owf.values import FormatError, parse_json
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.source.session import Session


async def show_local(session: Session) -> None:
    """Shows a local file, and again at each save. While it is broken, the last good one stays."""
    request, opener = session.request, _Opener(session)
    path = path_of(request.address.partition("?location=")[0])
    if not request.link.reload:
        await opener.open_path(path)
        return
    shown = False
    while True:
        # An Overte export goes on running, so it is cancelled when the file changes.
        opening = asyncio.create_task(opener.open_path(path))
        saved = asyncio.create_task(opener.watcher.changed())
        try:
            await asyncio.wait([opening, saved], return_when=asyncio.FIRST_COMPLETED)
            error = opening.exception() if opening.done() else None
            if error is None:
                shown = True
            elif shown:  # even a fault of ours must cost only this save
                reason = str(error) if isinstance(error, WorldbridgeError) else repr(error)
                session.warn(f"the world is shown as it was last saved: {reason}")
            elif not (isinstance(error, WorldbridgeError) and request.persistent):
                raise error
            else:
                session.report("connecting", str(error))
            await saved
        finally:
            opening.cancel()
            saved.cancel()
            await asyncio.wait([opening])  # its scripts unload before the next ones start


async def show_remote(session: Session, *, trusted: bool = True) -> None:
    """Downloads a world and shows it. Only a `trusted` host may have a private address."""
    request = session.request
    origin = Origin(hosts=((urlsplit(request.address).hostname or "").lower(),) if trusted else ())
    backoff = Backoff(request.link.longest_retry)
    async with Fetcher(request.access, origin) as fetcher:
        while True:
            try:
                fetched = await _download(fetcher, request.address)
                break
            except UnreachableError as error:
                if not request.persistent:
                    raise
                session.report("connecting", str(error))
                await asyncio.sleep(backoff.next())
        origin = replace(origin, down=fetcher.servers_down)
    await _Opener(session, fetched.identity).open_file(Path(fetched.path), fetched.url, origin)


async def _download(fetcher: Fetcher, url: str) -> Fetched:
    """Fetches a world. For a URL that may be a folder, it tries the manifest inside too."""
    parts = urlsplit(url)
    if not parts.path.lower().endswith((".world", "/")) and "." in parts.path.rpartition("/")[2]:
        return await fetcher.fetch(url)
    inside = parts._replace(path=f"{parts.path.rstrip('/')}/{MANIFEST}").geturl()
    # What served before goes first: if the server is down, only that has a copy.
    first, second = (inside, url) if fetcher.last_digest(inside) else (url, inside)
    try:
        return await _fetch_world(fetcher, first)
    except UnreachableError:
        raise
    except AssetError as error:
        try:
            return await _fetch_world(fetcher, second)
        except UnreachableError:
            raise
        except AssetError:
            raise error from None


async def _fetch_world(fetcher: Fetcher, url: str) -> Fetched:
    fetched = await fetcher.fetch(url)
    refuse_stand_ins(read_head(Path(fetched.path)), "a world")
    return fetched


class _Opener:
    def __init__(self, session: Session, download: str = "") -> None:
        self._session, self._limits = session, session.request.access.limits
        self._download = download
        self._world_sync = WorldSync(session.publisher, session.warn)
        self.watcher = FileWatcher()

    async def open_path(self, given: Path) -> None:
        path = self.watcher.existing(given)
        if path.is_dir() or urls.folded(path.name) == MANIFEST:
            root = path if path.is_dir() else path.parent
            self._show(
                Folder(root, self._limits, self.watcher), Origin(folder=str(root), local=True)
            )
        else:
            await self.open_file(path, path.as_uri(), Origin(folder=str(path.parent), local=True))

    async def open_file(self, path: Path, url: str, origin: Origin) -> None:
        head = read_head(path)
        if head.startswith(ZIP_MARKS):
            if (package := Zip(path, self._limits)).is_model:
                self._show_model(path, url, origin)
            else:
                self._show(package, replace(origin, archive=str(path)))
        elif _is_model(head := gunzipped_head(head), url) and not _looks_like_json(head):
            self._show_model(path, url, origin)  # it may be huge, and a worker is to read it
        elif _looks_like_json(data := gunzipped(read_file(path, self._limits), self._limits)):
            refuse_unmarked_utf16(data)
            check_json(data, self._limits)
            await self._open_json(parse_json(data), path, url, origin)
        elif not _is_recording(data) and _is_model(data, url):
            self._show_model(path, url, origin)
        else:
            await _open_recording(self._session, data, origin)

    async def _open_json(self, parsed: Any, path: Path, url: str, origin: Origin) -> None:
        if is_gltf(parsed):
            self._show_model(path, url, origin)
        elif is_manifest(parsed) and "Entities" not in parsed:
            document = WorldDocument.read(parsed, self._limits, self._session.warn)
            beside = Folder(path.parent, self._limits, self.watcher)
            locate = beside.locate if origin.local else locate_under(urls.resolve(url, "assets/"))
            self._world_sync.show(document, locate, origin)
        else:
            await _open_export(self._session, parsed, url, origin)

    def _show(self, package: Package, origin: Origin) -> None:
        self._world_sync.show(package.document(self._session.warn), package.locate, origin)

    def _show_model(self, path: Path, url: str, origin: Origin) -> None:
        version = self.watcher.version(path.parent, path.name) if origin.local else ""
        if origin.local:
            self.watcher.refuse_cut_off(path)
        file, axes = Path(unquote(urlsplit(url).path)), self._session.request.axes
        warn_of_stated_axes(file.name, axes, self._session.warn)
        asset = AssetRef(url, version=version, download=self._download)
        show_model(self._session.publisher, file.stem, asset, origin, axes)


async def _open_export(session: Session, parsed: Any, url: str, origin: Origin) -> None:
    from worldbridge.scene_sync.overte.source import is_export, run_export

    if not is_export(parsed):
        raise FormatError("it is JSON, but not a world manifest, an Overte export or a glTF")
    await run_export(session, parsed, url, origin)


async def _open_recording(session: Session, data: bytes, origin: Origin) -> None:
    from worldbridge.scene_sync.overte.source import run_recording

    if not _is_recording(data):
        refuse_stand_ins(data, "a world or a model")
        refuse_unmarked_utf16(data)
        raise FormatError(
            f"it is not a world (Open World Format, Overte export) or a model ({FORMAT_NAMES})"
        )
    await run_recording(session, data, local=origin.local)


def _is_recording(data: bytes) -> bool:
    from worldbridge.scene_sync.overte.recording import is_recording

    return is_recording(data)


def _is_model(data: bytes, url: str) -> bool:
    try:
        model_format(data, url)
    except AssetError:
        return False
    return True


def _looks_like_json(data: bytes) -> bool:
    # The start is nearly always enough, but the cut may fall inside a character.
    return any(as_text(part).lstrip().startswith(("{", "[")) for part in (data[:256], data))
