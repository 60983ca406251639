"""Loads one model outside any world, to learn its size and the files that it refers to."""

import asyncio
import os
import shutil
from pathlib import Path
from typing import Any

from worldbridge.cache.disk import baked
from worldbridge.cache.disk.store import name_for
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.pipeline.load_task import LoadTask
from worldbridge.cache.pipeline.local_files import LocalFiles
from worldbridge.cache.pipeline.pool import Pool
from worldbridge.cache.settings import Access
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin


def copy_of(file: Path, copies: Path) -> Path:
    """Returns where `survey` puts its copy of a local file."""
    return copies / name_for(os.fsencode(file))


class _CopyingFetcher(Fetcher):
    def __init__(self, access: Access, origin: Origin, copies: Path) -> None:
        super().__init__(access, origin)
        self._copies = copies
        self.asked: dict[str, None] = {}

    async def fetch(self, url: str, **options: Any) -> Fetched:
        self.asked[url] = None
        fetched = await super().fetch(url, **options)
        if not fetched.url.startswith("file:"):
            return fetched
        file = Path(fetched.path)
        if not (copy := copy_of(file, self._copies)).exists():
            try:
                status = file.stat()
                shutil.copyfile(file, copy)
                # A server's ETag comes from this time, so an unchanged file is not sent again.
                os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
            except OSError as error:
                copy.unlink(missing_ok=True)
                raise AssetError(f"cannot copy it to {self._copies}: {error.strerror}") from None
        return Fetched(str(copy), fetched.url, fetched.identity)


async def survey(
    ref: AssetRef, access: Access, origin: Origin, copies: Path
) -> tuple[Model, list[str]]:
    """Returns the model, unrefined, and the URLs that its loader read. A worker does the parsing.

    Separate images are not among those URLs: the model's materials name them. Local files are
    copied into the folder `copies` and loaded from there, so that no later save can alter them.
    """
    pool, shown = Pool(), asyncio.get_running_loop().create_future()

    def show(path: str, final: bool) -> None:
        if not shown.done():
            shown.set_result(baked.read(Path(path)))

    async with _CopyingFetcher(access, origin, copies) as fetcher:
        task = LoadTask(ref, fetcher, pool, LocalFiles(), priority=lambda: 0.0, show=show)
        loading = asyncio.create_task(task.attempt())
        await asyncio.wait([loading, shown], return_when=asyncio.FIRST_COMPLETED)
        loading.cancel()
        (outcome,) = await asyncio.gather(loading, return_exceptions=True)
        await pool.close()
    if not shown.done() and isinstance(outcome, BaseException):
        raise outcome
    return shown.result(), list(fetcher.asked)
