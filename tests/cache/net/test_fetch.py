import asyncio
import gzip
import hashlib

import pytest
from aiohttp import web

from tests.cache.sites import HOME, get, reply, site
from tests.support.asynchronous import asynchronous
from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError, UnreachableError
from worldbridge.cache.net import freshness, urls
from worldbridge.cache.net.address_policy import is_public
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access, CacheSettings, Limits
from worldbridge.cache.types.reference import Origin

NOON = "Wed, 21 Oct 2015 12:00:00 GMT"
NOON_SECONDS = 1445428800


@asynchronous
async def test_many_askers_share_one_download_that_ends_when_none_is_left():
    started, hung_up = asyncio.Event(), asyncio.Event()

    async def answer(request):
        if request.path == "/slow":
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                hung_up.set()
        return reply()

    async with site(answer) as (base, requests), Fetcher(Access(), HOME) as fetcher:
        found = await asyncio.gather(*(fetcher.fetch(f"{base}/a#{n}") for n in range(50)))
        assert (len(set(found)), len(requests)) == (1, 1)
        first, second = (asyncio.create_task(fetcher.fetch(f"{base}/slow")) for _ in "12")
        await started.wait()
        first.cancel()
        await asyncio.sleep(0.05)
        assert not hung_up.is_set()
        second.cancel()
        await asyncio.wait_for(hung_up.wait(), 10)


@asynchronous
async def test_downloads_are_bounded_and_the_nearest_goes_first_as_the_visitor_moves():
    distances, active = {"a": 3, "b": 1, "c": 2, "d": 4}, []

    async def answer(request):
        active.append(request)
        await asyncio.sleep(0.01)
        distances["d"] = 0
        return reply(b"crowded" if active.pop() is not request or active else b"alone")

    access = Access(cache=CacheSettings(downloads=1))
    async with site(answer) as (base, requests), Fetcher(access, HOME) as fetcher:
        fetches = (fetcher.fetch(f"{base}/{n}", priority=lambda n=n: distances[n]) for n in "abcd")
        assert {fetched.read() for fetched in await asyncio.gather(*fetches)} == {b"alone"}
    assert "".join(request.path[1] for request in requests) == "bdca"


@asynchronous
async def test_redirects_give_the_final_url_and_escapes_arrive_as_written():
    def answer(request):
        moves = {"/old": "new/é 100%.gltf?sig=a%2Fb%3D+c", "/loop": "/loop", "/out": "file:///x"}
        return reply(status=302, Location=moves[request.path]) if request.path in moves else reply()

    async with site(answer) as (base, requests), Fetcher(Access(), HOME) as fetcher:
        fetched = await fetcher.fetch(f"{base}/old")
        assert requests[-1].raw_path == "/new/%C3%A9%20100%25.gltf?sig=a%2Fb%3D+c"
        assert urls.resolve(fetched.url, "a.bin") == f"{base}/new/a.bin"
        for path, reason in (("loop", "more than 10"), ("out", "not an HTTP address")):
            with pytest.raises(AssetError, match=reason):
                await fetcher.fetch(f"{base}/{path}")


def test_a_dropbox_share_link_becomes_the_file():
    link = "https://www.dropbox.com/scl/fi/abc/a.glb?rlkey=k&dl=0"
    assert urls.for_download(link) == link.replace("dl=0", "dl=1")


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last_Modified", "If-Modified-Since")]
)
@asynchronous
async def test_a_cached_copy_is_revalidated_and_serves_when_the_server_is_down(
    validator, condition
):
    current = {"tag": NOON, "body": b"one", "status": 200}

    def answer(request):
        if request.headers.get(condition) == current["tag"]:
            return reply(None, 304, Cache_Control="no-cache")
        return reply(
            current["body"],
            current["status"],
            Cache_Control="no-cache",
            **{validator: current["tag"]},
        )

    async with site(answer) as (base, requests):
        assert [await get(base), await get(base)] == [b"one", b"one"]
        assert [request.headers.get(condition) for request in requests] == [None, NOON]
        current |= {"tag": NOON.replace("12:", "13:"), "body": b"two"}
        assert [await get(base, offline=True), await get(base)] == [b"one", b"two"]
        current |= {"tag": NOON, "status": 503}
        assert await get(base) == b"two"
        with pytest.raises(AssetError, match="offline"):
            await get(f"{base}/other", offline=True)
    assert await get(base) == b"two"


