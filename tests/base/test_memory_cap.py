"""Every child process has a memory cap, and one that reaches it is named and not replaced."""

import asyncio
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.cache.kit import Gltf, arrivals, running, settled
from worldbridge.base import supervisor
from worldbridge.base.process import Child, reap
from worldbridge.cache.settings import Access, Limits
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.owf import discovery
from worldbridge.scene_sync.settings import DiscoverySettings
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.session import Request

SMALL = Access(limits=Limits(process_megabytes=400))


def greedy(_):
    bytes(5 << 30)


def leaving(_):
    pass


async def greedy_source(session):
    bytes(500 << 20)
    session.publisher.complete()


async def greedy_callback(session):
    asyncio.get_running_loop().call_soon(bytes, 500 << 20)


def in_place_of_children(function, monkeypatch):
    """Has supervised children run the function. Gives the list of those that it starts."""
    started = []

    def start(_, **options):
        started.append(Child(f"{__name__}:{function.__name__}", **options))
        return started[-1]

    monkeypatch.setattr(supervisor, "Child", start)
    return started


def until(condition, poll):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        poll()
        time.sleep(0.01)


@pytest.mark.parametrize("source", [greedy_source, greedy_callback])
def test_a_source_that_runs_out_of_memory_fails_once_by_name(source):
    name = f"{__name__}:{source.__name__}"
    link = SourceClient(Request(address="a", source=name, access=SMALL, persistent=True))
    until(lambda: link.status.state != "connecting", lambda: link.poll(1))
    link.close()
    reap(wait=True)
    assert (link.status.state, link.starts) == ("failed", 1)
    assert "400 MB (limits.process_megabytes)" in link.status.reason


@pytest.mark.parametrize(
    ("function", "words", "starts"),
    [(greedy, "limits.process_megabytes", 1), (leaving, "keeps dying", 2)],
)
def test_an_asset_process_is_not_replaced_for_ever(tmp_path, monkeypatch, function, words, starts):
    monkeypatch.setattr("worldbridge.cache.client._MOST_DEATHS_IN_A_ROW", 2)
    started = in_place_of_children(function, monkeypatch)
    with running(tmp_path, SMALL) as assets:
        assets.want({AssetRef("atp:/a"): 0, AssetRef("atp:/b"): 1})
        reasons = [reason for _, reason in arrivals(assets)]
    assert [words in reason for reason in reasons] == [True, True]
    assert len(started) == starts


def test_a_browser_that_runs_out_of_memory_says_so_and_stays_ended(monkeypatch):
    started = in_place_of_children(greedy, monkeypatch)
    browser = discovery.Browser(DiscoverySettings())
    until(lambda: browser.problem, browser.poll)
    time.sleep(0.3)  # longer than the pause before a restart
    browser.poll()
    assert "limit of 4,096 MB" in browser.problem and len(started) == 1


def test_a_worker_may_have_more_than_the_process_that_starts_it(tmp_path):
    (path := tmp_path / "a.glb").write_bytes(Gltf().show().glb())
    with running(tmp_path, Access(limits=Limits(process_megabytes=400, worker_megabytes=900))) as a:
        assert settled(a, path)[0].triangles == 1
        service = psutil.Process(a._process.child.pid)
        caps = [p.rlimit(resource.RLIMIT_DATA)[0] >> 20 for p in (service, *service.children())]
    assert caps == [400, 900]


def test_a_lower_hard_limit_is_kept_within_and_named(tmp_path):
    (tmp_path / "a.glb").write_bytes(Gltf().show().glb())
    script = f"""
import pathlib, resource
resource.setrlimit(resource.RLIMIT_DATA, (3_000_000_000, 3_000_000_000))
from tests.cache.kit import LIMITS, running, settled
with running(folder := pathlib.Path({str(tmp_path)!r})) as assets:
    print(settled(assets, folder / "a.glb")[0].triangles, LIMITS.worker_memory.exceeded)
"""
    shown = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True
    )
    assert shown == "1 it needs over the limit of 2,861 MB (the system's RLIMIT_DATA)\n"
