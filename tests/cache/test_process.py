"""Several worlds in one real asset process."""

import asyncio
import hashlib
import resource
import signal

import psutil
import pytest

from tests.cache.kit import ACCESS, Gltf, arrivals, settled
from tests.cache.sites import reply, site
from tests.support.asynchronous import asynchronous
from tests.support.daemon import eventually
from worldbridge.base.process import reap
from worldbridge.cache import process as process_module
from worldbridge.cache.client import AssetClient
from worldbridge.cache.disk.store import Store
from worldbridge.cache.pipeline import messages, pool
from worldbridge.cache.process import AssetProcess
from worldbridge.cache.settings import Access, CacheSettings, Limits
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin

MODEL = Gltf().show().glb()
ONE_WORKER = Access(cache=CacheSettings(workers=1))


@pytest.fixture
def shared():
    process = AssetProcess()
    process.child.start()  # on this thread, since a child ends with the thread that made it
    yield process
    process.stop()
    reap(wait=True)


@pytest.fixture
def local(tmp_path):
    """The origin of a world on this disk, whose folder holds a.glb and b.glb."""
    for name in "ab":
        (tmp_path / f"{name}.glb").write_bytes(MODEL)
    return Origin(folder=str(tmp_path), local=True)


@asynchronous
async def test_a_remote_world_gets_nothing_that_only_a_local_one_may(shared, local, tmp_path):
    def visit(base):
        digest = hashlib.sha256(MODEL).hexdigest()
        refusals = {
            AssetRef((tmp_path / "a.glb").as_uri()): "may not read local files",
            AssetRef(f"{base}/a.glb"): "may not reach the private address",
            AssetRef(f"{base}/a.glb", sha256=digest): "may not reach the private address",
            AssetRef(f"{base}/mapped/a.glb"): "may not reach the private address",
        }
        by_hash = {AssetRef(f"atp:{digest}.glb"): "only in a live Overte domain"}

        def load(refs, *worlds):
            for world in worlds:
                world.drop(refs)
                world.want(dict.fromkeys(refs, 0.0))
            return [dict(arrivals(world)) for world in worlds]

        mapped = Access(mappings=((f"{base}/mapped/", str(tmp_path)),))
        home, remote = AssetClient(mapped, local, shared), AssetClient(ACCESS, Origin(), shared)
        # First both ask at once. Then the local world's results are in memory and on the disk.
        for expected in (refusals, refusals | by_hash):
            given, refused = load(expected, home, remote)
            assert [given[ref].triangles for ref in expected] == [1] * len(expected)
            assert [ref for ref, words in expected.items() if words not in refused[ref]] == []
        home.close()
        assert load(expected, AssetClient(ACCESS, Origin(), shared)) == [refused]

    async with site(lambda _: reply(MODEL, Cache_Control="max-age=600")) as (base, requests):
        await asyncio.to_thread(visit, base)
    assert [request.path for request in requests] == ["/a.glb"]
    assert shared.child.starts == 1


def test_the_next_visit_keeps_the_processes_and_has_its_own_settings(shared, local, tmp_path):
    service = psutil.Process(shared.child.pid)

    def visit(**limits):
        world = AssetClient(Access(limits=Limits(**limits)), local, shared)
        (result,) = settled(world, tmp_path / "two.glb")
        world.close()
        return result

    (tmp_path / "two.glb").write_bytes(Gltf().show().show().glb())
    assert visit().triangles == 2
    workers = service.children()
    assert "limits.triangles" in visit(triangles=1)
    assert service.children() == workers
    assert visit(process_megabytes=700, worker_megabytes=900).triangles == 2
    (new,) = set(service.children()) - set(workers)
    assert [p.rlimit(resource.RLIMIT_DATA)[0] >> 20 for p in (service, new)] == [700, 900]


