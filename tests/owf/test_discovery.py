"""These multicast, so they run only inside the rig's private network."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from zeroconf import Zeroconf

from tests.owf.kit import box, manifest, opened, save
from worldbridge.cache.errors import WorldbridgeError
from worldbridge.scene_sync.discovery import Browser, Found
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
            until(browser, (Found(NAME, address),))
        until(browser, ())
        with serve(tmp_path) as (_, address):
            until(browser, (Found(NAME, address),))


def test_an_unknown_name_and_an_unknown_interface_are_explained():
    with pytest.raises(WorldbridgeError, match=r"no room on this network is called nowhere$"):
        opened("nowhere#pin=123456", discovery=DiscoverySettings(timeout=0.2))
    command = [*WORLDBRIDGE, "discover", "--no-directory", "--interface", "wifi"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "interface wifi" in result.stderr
