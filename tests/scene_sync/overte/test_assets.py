"""The asset client against the test domain's asset server, on the simulated network."""

import pytest

from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import boxes
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.overte import events
from worldbridge.scene_sync.overte.atp import AssetHandler
from worldbridge.scene_sync.overte.packets import Kind


@pytest.fixture
def domain():
    served = Domain(Simulated(), boxes(1))
    served.assets = {"/a": b"a" * 5000, "/empty": b"", "/50% #1?.png": b"odd"}
    yield served
    assert not served.faults


def fetch(caller, *urls):
    caller.heard.clear()
    for number, url in enumerate(urls):
        caller.client.handler(AssetHandler).request(number, url)
    assert caller.network.run(40, lambda: len(caller.said(events.AssetArrived)) == len(urls))
    return sorted(caller.said(events.AssetArrived), key=lambda arrived: arrived.request)


def test_a_path_reaches_the_server_as_it_is_meant(domain):
    urls = ("atp:/50%25%20%231%3F.png", "atp:///empty?skybox", "atp:/a#part")
    arrivals = fetch(Caller(domain).join(), *urls)
    assert [(a.data, a.error) for a in arrivals] == [(b"odd", ""), (b"", ""), (b"a" * 5000, "")]


def test_a_reply_that_the_server_could_not_yet_address_is_asked_for_again(domain):
    server, deaf_until = domain.asset_server, domain.network.now + 3
    handle = server.handle
    server.handle = lambda kind, *rest: (
        None if kind == Kind.PING_REPLY and domain.network.now < deaf_until else handle(kind, *rest)
    )
    assert fetch(Caller(domain).join(), "atp:/a")[0].data == b"a" * 5000
    assert 2 <= [kind for _, kind in domain.received].count(Kind.MAPPING_GET) <= 3


def test_an_asset_that_never_comes_is_given_up(domain):
    domain.asset_server.serve = lambda *_: None
    (arrived,) = fetch(Caller(domain).join(), "atp:/a")
    assert (arrived.error, arrived.transient) == ("the asset server stopped answering", True)


def test_more_than_was_announced_is_refused_and_the_next_file_still_comes(domain):
    caller = Caller(domain).join()
    domain.tamper = lambda data: data * 40
    assert "over the limit of 73,036 bytes" in fetch(caller, "atp:/a")[0].error
    domain.tamper = lambda data: data
    assert fetch(caller, "atp:/a")[0].data == b"a" * 5000


def test_the_files_on_their_way_are_together_within_the_limit(domain):
    domain.assets = {f"/{n}": bytes([n]) * 150_000 for n in range(4)}
    caller = Caller(domain, limits=Limits(download_bytes=200_000)).join()
    assert [a.data for a in fetch(caller, *(f"atp:/{n}" for n in range(4)))] == list(
        domain.assets.values()
    )
    assert len({time for time, kind in domain.received if kind == Kind.ASSET_GET}) == 4
