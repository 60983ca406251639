"""The daemon as its user meets it, with no headset."""

import json
import math
import signal
import subprocess

import pytest

from tests.support.daemon import (
    PROGRAM,
    box,
    eventually,
    has_ended,
    model,
    run,
    write_ball,
    write_world,
)
from tests.support.web_server import web_server
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.control import client, messages
from worldbridge.settings import change_setting, settings_path
from worldbridge.system.bookmarks import Bookmark, add_bookmark


@pytest.fixture
def two(tmp_path):
    write_ball(tmp_path / "two.world/assets/ball.glb")
    return write_world(tmp_path / "two.world", [box(1), model(2, "ball.glb")], name="Two")


def addresses():
    return [world.address for world in client.status().worlds]


def test_a_days_use(start_daemon, tmp_path, one, two):
    daemon = start_daemon()
    status = json.loads(run("status", "--json").stdout)
    assert (status["worlds"], status["headset"], status["frames"]) == ([], "absent", 0)
    assert "already running" in run("daemon").stderr

    assert run("join", "one.world", cwd=tmp_path).returncode == 0
    assert [(w.address, w.state, w.entities) for w in client.status().worlds] == [(one, "live", 1)]
    assert run("bookmark", "add").stdout == "Bookmarked One\n"

    failed = run("join", tmp_path / "gone.world")
    assert (failed.returncode, "gone.world" in failed.stderr) == (1, True)
    assert "gone.world" in daemon.log
    assert addresses() == [one]
    assert "Last join" in run("status").stdout

    assert run("view", two).returncode == 0  # which is how a launcher opens a link
    assert addresses() == [two]
    assert run().returncode == 0  # and how it starts the program
    assert addresses() == [two]
    assert "--tabletop applies only at the start" in run("--tabletop").stderr
    assert client.join("one")
    assert addresses() == [one]
    assert run("leave").returncode == 0
    assert addresses() == []
    eventually(lambda: not daemon.running("scene_sync.source.process"))
    assert len(daemon.running("cache.pipeline.service")) == 1  # it is kept for the next world
    with pytest.raises(WorldbridgeError, match="microphone is closed: no display"):
        client.ask(messages.Unmute())
    assert run("mute").returncode == 0
    assert client.status().microphone == "closed"
    assert not daemon.running("xr.audio.process")
    assert run("stop").returncode == 0
    assert daemon.process.wait(30) == 0
    assert "Traceback" not in daemon.log


def test_it_returns_to_the_last_place_unless_it_left(start_daemon, one):
    add_bookmark(Bookmark("Tower", one, Pose((30.0, 40.0, 50.0))))
    start_daemon("Tower").live_world()
    client.stop()
    world = start_daemon().live_world()
    assert world.address == one
    assert math.dist(world.position, (30, 40, 50)) < 0.01
    client.ask(messages.Leave())
    client.stop()
    start_daemon()
    assert addresses() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_it_even_a_frozen_one(start_daemon, two, number):
    daemon = start_daemon(two)
    eventually(lambda: daemon.running("cache.pipeline.worker"))
    family = daemon.family()
    daemon.running("scene_sync.source.process")[0].suspend()
    daemon.process.send_signal(number)
    assert daemon.process.wait(30) == (0 if number == signal.SIGTERM else -number)
    eventually(lambda: all(map(has_ended, family)), seconds=10)


def test_a_hangup_reloads_the_settings_and_bad_ones_are_not_taken(start_daemon, one, two):
    daemon = start_daemon(one)
    assert run("settings", "limits.entities", "1").returncode == 0
    eventually(lambda: "Read the settings again" in daemon.log)
    settings_path().write_text("[limits]\nentities = 'many'")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "keeping the old settings" in daemon.log)
    with pytest.raises(WorldbridgeError, match=r"limits\.entities"):
        client.join(two)


def test_events_stream_until_it_stops(start_daemon, tmp_path):
    tick = {"on": {"event": "timer", "interval": 0.1}, "action": {"action": "toggle"}}
    start_daemon(write_world(tmp_path / "a.world", [box(1, triggers=[tick])]))
    with subprocess.Popen([*PROGRAM, "events"], stdout=subprocess.PIPE) as listener:
        event = json.loads(listener.stdout.readline())
        client.stop()
        assert listener.wait(30) == 0
    assert (event["event"], event["entity"], event["on"]) == ("trigger", "box 1", "timer")


