"""Loads one model outside any world, to learn its size and the files that it refers to."""

import asyncio
from pathlib import Path
from typing import Any

from worldbridge.cache.disk import baked
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.pipeline.load_task import LoadTask
from worldbridge.cache.pipeline.pool import Pool
from worldbridge.cache.settings import Access
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin


class _ListingFetcher(Fetcher):
    def __init__(self, access: Access, origin: Origin) -> None:
        super().__init__(access, origin)
        self.asked: dict[str, None] = {}

    async def fetch(self, url: str, **options: Any) -> Fetched:
        self.asked[url] = None
        return await super().fetch(url, **options)


async def survey(ref: AssetRef, access: Access, origin: Origin) -> tuple[Model, list[str]]:
    """Returns the model, unrefined, and the URLs that its loader read. A worker does the parsing.

    Separate images are not among those URLs: the model's materials name them.
    """
    pool, shown = Pool(), asyncio.get_running_loop().create_future()

    def show(path: str, final: bool) -> None:
        if not shown.done():
            shown.set_result(baked.read(Path(path)))

    async with _ListingFetcher(access, origin) as fetcher:
        task = LoadTask(ref, fetcher, pool, priority=lambda: 0.0, show=show)
        loading = asyncio.create_task(task.attempt())
        await asyncio.wait([loading, shown], return_when=asyncio.FIRST_COMPLETED)
        loading.cancel()
        (outcome,) = await asyncio.gather(loading, return_exceptions=True)
        await pool.close()
    if not shown.done() and isinstance(outcome, BaseException):
        raise outcome
    return shown.result(), list(fetcher.asked)
