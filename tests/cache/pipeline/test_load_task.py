"""From a web server, or a cache that is old or damaged, through the real asset process."""

import asyncio
import hashlib
import itertools
import os
from contextlib import closing

import pytest

from tests.cache.kit import ACCESS, TRIANGLE, Gltf, arrivals, running
from tests.cache.rigs import person
from tests.cache.sites import HOME, reply, site
from tests.scene_sync.owf.kit import visiting
from tests.support.asynchronous import asynchronous
from worldbridge.cache.client import AssetClient
from worldbridge.cache.disk.store import Store
from worldbridge.cache.settings import Access, CacheSettings, Limits
from worldbridge.cache.types.material import texture_uses
from worldbridge.cache.types.reference import AssetRef, Origin

OBJ = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
GLTF = Gltf(buffers=[{"byteLength": 36, "uri": "shared.bin"}]).show().text().encode()


def load(assets, *refs):
    assets.drop(refs)
    assets.want(dict.fromkeys(refs, 0.0))
    results = dict(arrivals(assets))
    return [results[ref] for ref in refs]


async def loaded(assets, *refs):
    return await asyncio.to_thread(load, assets, *refs)


def started(origin=HOME, access=ACCESS):
    """Started on this thread, since a child ends with the thread that made it."""
    assets = AssetClient(access, origin)
    assets.start_early()
    return closing(assets)


def damage(path, old, new):
    """As a failing disk would, with no sign in its times."""
    status, data = path.stat(), path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@asynchronous
async def test_a_model_behind_changing_links_is_baked_once_and_its_digest_spares_asking():
    visits = itertools.count()

    def answer(request):
        if request.path == "/a":
            return reply(status=302, Location=f"/signed/{next(visits)}/a")
        return reply(OBJ)

    digest = hashlib.sha256(OBJ).hexdigest()
    async with site(answer) as (base, requests):
        plain, declared = AssetRef(f"{base}/a"), AssetRef(f"{base}/a", sha256=digest.upper())
        with started() as assets:
            for ref in (plain, plain, declared):
                assert (await loaded(assets, ref))[0].triangles == 1
            assert (len(requests), Store(1).usage()["baked"][0]) == (4, 1)
            (unrelated,) = await loaded(assets, AssetRef("package:/a", sha256=digest))
            assert "not supported" in unrelated
        with started(Origin(hosts=("world.test",))) as assets:
            assert "private address" in (await loaded(assets, declared))[0]


@pytest.mark.parametrize(("saved_again", "bakes"), [(False, 1), (True, 2)])
@asynchronous
async def test_a_local_model_that_is_then_served_is_baked_again_only_if_it_has_changed(
    tmp_path, saved_again, bakes
):
    (path := tmp_path / "a.obj").write_bytes(OBJ)
    async with site(lambda _: reply(path.read_bytes())) as (base, _):
        with started(Origin(folder=str(tmp_path), local=True)) as assets:
            await loaded(assets, AssetRef(path.as_uri()))
            if saved_again:  # at the same size
                path.write_bytes(OBJ.replace(b"v 1", b"v 2"))
            assets.set_origin(HOME)
            (served,) = await loaded(assets, AssetRef(f"{base}/a.obj"))
    assert served.bounds.max() == 1 + saved_again
    assert Store(1).usage()["baked"][0] == bakes


@asynchronous
async def test_an_avatar_comes_with_its_skeleton_unless_its_download_is_too_large():
    def answer(request):
        return reply(person().glb() + bytes(5000 * (request.path == "/large")))

    async with site(answer) as (base, _):
        with started(access=Access(limits=Limits(avatar_bytes=5000))) as assets:
            refs = (AssetRef(f"{base}/{name}", "avatar") for name in ("small", "large"))
            small, large = await loaded(assets, *refs)
    assert small.skeleton.find("LeftArm") == 2
    assert "the download is" in large and "limits.avatar_bytes" in large


@asynchronous
async def test_references_follow_a_redirect_that_moves_though_the_digest_is_the_same():
    painted = Gltf(images=[{"uri": "paint.png"}], textures=[{"source": 0}])
    painted.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": 0}})
    painted.show(attributes={"TEXCOORD_0": painted.accessor(TRIANGLE[:, :2])}, material=0)
    files = {"a.gltf": GLTF, "b.glb": painted.glb()}

    def answer(request):
        *folder, name = request.path[1:].split("/")
        if not folder:
            return reply(status=302, Location=f"/{revision}/{name}")
        return reply(files.get(name) or (TRIANGLE * int(folder[0])).tobytes())

    async with site(answer) as (base, _):
        refs = [
            AssetRef(f"{base}/{name}", sha256=hashlib.sha256(data).hexdigest())
            for name, data in files.items()
        ]
        with started() as assets:
            for revision in (1, 2):
                buffered, textured = await loaded(assets, *refs)
                (use,) = texture_uses(textured.materials[0])
                assert buffered.bounds.max() == revision
                assert use.source.url == f"{base}/{revision}/paint.png"