@asynchronous
async def test_a_fresh_copy_is_not_asked_for_unless_its_declared_hash_differs():
    bodies = [b"one", b"two", b"two"]
    async with site(lambda _: reply(bodies.pop(0), Cache_Control="max-age=600")) as (base, _):
        assert [await get(base), await get(base)] == [b"one", b"one"]
        assert await get(base, sha256=hashlib.sha256(b"two").hexdigest().upper()) == b"two"
        with pytest.raises(AssetError, match="SHA-256"):
            await get(base, sha256="0" * 64)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Cache-Control": "public, Max-Age=60", "Age": "20", "Expires": "0"}, 40),
        ({"Cache-Control": "max-age=60, no-cache"}, 0),
        ({"Expires": NOON.replace("12:", "13:")}, 3600),
        ({"Expires": "0"}, 0),
        ({"Last-Modified": NOON.replace("12:", "11:")}, 360),
        ({}, 0),
    ],
)
def test_freshness_follows_rfc_9111(headers, seconds):
    assert freshness.fresh_until({"Date": NOON} | headers, NOON_SECONDS) == NOON_SECONDS + seconds


@asynchronous
async def test_passing_faults_are_retried_and_lasting_ones_are_not():
    async def cut_off(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    async def silent(_):
        await asyncio.Event().wait()

    answers = [cut_off, lambda _: reply(status=429, Retry_After="0"), lambda _: reply()]
    answers += [
        lambda _: reply(status=404),
        lambda _: reply(status=503, Retry_After="3600"),
        silent,
    ]
    async with site(lambda request: answers.pop(0)(request)) as (base, _):
        assert await get(f"{base}/a") == b"data"
        with pytest.raises(AssetError, match="404 Not Found"):
            await get(f"{base}/b")
        with pytest.raises(UnreachableError, match="503") as busy:
            await get(f"{base}/c")
        assert busy.value.pause == 3600
        with pytest.raises(UnreachableError, match="in time"):
            await get(f"{base}/d", cache=CacheSettings(timeout=0.2, retries=0))


@asynchronous
async def test_the_size_limit_holds_for_declared_and_for_compressed_bodies():
    async def answer(request):
        if request.path == "/declared":
            await web.StreamResponse(headers={"Content-Length": str(1 << 40)}).prepare(request)
            await asyncio.Event().wait()
        return reply(gzip.compress(bytes(int(request.path[1:]))), Content_Encoding="gzip")

    limits = Limits(download_bytes=100_000)
    async with site(answer) as (base, _):
        assert await get(f"{base}/100000", limits=limits) == bytes(100_000)
        for path in ("declared", "5000000"):
            with pytest.raises(LimitError, match=r"limits\.download_bytes"):
                await get(f"{base}/{path}", limits=limits)


@asynchronous
async def test_a_remote_world_reaches_private_addresses_only_on_its_own_host():
    def answer(request):
        if request.path == "/away":
            return reply(status=302, Location=f"http://127.0.0.1:{request.url.port}/secret")
        return reply(Cache_Control="max-age=600")

    async with site(answer) as (base, requests):
        assert await get(f"{base}/secret") == b"data"
        by_name, stranger = base.replace("127.0.0.1", "localhost"), Origin(hosts=("world.test",))
        for url, origin in (
            (f"{base}/secret", stranger),
            (by_name, stranger),
            (f"{by_name}/away", Origin(hosts=("localhost",))),
        ):
            with pytest.raises(AssetError, match="private address"):
                await get(url, origin)
        assert [request.path for request in requests] == ["/secret", "/away"]


def test_which_addresses_are_public():
    private = [
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fe80::1%lo",
        "::ffff:127.0.0.1",
        "224.0.0.251",
    ]
    assert [address for address in [*private, "1.2.3.4"] if is_public(address)] == ["1.2.3.4"]


@asynchronous
async def test_local_files_are_read_only_inside_the_folder_of_a_local_world(tmp_path):
    (inside := tmp_path / "world").mkdir()
    (inside / "A b.bin").write_bytes(b"mine")
    (tmp_path / "secret").write_bytes(b"secret")
    (inside / "link").symlink_to(tmp_path / "secret")
    local, mapped = (
        Origin(folder=str(inside), local=True),
        (("http://127.0.0.1:1/x/", str(inside)),),
    )
    assert await get(f"{inside.as_uri()}/a%20B.bin", local) == b"mine"
    assert await get("http://127.0.0.1:1/x/A%20b.bin?v=2", mappings=mapped, offline=True) == b"mine"
    with pytest.raises(AssetError, match="may not read local files"):
        await get(f"{inside.as_uri()}/A%20b.bin")
    for name in ("../secret", "%2e%2e%2fsecret", "link"):
        for base in (f"{inside.as_uri()}/", mapped[0][0]):
            with pytest.raises(AssetError, match="outside"):
                await get(base + name, local, mappings=mapped)