def test_a_link_in_a_world_takes_the_visitor_on(start_daemon, tmp_path, two):
    link = {"address": "../two.world", "on": "enter"}
    door = box(1, (50, 0, 0), (4, 4, 4), **{"ext-worldbridge": {"link": link}})
    address = write_world(tmp_path / "a.world", [door])
    add_bookmark(Bookmark("In the door", address, Pose((50.0, 0.0, 0.0))))
    change_setting("visitor.fly", True)
    start_daemon("In the door")
    events = client.events()  # world time runs while someone listens
    eventually(lambda: addresses() == [two])
    events.close()


def test_a_remote_worlds_link_reaches_no_private_host_but_its_own(start_daemon, tmp_path, one):
    def follow(name, link):
        door = box(
            1, size=(9, 9, 9), **{"ext-worldbridge": {"link": {"address": link, "on": "enter"}}}
        )
        write_world(tmp_path / f"{name}.world", [door])
        add_bookmark(Bookmark("Door", f"http://{home}/{name}.world/manifest.json", Pose()))
        client.join("Door", timeout=0)

    change_setting("visitor.fly", True)
    start_daemon()
    events = client.events()
    with web_server(tmp_path, "127.0.0.1") as home, web_server(tmp_path, "127.0.0.2") as other:
        for scheme in ("http", "ws", "hifi"):
            follow(scheme, f"{scheme}://{other}/one.world/manifest.json")
            assert "private address 127.0.0.2" in eventually(lambda: client.status().error)
        follow("near", near := f"http://{home}/one.world/manifest.json")
        eventually(lambda: addresses() == [near])
    events.close()


def test_it_says_once_why_it_cannot_look_for_rooms(start_daemon):
    change_setting("discovery.browse", True)
    change_setting("discovery.interface", "no such interface")
    daemon = start_daemon()
    eventually(lambda: "no rooms will be found" in daemon.log)
    client.stop()
    assert sum("no such interface" in line for line in daemon.log.splitlines()) == 1


def test_a_replaced_source_catches_up_and_a_warning_is_given_once(start_daemon, tmp_path):
    folder = tmp_path / "a.world"
    daemon = start_daemon(write_world(folder, [box(1), box(2), model(3, "no.glb")]))
    eventually(lambda: "no.glb" in daemon.log)
    (source,) = daemon.running("scene_sync.source.process")
    source.suspend()
    write_world(folder, [box(2, (5, 0, 0)), model(3, "no.glb")])
    source.kill()
    eventually(lambda: list(daemon.entities()) == ["box 2", "model 3"])
    assert daemon.entities()["box 2"]["position"] == [5, 0, 0]
    assert sum("no.glb" in line for line in daemon.log.splitlines()) == 1


def test_joining_and_leaving_leaves_nothing_behind(start_daemon, two):
    change_setting("cache.workers", 2)
    daemon = start_daemon()
    counts = []
    for _ in range(4):
        client.join(two)
        eventually(lambda: daemon.entities()["model 2"]["triangles"] == 80)
        client.ask(messages.Leave())
        eventually(lambda: not daemon.running("scene_sync.source.process"))
        eventually(lambda: not any("/baked/" in m.path for m in daemon.process.memory_maps()))
        counts.append(daemon.process.num_fds())
        # Only the runtime probe stays, and the asset process with its idle workers.
        eventually(lambda: len(daemon.process.children()) <= 2)
        assert len(daemon.running("cache.pipeline.service")) == 1
        eventually(lambda: len(daemon.running("cache.pipeline.worker")) <= 2, seconds=5)
    assert counts[-1] <= counts[0] + 1  # one may be the connection that just closed


@pytest.mark.rig
def test_it_lists_rooms_and_joins_one_only_if_asked_to_and_follows_it(start_daemon, one):
    change_setting("discovery.browse", True)
    with subprocess.Popen([*PROGRAM, "serve", one, "--port", "0"]) as server:
        try:
            daemon = start_daemon()
            (room,) = eventually(lambda: client.status().discovered)
            assert (room.name, addresses()) == ("One", [])
            run("settings", "discovery.auto_join", "true")
            assert daemon.live_world().address == room.address
        finally:
            server.terminate()
    with subprocess.Popen([*PROGRAM, "serve", one, "--port", "0"]) as server:
        try:
            eventually(lambda: addresses() != [room.address])
            assert daemon.live_world().name == "One"
        finally:
            server.kill()
