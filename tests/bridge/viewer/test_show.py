"""`show`, with a real Worldbridge at the other end."""

import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
import trimesh

from tests.support.daemon import eventually, has_ended, write_ball
from worldbridge import api
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.places import place_in
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.cache.disk.prebaked import path_of
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.control import client, messages
from worldbridge.control.server import Control
from worldbridge.control.socket_path import runtime_folder
from worldbridge.scene_sync.address import check_destination
from worldbridge.settings import change_setting
from worldbridge.system.bookmarks import load_last_place
from worldbridge.viewer import viewer as viewer_module

EXAMPLES = Path(__file__).parents[3] / "examples"


def entities():
    return {entity["name"]: entity for entity in client.ask(messages.Inspect())["entities"]}


def viewer_folders():
    return list(runtime_folder().glob("viewer-*"))


def run_example(name, check):
    """Runs an example until `check` is true of the scene, and then leaves its world."""
    seen = []

    def watch():
        try:
            seen.append(eventually(lambda: check(entities()), 30))
        finally:
            client.ask(messages.Leave())

    (watcher := threading.Thread(target=watch)).start()
    runpy.run_path(str(EXAMPLES / name))
    watcher.join()
    assert seen, name


def changes(probe):
    """A check that holds once the probe has given three different values."""
    values = set()
    return lambda scene: values.add(probe(scene)) or len(values - {None}) > 2


def test_a_running_daemon_shows_programs_and_outlives_them(start_daemon):
    daemon = start_daemon("--no-headset")
    with api.show(trimesh.creation.box((2000, 1000, 500)), units="mm", up="z") as viewer:
        assert list(entities()) == ["mesh"]
        assert client.ask(messages.Inspect())["bounds"] == [[-1, -0.25, -0.5], [1, 0.25, 0.5]]
        with pytest.raises(api.WorldbridgeError, match="no bookmark"):
            client.ask(messages.Bookmark())
        viewer.add(np.str_("ball"), trimesh.creation.icosphere(1), np.eye(4, dtype=np.float32))
        viewer.move("ball", np.array([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 3000), (0, 0, 0, 1)]))
        viewer.add("ball", trimesh.creation.icosahedron())
        viewer.remove("mesh")
        eventually(lambda: list(entities()) == ["ball"])
        assert (entities()["ball"]["position"], entities()["ball"]["triangles"]) == ([0, 3, 0], 20)
        for bad, reason in [
            (lambda: viewer.add("a", np.zeros((3, 3))), "ndarray is not a trimesh"),
            (lambda: viewer.add(7, trimesh.creation.box()), "a name must be"),
            (lambda: viewer.add("a", trimesh.creation.box(), breakable="jam"), "breakable must"),
            (lambda: viewer.remove("mesh"), "nothing in the viewer is called 'mesh'"),
            (lambda: viewer.subscribe(None), "must be a function"),
            (lambda: viewer.wait("x"), "a timeout must be a number of seconds, not 'x'"),
            (lambda: api.show(units="km"), "units must be one of mm, cm"),
        ]:
            with pytest.raises(api.WorldbridgeError, match=reason):
                bad()
    assert (client.status().worlds, viewer_folders()) == ((), [])
    with pytest.raises(api.ViewerClosed):
        viewer.move("ball", np.eye(4))

    def wrist(scene):
        return tuple(scene["wrist"]["position"]) if "wrist" in scene else None

    def ripple(scene):
        files = frozenset(runtime_folder().glob("viewer-*/*.model"))
        return files if {"mesh", "spray", "box"} == set(scene) else None

    run_example("robot_arm.py", changes(wrist))
    run_example("live_surface.py", changes(ripple))
    run_example("show_mesh.py", lambda scene: {"mesh", "vase"} == set(scene))
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).glob("**/baked/*"))

    killed = "from worldbridge.api import show; import os; show(); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", killed], check=False).returncode == -9
    eventually(lambda: not (client.status().worlds or viewer_folders()))
    assert set(daemon.log.splitlines()) == {
        "In Python",
        "The Python program has closed its world",
    }

    assert load_last_place() is None

    with api.show() as first, api.show(trimesh.creation.box().apply_translation((5e5, 10, 4e6))):
        assert first.wait(30)
        with pytest.raises(api.ViewerClosed, match="another `show`"):
            first.add("late", trimesh.creation.box())
        assert entities()["mesh"]["position"] == [5e5, 10, 4e6]
        eventually(
            lambda: client.status().worlds[0].position == pytest.approx((5e5, 10, 4e6), abs=10)
        )

    with api.show() as viewer:
        daemon.close()
        assert viewer.wait(30)
        viewer.add("late", trimesh.creation.box())
        pytest.fail("the block goes on after Worldbridge has died")
    assert viewer_folders() == []


def test_it_starts_a_worldbridge_that_ends_with_it(tmp_path, monkeypatch):
    change_setting("discovery.browse", False)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    triangles = write_ball(tmp_path / "ball.stl")
    with api.show(tmp_path / "ball.stl"):
        process = psutil.Process(client.status().pid)
        assert entities()["mesh"]["triangles"] == triangles
    assert has_ended(process)


def test_clicks_and_fractures_carry_the_users_names(monkeypatch):
    """The world runs in this process, so that the test can be its visitor."""
    worlds = []

    class HostHere:
        def __init__(self, address):
            settings = api.Settings()
            worlds.append(World(OpenOptions().request(address, settings), settings))

        def has_arrived(self):
            worlds[0].sync()
            assert worlds[0].status.state != "failed", worlds[0].status.reason
            return worlds[0].arrived

        def close(self):
            pass

    monkeypatch.setattr(viewer_module, "Host", HostHere)
    scene = trimesh.Scene()
    scene.add_geometry(ball := trimesh.creation.icosphere(2), node_name="globe")
    with api.show(scene, breakable=True) as viewer, worlds[0] as world, Control() as control:
        control.publish(messages.Report())
        visit, events = api.Visit(world), []
        visit.subscribe(lambda event: control.emit([event]))
        viewer.subscribe(lambda event: 1 / 0)  # it costs the other subscriber nothing
        viewer.subscribe(events.append)
        assert place_in(world, "to return to") is None
        world.simulation.place(Pose((0, 0, 5)))
        world.advance(1 / 60, Input(click=True))
        for drag in (False, True):
            world.advance(1 / 60, Input(pointer=Input().head, press=True, drag=drag))
        world.advance(1 / 60, Input(pointer=Input().head))
        visit.strike("globe")
        eventually(lambda: visit.run(0.1) or len(events) > 3, pause=0)
    click, grab, release, fracture = events
    assert (grab["event"], release["event"], release["entity"]) == ("grab", "release", "globe")
    assert (click["entity"], click["on"], click["position"]) == ("globe", "click", [0, 0, 1])
    assert (fracture["event"], fracture["entity"]) == ("fracture", "globe")
    assert fracture["volume"] == pytest.approx(ball.volume, rel=0.1)


def test_no_remote_world_can_lead_to_a_viewer():
    with pytest.raises(api.WorldbridgeError, match="a remote world may not"):
        check_destination("python:///run/viewer-1-a", Origin())
    assert path_of(AssetRef("prebaked:0"), Origin(local=True)) is None
