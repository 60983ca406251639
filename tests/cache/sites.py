"""Web servers on the loopback interface, and ways to fetch from them."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import Origin

HOME = Origin(hosts=("127.0.0.1",))


@asynccontextmanager
async def site(answer):
    """Gives its address, and the requests that it has had."""
    requests = []

    async def handle(request):
        requests.append(request)
        response = answer(request)
        return await response if asyncio.iscoroutine(response) else response

    async with RawTestServer(handle, host="127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.port}", requests


def reply(body=b"data", status=200, **headers):
    return web.Response(
        body=body, status=status, headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


async def get(url, origin=HOME, sha256=None, **access):
    async with Fetcher(Access(**access), origin) as fetcher:
        return (await fetcher.fetch(url, sha256=sha256)).read()