@asynchronous
async def test_a_shared_buffer_is_downloaded_once_and_again_for_what_is_wanted_later():
    def answer(request):
        return reply((TRIANGLE * scale).tobytes() if request.path == "/shared.bin" else GLTF)

    async with site(answer) as (base, requests):
        with started() as assets:
            for scale in (1, 2):
                models = await loaded(assets, *(AssetRef(f"{base}/{n}") for n in range(12)))
                assert {model.bounds.max() for model in models} == {scale}
                assert [request.path for request in requests].count("/shared.bin") == scale


@asynchronous
async def test_a_model_that_is_the_address_is_downloaded_once():
    async with site(lambda _: reply(OBJ)) as (base, requests), visiting(f"{base}/a.obj") as visit:
        with started() as assets:
            (model,) = await loaded(assets, visit.entities["a"].geometry.asset)
    assert (model.triangles, len(requests)) == (1, 1)


@asynchronous
async def test_a_file_that_a_model_refers_to_is_named_while_it_is_down_and_used_once_it_is_back():
    files = {"/a.obj": b"mtllib a.mtl\nusemtl red\n" + OBJ, "/b.gltf": GLTF}

    def answer(request):
        return reply(files[request.path]) if request.path in files else reply(status=500)

    async with site(answer) as (base, _):
        obj, gltf = AssetRef(f"{base}/a.obj"), AssetRef(f"{base}/b.gltf")
        with started(access=Access(cache=CacheSettings(retries=0))) as assets:
            bare, reason = await loaded(assets, obj, gltf)
            assert bare.warnings == ("a.mtl: the server answered 500 Internal Server Error",)
            assert reason.startswith("shared.bin: the server answered 500")
            files |= {"/a.mtl": b"newmtl red\nKd 1 0 0\n", "/shared.bin": TRIANGLE.tobytes()}
            mended = {}
            async with asyncio.timeout(60):
                while len(mended) < 2:
                    await asyncio.sleep(0.02)
                    if (arrival := assets.poll()) and not isinstance(arrival[1], str):
                        mended[arrival[0]] = arrival[1]
    assert mended[obj].materials[0].colour == (1, 0, 0, 1) and mended[gltf].triangles == 1


@asynchronous
async def test_entries_that_are_damaged_with_no_sign_are_made_again():
    root = Store(1).root
    async with site(lambda _: reply(OBJ, Cache_Control="max-age=600")) as (base, requests):
        with started() as assets:
            await loaded(assets, ref := AssetRef(base))
            for index in (b"\xc1" * 6, b"\xa5medal"):
                damage(next(root.glob("baked/*")), b"\xa5model", index)
                assert (await loaded(assets, ref))[0].triangles == 1
            damage(next(root.glob("baked/*")), b"\xa5model", b"\xc1" * 6)
            damage(next(root.glob("downloads/*")), b"v ", b"\0\0")
            assert (await loaded(assets, ref))[0].triangles == 1
    assert len(requests) == 2


def test_a_cache_of_the_first_release_serves_offline_and_is_baked_afresh(tmp_path):
    url, old = "http://127.0.0.1:8100/a.obj", Store(1).root.with_name("v1")
    digest = "697b00ab13410c52a542d2e9c63711fcc04e9cbf6c0d3439a9b43cc812e6e713"
    entries = {
        f"downloads/{digest}": OBJ,
        "records/71e9cebdd3d3c78e1186db31a8c760d59927718493b8c659de8950d20bcd5c4f": (
            b'{"digest":"697b00ab13410c52a542d2e9c63711fcc04e9cbf6c0d3439a9b43cc812e6e713",'
            b'"final_url":"http://127.0.0.1:8100/a.obj","fresh_until":1798197703.0,'
            b'"etag":"\\"a\\"","last_modified":null,"private_hosts":["127.0.0.1"]}'
        ),
        # Only its head, of version 3.
        "baked/f7c2fbcb26b75efcdf9923f56b46bd47900e2f036d8128878eb4bf5108261deb": (
            b"WBBAKED\n\x03" + bytes(11)
        ),
    }
    for name, data in entries.items():
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (old / name).write_bytes(data)
    with running(tmp_path, Access(offline=True)) as assets:
        (model,) = load(assets, AssetRef(url))
    assert model.triangles == 1 and model.bounds.max() == 1
    assert max(path.stat().st_size for path in old.glob("baked/*")) > 20
    assert all((old / name).read_bytes() == entries[name] for name in list(entries)[:2])
