import json
import subprocess
import sys

import pytest

from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.core.playback import ScriptError, Step, perform, read_script
from worldbridge.settings import Settings

CUBE = {"Cuboid": {"x": 1, "y": 1, "z": 1}}
ENTITIES = [
    {"id": 1, "name": "floor", "shape": {"Plane": {"x": 40, "z": 40}}},
    {
        "id": 2,
        "name": "chest",
        "shape": CUBE,
        "transform": {"position": [0, 0.5, -8]},
        "triggers": [
            {"on": {"event": "click"}, "action": {"action": "hide"}, "requires_item": "key"},
            {
                "on": {"event": "area_enter", "volume": {"shape": "sphere", "radius": 3}},
                "action": {"action": "show_text", "text": "warm"},
            },
        ],
    },
]


def play(tmp_path, *steps):
    world = tmp_path / "manifest.json"
    world.write_text(json.dumps({"version": 3, "meta": {"name": "t"}, "entities": ENTITIES}))
    command = [sys.executable, "-m", "worldbridge", "play", str(world), "--script", "-"]
    script = "\n".join(map(json.dumps, steps))
    return subprocess.run(command, input=script, capture_output=True, text=True)


def test_a_script_prints_its_events(tmp_path):
    done = play(
        tmp_path,
        {"t": 0, "move": [0, 1.7, 0]},
        {"t": 0, "walk": [0, 1.7, -20]},
        {"t": 3, "click": "chest"},
        {"t": 3.2, "give": "key"},
        {"t": 3.25, "click": "chest"},
        {"t": 3.5, "say": "got\x9bit"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    entered, clicked, said = map(json.loads, done.stdout.splitlines())
    assert said == {"event": "chat", "t": 3.5, "from": "Visitor", "text": "got it"}
    assert (entered["on"], entered["t"]) == ("area_enter", pytest.approx(1.77, abs=0.05))
    assert clicked == {
        "t": 3.25,
        "event": "trigger",
        "entity": "chest",
        "on": "click",
        "action": "hide",
    }


def test_an_unknown_name_is_one_line(tmp_path):
    done = play(tmp_path, {"t": 1, "click": "chets"})
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "'chets'" in line and "Did you mean 'chest'" in line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_scripts_are_read_however_they_were_saved(encoding):
    text = '{"t": 2}\r\n\r\n{"t": 1, "give": "clé"}\r\n'
    assert read_script(text.encode(encoding), "s") == [Step(1, give="clé"), Step(2)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "truncated"),
        ('{"move": [0, 0, 0]}', "`t`"),
        ('{"t": -1}', ">= 0"),
        ('{"t": 0, "move": [1, 2]}', "length 3"),
        ('{"t": 0, "clik": "a"}', "clik"),
        ('{"t": 0, "click": "a", "give": "b"}', "click and give"),
        ('{"t": 0, "say": " "}', "empty"),
        pytest.param(json.dumps({"t": 0, "say": "a" * 1001}), "limit is 1,000", id="long"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(ScriptError, match=f"walk.jsonl, line 2: .*{cause}"):
        read_script(b'{"t": 0}\n' + line.encode(), "walk.jsonl")


def test_the_formats_trigger_world_plays_out(shared):
    steps = [
        Step(0, move=(-4, 1.7, 10)),
        Step(0.1, click="hidden_door"),
        Step(0.2, click="crate"),
        Step(0.3, click="sign"),
        Step(0.4, click="bell"),
        Step(0.5, move=(-4, 1.7, 4)),
        Step(0.6, move=(-4, 1, -2)),
        Step(0.7, give="crowbar"),
        Step(0.7, click="crate"),
        Step(0.8, move=(0, 1.7, 2)),
        Step(2.1, click="hidden_door"),
        Step(2.2, move=(4, 1.7, 1)),
        Step(2.2, walk=(4, 1.7, 9)),
    ]
    request = OpenOptions().request(str(shared / "owf/conformance/triggers.json"), Settings())
    with World(request, Settings()) as world:
        world.settle()
        events = [(e.entity, e.on, e.action) for e in perform(world.simulation, steps)]
        assert world.simulation.eyes.position == pytest.approx((0, 3, 14))
    assert events.count(("beacon", "timer", "toggle")) == 3
    assert [event for event in events if event[0] != "beacon"] == [
        ("ground", "start", "show_text"),
        ("sign", "click", "show_text"),
        ("bell", "click", "host"),
        ("pad", "area_enter", "toggle"),
        ("crate", "collision", "host"),
        ("crate", "click", "remove"),
        ("lamp", "proximity", "hide"),
        ("hidden_door", "timer", "show"),
        ("hidden_door", "click", "animate"),
        ("gate", "area_enter", "show_text"),
        ("gate", "area_exit", "teleport"),
    ]
