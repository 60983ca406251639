"""These multicast, so they run only inside the rig's private network."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from zeroconf import Zeroconf

from tests.scene_sync.owf.kit import box, manifest, opened, save, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.owf.discovery import Browser, DiscoveredWorld
from worldbridge.scene_sync.settings import DiscoverySettings

pytestmark = pytest.mark.rig
WORLDBRIDGE = [sys.executable, "-m", "worldbridge"]
NAME = "Café du coin"


@contextmanager
def serve(tmp_path, *options):
    world = save(tmp_path / "a.world", manifest(box(1, "table"), meta={"name": NAME}))
    command = [*WORLDBRIDGE, "serve", world, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def until(browser, rooms):
    deadline = time.monotonic() + 30
    while browser.poll() != rooms and time.monotonic() < deadline:
        time.sleep(0.05)
    assert browser.poll() == rooms


def test_a_served_room_is_announced_listed_and_joined_by_name(tmp_path):
    with serve(tmp_path, "--pin", "123456") as (process, address):
        patient = DiscoverySettings(timeout=20)
        assert list(opened("CAFÉ du coin#pin=123456", discovery=patient).entities) == ["table"]
        service = "_localgpt-world._udp.local."
        with Zeroconf() as zeroconf:
            info = zeroconf.get_service_info(service, f"Caf--du-coin.{service}")
        assert (info.properties[b"proto"], info.properties[b"name"]) == (b"4", NAME.encode())
        assert info.parsed_addresses() == ["127.0.0.1"]

        options = ["--json", "--no-directory", "--interface", "127.0.0.1"]
        listed = json.loads(subprocess.check_output([*WORLDBRIDGE, "discover", *options]))
        assert listed == [{"name": NAME, "address": address, "kind": "owf", "locked": True}]
        process.terminate()
        assert process.wait(10) == 0


def test_the_browser_drops_a_killed_room_and_finds_it_on_its_new_port(tmp_path):
    with ExitStack() as stack:
        browser = Browser(DiscoverySettings())
        stack.callback(browser.close)
        with serve(tmp_path) as (_, address):
            until(browser, (DiscoveredWorld(NAME, address),))
        until(browser, ())
        with serve(tmp_path) as (_, address):
            until(browser, (DiscoveredWorld(NAME, address),))


def test_an_unknown_name_and_an_unknown_interface_are_explained():
    with pytest.raises(WorldbridgeError, match=r"no room on this network is called nowhere$"):
        opened("nowhere#pin=123456", discovery=DiscoverySettings(timeout=0.2))
    command = [*WORLDBRIDGE, "discover", "--no-directory", "--interface", "wifi"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "interface wifi" in result.stderr


@asynchronous
async def test_an_invited_guest_rejoins_after_a_restart(tmp_path):
    options = "--pin", "123456", "--no-announce"
    with serve(tmp_path, *options) as (process, address):
        async with visiting(process.stdout.readline().split()[-1]) as visit:
            process.terminate()
            await asyncio.to_thread(process.wait)
            visit.session.publisher.remove(1)
            with serve(tmp_path, *options, "--port", address.rpartition(":")[2]):
                await visit.until(lambda: visit.entities)


NETWORKS = """
ip link set lo up
ip link add docker0 type bridge; ip link add lan type bridge; ip tuntap add vpn mode tun
ip addr add 172.17.0.1/16 dev docker0; ip addr add 192.168.1.20/24 dev lan
ip addr add 10.8.0.2/24 dev vpn
for name in docker0 lan vpn; do ip link set $name up; done
ip route add default dev vpn metric 50; ip route add default dev lan metric 600
exec "$@"
"""
ANNOUNCED = """
import asyncio, json
from worldbridge.scene_sync.owf import mdns

async def main():
    rooms = [asyncio.create_task(mdns.announce(name, "0.0.0.0", 9879)) for name in "ab"]
    async with mdns.AsyncZeroconf() as zeroconf:
        names = (f"{name}.{mdns.SERVICE}" for name in "ab")
        a, b = [await zeroconf.async_get_service_info(mdns.SERVICE, n, 20_000) for n in names]
    print(json.dumps([a.parsed_addresses(), mdns._addresses_of(a), a.server, b.server]))

asyncio.run(main())
"""


def test_only_the_local_networks_address_is_announced_under_a_host_name_of_our_own():
    private = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
    if subprocess.run([*private, NETWORKS, "-", "true"], capture_output=True).returncode:
        pytest.skip("this kernel cannot make bridges and tunnels in a private network")
    output = subprocess.check_output([*private, NETWORKS, "-", sys.executable, "-c", ANNOUNCED])
    announced, tried, *hosts = json.loads(output)
    assert announced == ["192.168.1.20"]
    assert tried == ["192.168.1.20", "172.17.0.1", "10.8.0.2"]
    assert len(set(hosts)) == 2 and all(host.startswith("worldbridge-") for host in hosts)
