"""The asset process and its workers, and what happens when they are killed."""

import asyncio

import psutil
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from benchmarks.models import terrain_glb
from tests.cache.kit import TRIANGLE, Gltf, arrivals, running, settled
from tests.support.asynchronous import asynchronous
from worldbridge.cache.disk.store import Store
from worldbridge.cache.settings import Access, CacheSettings, Limits
from worldbridge.cache.types.reference import AssetRef


def model_file(folder, name="a.glb", scale=1):
    (folder / name).write_bytes(Gltf().show(TRIANGLE * scale).glb())
    return folder / name


def service_of(assets):
    return psutil.Process(assets._process.child.pid)


def test_a_large_model_shows_rough_then_refined_and_next_time_needs_no_worker(tmp_path):
    (path := tmp_path / "land.glb").write_bytes(terrain_glb(30_000, 256))
    with running(tmp_path) as assets:
        assets.want({AssetRef(path.as_uri()): 0})
        stages = [(model.textures[0].format, bool(model.chunks)) for _, model in arrivals(assets)]
    assert stages[-1] == ("bc7", True) and stages[:-1] in ([], [("rgba8", False)])
    with running(tmp_path) as assets:
        assert settled(assets, path)[0].chunks
        assert service_of(assets).children() == []
    assert Store(1).usage()["baked"][0] == 1


def test_a_corrupt_entry_is_rebuilt_and_a_changed_neighbour_is_noticed(tmp_path):
    file = Gltf(buffers=[{"byteLength": 36, "uri": "Two%20Words.bin"}]).show()
    (path := tmp_path / "a.gltf").write_text(file.text())
    with running(tmp_path) as assets:
        assert "Two Words.bin: there is no such file" in settled(assets, path)[0]
        for scale in (1, 2):
            (tmp_path / "two words.bin").write_bytes((TRIANGLE * scale).tobytes())
            assert settled(assets, path)[0].bounds.max() == scale
        for entry in Store(1).root.glob("[br]*/*"):
            entry.write_bytes(bytes(entry.stat().st_size))
        assert settled(assets, path)[0].bounds.max() == 2


def test_a_hung_worker_costs_one_asset_and_a_killed_one_none(tmp_path):
    access = Access(limits=Limits(worker_seconds=4), cache=CacheSettings(workers=1))
    a, b, c, d = (model_file(tmp_path, name) for name in "abcd")
    with running(tmp_path, access) as assets:
        assert settled(assets, a)[0].triangles == 1
        service_of(assets).children()[0].suspend()
        hung, fine = settled(assets, b, c)
        assert "limits.worker_seconds" in hung and fine.triangles == 1
        max(service_of(assets).children(), key=psutil.Process.create_time).kill()
        assert settled(assets, d)[0].triangles == 1


def test_a_reference_that_upsets_the_fetcher_is_still_answered(tmp_path):
    with running(tmp_path) as assets:
        assets.want({AssetRef("atp:/a\0b.glb"): 0})
        ((_, reason),) = arrivals(assets)
    assert "null byte" in reason


def test_a_killed_asset_process_is_replaced_and_takes_its_workers_with_it(tmp_path):
    with running(tmp_path) as assets:
        settled(assets, model_file(tmp_path))
        (worker,) = service_of(assets).children()
        service_of(assets).kill()
        assert settled(assets, model_file(tmp_path, "b.glb"))[0].triangles == 1
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


@asynchronous
async def test_a_world_larger_than_the_cache_still_loads_and_the_cache_stays_small(tmp_path):
    async def answer(request):
        return web.Response(body=terrain_glb(4000, 16, seed=int(request.path[1:])))

    def load(refs):
        with running(tmp_path, Access(cache=CacheSettings(megabytes=1))) as assets:
            assets.want({ref: float(number) for number, ref in enumerate(refs)})
            return dict(arrivals(assets))

    async with RawTestServer(answer, host="127.0.0.1") as server:
        refs = [AssetRef(str(server.make_url(f"/{number}"))) for number in range(40)]
        results = await asyncio.to_thread(load, refs)
    assert [result for result in results.values() if isinstance(result, str)] == []
    assert sum(size for _, size in Store(1).usage().values()) < 1.3 * 2**20
