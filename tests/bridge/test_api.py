"""The Python API, through the examples that document it."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import box, run, write_ball, write_world
from worldbridge import api
from worldbridge.settings import change_setting

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], text=True)


def near(action):
    return [{"on": {"event": "proximity", "radius": 2}, "action": action, "once": True}]


def test_reading_a_scene(tmp_path):
    write_ball(tmp_path / "ball.glb", 2)
    assert "320 triangles" in example("read_scene.py", tmp_path / "ball.glb")


def test_watching_events(tmp_path):
    lamp = box(1, (50, 0, 0), triggers=near({"action": "hide"}))
    printed = example("watch_events.py", write_world(tmp_path / "a.world", [lamp]))
    assert printed.strip().endswith("box 1: proximity -> hide")


def test_adding_a_source():
    assert example("ring_source.py") == "Ring of 12: 12 spheres moved\n"


def test_the_settings_give_a_source_a_scheme(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES))
    change_setting("sources.ring", "ring_source:ring")
    assert "Ring of 5" in run("inspect", "ring://5").stdout
    assert run("inspect", "ring://x").stderr == "worldbridge: x is not a number of spheres\n"


def test_asking_the_daemon(start_daemon, tmp_path):
    start_daemon(write_world(tmp_path / "a.world", [box(1)])).live_world()
    assert example("ask_the_daemon.py") == "headset: absent\nTest: live, 1 entities\n"


def test_an_unknown_host_action_reaches_the_hook(tmp_path):
    bell = box(1, (50, 0, 0), triggers=near({"action": "host", "name": "ring", "args": {"n": 2}}))
    calls = []
    with api.open_world(write_world(tmp_path / "a.world", [bell])) as visit:
        visit.on_host_action(calls.append)
        visit.move_to((50, 1, 1))
        visit.run(0.1)
    assert [(call.entity, call.name, call.args) for call in calls] == [("box 1", "ring", {"n": 2})]


def test_a_world_that_cannot_open_raises(tmp_path):
    with pytest.raises(api.WorldbridgeError, match="gone"), api.open_world(tmp_path / "gone.world"):
        pass


def test_a_hook_that_raises_costs_only_its_own_action(tmp_path, caplog):
    bell = box(1, (50, 0, 0), triggers=near({"action": "host", "name": "ring"}) * 2)
    events = []
    with api.open_world(write_world(tmp_path / "a.world", [bell])) as visit:
        visit.on_host_action(lambda call: 1 / 0)
        visit.subscribe(events.append)
        visit.move_to((50, 1, 1))
        visit.run(0.1)
    assert [event["name"] for event in events] == ["ring", "ring"]
    assert caplog.text.count("ZeroDivisionError") == 2


def test_a_strike_breaks_by_its_energy_and_checks_its_arguments(tmp_path):
    stone = {"ext-worldbridge": {"breakable": {"material": "stone"}}}
    boxes = [box(n, (3 * n, 0, 0)) | stone for n in (1, 2)]
    events = []
    with api.open_world(write_world(tmp_path / "a.world", boxes)) as visit:
        visit.subscribe(events.append)
        for bad in ({"energy": -1}, {"strain_rate": math.nan}, {"kind": "x"}, {"strength": 2}):
            with pytest.raises(api.WorldbridgeError, match=f"{next(iter(bad))} must be"):
                visit.strike("box 1", **bad)
        with pytest.raises(api.WorldbridgeError, match="no entity is called 'vase'"):
            visit.strike("vase")
        visit.strike("box 1", energy=1)
        visit.strike("box 2", energy=1e5)
        visit.run(1)
    weak, strong = (event["pieces"] for event in events if event["event"] == "fracture")
    assert weak < strong