def test_a_closed_worlds_settings_give_way_to_those_of_the_world_that_remains(
    shared, local, tmp_path
):
    service = psutil.Process(shared.child.pid)
    roomy = Access(limits=Limits(process_megabytes=900), cache=CacheSettings(workers=2))
    tight = Access(limits=Limits(process_megabytes=700), cache=CacheSettings(workers=1))
    staying, leaving = AssetClient(roomy, local, shared), AssetClient(tight, local, shared)
    staying.start_early()
    leaving.start_early()
    eventually(lambda: service.rlimit(resource.RLIMIT_DATA)[0] >> 20 == 700)
    leaving.close()
    eventually(lambda: service.rlimit(resource.RLIMIT_DATA)[0] >> 20 == 900)
    assert shared.child.memory.megabytes == 900
    eventually(service.children)[0].suspend()
    staying.want({AssetRef((tmp_path / f"{name}.glb").as_uri()): 0 for name in "ab"})
    eventually(lambda: len(service.children()) == 2)


def test_each_world_counts_only_the_deaths_that_it_waited_through(shared, local, monkeypatch):
    monkeypatch.setattr("worldbridge.cache.client._MOST_DEATHS_IN_A_ROW", 2)

    def kill():
        process = psutil.Process(shared.child.pid)
        process.kill()
        eventually(lambda: process.status() == psutil.STATUS_ZOMBIE, pause=0.01)

    def result_of_a_death(world):
        world.want({AssetRef("atp:/a"): 0})
        eventually(lambda: world.poll() or shared.child.pid, pause=0.01)
        kill()
        eventually(lambda: world.poll() or shared.child.pid is None, pause=0.01)
        return world.poll()

    kill()  # before any world asks
    first = AssetClient(ACCESS, local, shared)
    assert result_of_a_death(first) is None
    assert "keeps dying" in result_of_a_death(first)[1]
    second = AssetClient(ACCESS, local, shared)
    second.start_early()
    assert shared.child.pid is not None
    assert result_of_a_death(second) is None


@asynchronous
async def test_leaving_cancels_downloads_and_bakes_but_not_another_worlds(shared, local, tmp_path):
    def visit(base):
        leaving, staying = (AssetClient(ONE_WORKER, local, shared) for _ in range(2))
        leaving.start_early()
        (worker,) = eventually(psutil.Process(shared.child.pid).children)
        worker.suspend()
        leaving.want({AssetRef((tmp_path / "a.glb").as_uri()): 0, AssetRef(f"{base}/slow"): 1})
        eventually(lambda: requests)
        staying.want({AssetRef((tmp_path / "b.glb").as_uri()): 0})
        leaving.close()
        ((_, model),) = arrivals(staying)
        assert model.triangles == 1
        eventually(lambda: not worker.is_running() and requests[0].transport is None)
        assert Store(1).usage()["baked"][0] == 1

    async with site(lambda _: asyncio.sleep(600)) as (base, requests):
        await asyncio.to_thread(visit, base)


def test_a_frozen_process_is_replaced_for_all_worlds_though_one_is_idle(
    shared, local, tmp_path, monkeypatch
):
    idle, busy = AssetClient(ACCESS, local, shared), AssetClient(ACCESS, local, shared)
    settled(idle, tmp_path / "a.glb")
    psutil.Process(shared.child.pid).send_signal(signal.SIGSTOP)
    busy.want({AssetRef((tmp_path / "a.glb").as_uri()): 0})
    with monkeypatch.context() as impatient:
        impatient.setattr(process_module, "_INACTIVE_AFTER", 0.1)
        impatient.setattr(process_module, "_FROZEN_AFTER", 600)
        busy.poll()
        eventually(lambda: idle.poll() or shared.child.pid is None, pause=0.01)
    assert busy.has_replies  # the idle world found the loss, so the descriptor will not tell
    assert [settled(world, tmp_path / "a.glb")[0].triangles for world in (idle, busy)] == [1, 1]
    assert shared.child.starts == 2


@asynchronous
async def test_an_idle_worker_ends_and_so_gives_its_memory_back(local, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0.1)
    path, others = tmp_path / "a.glb", set(psutil.Process().children())
    source = Fetched(str(path), path.as_uri(), "")
    await pool.Pool().run(messages.Bake(ACCESS, AssetRef(source.url), "a", "a", source, {}), float)
    (worker,) = set(psutil.Process().children()) - others
    await asyncio.to_thread(eventually, lambda: not worker.is_running())
