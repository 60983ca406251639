"""Servers that fail, stall, or send something else in place of a file."""

import asyncio
import hashlib
import json
import time

import pytest
from aiohttp import web

from tests.cache.sites import HOME, get, reply, site
from tests.scene_sync.owf.kit import box, manifest, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.cache.errors import UnreachableError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access, CacheSettings
from worldbridge.cache.types.reference import Origin

PAGE = b"<!DOCTYPE html><html>Back soon</html>"


@pytest.mark.parametrize("page", [PAGE, b"", b"<!--" + b"terms " * 400 + b"-->\n" + PAGE])
@asynchronous
async def test_a_page_is_never_fresh_and_never_replaces_a_good_copy(page):
    def lasting_page():
        return reply(page, Cache_Control="max-age=3600")

    answers = [lasting_page(), reply(b"one"), lasting_page(), reply(b"two")]
    async with site(lambda _: answers.pop(0)) as (base, _):
        assert [await get(base) for _ in range(3)] == [page, b"one", b"one"]
        assert [await get(base, offline=True), await get(base)] == [b"one", b"two"]


@pytest.mark.parametrize("status", [501, 511, 522, 530])
@asynchronous
async def test_any_server_error_is_retried_and_lets_the_cached_copy_serve(status):
    statuses = [status, 200, status]
    async with site(lambda _: reply(status=statuses.pop(0), Retry_After="0")) as (base, _):
        assert [await get(base), await get(base), statuses] == [b"data", b"data", []]


@asynchronous
async def test_a_silent_server_is_waited_for_once_and_asked_again_when_it_is_back():
    body = b"old"

    async def answer(_):
        return reply(body) if body else await asyncio.Event().wait()

    async def read_all(fetcher):
        found = await asyncio.gather(*(fetcher.fetch(f"{base}/{n}") for n in range(12)))
        return {fetched.read() for fetched in found}

    impatient = Access(cache=CacheSettings(timeout=0.5, downloads=2, retries=0))
    async with site(answer) as (base, requests), Fetcher(impatient, HOME) as fetcher:
        async with Fetcher(Access(), HOME) as earlier:
            await read_all(earlier)
        body = None
        requests.clear()
        assert await read_all(fetcher) == {b"old"} and len(requests) <= 2
        told = Origin(hosts=HOME.hosts, down=fetcher.servers_down)
        body = b"new"
        async with Fetcher(Access(), told) as later:
            assert await read_all(later) == {b"old"} and len(requests) <= 2
            changed = await later.fetch(f"{base}/0", sha256=hashlib.sha256(body).hexdigest())
            assert changed.read() == b"new" and await read_all(later) == {b"new"}


@asynchronous
async def test_a_server_that_drips_is_given_up_and_one_that_is_only_slow_is_not():
    async def answer(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(25 if request.path == "/slow" else 1000):
            await response.write(b"x" * (500 if request.path == "/slow" else 1))
            await asyncio.sleep(0.05)
        return response

    settings = CacheSettings(timeout=0.5, retries=0)
    async with site(answer) as (base, _):
        slow, drip = await asyncio.gather(
            *(get(f"{base}/{path}", cache=settings) for path in ("slow", "drip")),
            return_exceptions=True,
        )
    assert slow == b"x" * 12_500
    assert isinstance(drip, UnreachableError) and "cache.slowest_rate" in str(drip)


@pytest.mark.parametrize(
    ("tag", "target", "condition"),
    [
        ('"a"', "/file?signature=2", '"a"'),
        ('W/"a"', "/file?signature=2", None),
        ('"a"', "/other?signature=1", None),
    ],
)
@asynchronous
async def test_only_a_strong_tag_follows_a_link_whose_query_changes(tag, target, condition):
    targets = ["/file?signature=1", target]

    def answer(request):
        if request.path == "/":
            return reply(status=302, Location=targets.pop(0))
        if request.headers.get("If-None-Match") == tag:
            return reply(None, 304)
        return reply(ETag=tag, Last_Modified="Wed, 21 Oct 2015 12:00:00 GMT")

    async with site(answer) as (base, requests), Fetcher(Access(), HOME) as fetcher:
        await fetcher.fetch(base)
        again = await fetcher.fetch(base)
    assert (again.read(), again.url) == (b"data", base + target)
    assert requests[-1].headers.get("If-None-Match") == condition
    assert "If-Modified-Since" not in requests[-1].headers


@asynchronous
async def test_a_download_serves_all_who_wanted_it_before_it_came_and_no_others():
    bodies = [b"one", b"two"]
    async with site(lambda _: reply(bodies.pop(0))) as (base, _), Fetcher(Access(), HOME) as f:
        wanted = time.monotonic()
        assert [(await f.fetch(base, since=wanted)).read() for _ in "12"] == [b"one", b"one"]
        assert (await f.fetch(base, since=time.monotonic())).read() == b"two"


@asynchronous
async def test_a_world_folder_with_no_listing_opens_from_the_cache_when_its_server_is_down():
    world = json.dumps(manifest(box(1, "a"))).encode()

    def answer(request):
        return reply(world) if request.path.endswith(".json") else reply(status=404)

    async with site(answer) as (base, _), visiting(f"{base}/my.world") as visit:
        assert list(visit.entities) == ["a"]
    async with visiting(f"{base}/my.world") as visit:
        assert list(visit.entities) == ["a"]
