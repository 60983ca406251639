import pytest
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.visits import FLOOR, heading, run, visit, words_shown
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.tour import Stop, Tour
from worldbridge.scene_sync.owf.triggers import read_triggers

STOPS = (Stop((0, 5, 10), (0, 5, 0), "The gate", 0.5), Stop((6, 5, 10), (16, 5, 10), "The well"))
HEADSET = {"in_headset": True, "head": Pose((0, 1.6, 0))}


def touring(*entities, **options):
    simulation = visit(FLOOR, *entities)
    tour = Tour("round", STOPS, **{"mode": "fly", "speed": 6, "autostart": True} | options)
    simulation.scene.info = replace(simulation.scene.info, tours=(tour,))
    return simulation


@pytest.mark.parametrize(("mode", "height"), [("fly", 5), ("walk", 1.7)])
def test_a_tour_pauses_glides_turns_and_shows_captions(mode, height):
    simulation = touring(mode=mode)
    run(simulation, 0.5)
    assert simulation.eyes.position == approx((0, height, 10), abs=0.05)
    assert words_shown(simulation.scene) == ["The gate"]
    run(simulation, 0.5)
    assert simulation.eyes.position == approx((3, height, 10), abs=0.15)
    assert heading(simulation) == approx(-45, abs=3)
    run(simulation, 1.5)
    assert simulation.eyes.position == approx((6, height, 10), abs=0.05)
    assert heading(simulation) == approx(-90)
    assert words_shown(simulation.scene) == ["The well"]


def test_in_a_headset_the_view_moves_and_turns_only_while_it_is_dark():
    simulation = touring(loop=True)
    rig, jumps = run(simulation, 0.1, **HEADSET).rig, []
    for _ in range(9 * 90):
        state = simulation.advance(1 / 90, Input(**HEADSET))
        if state.rig != rig:
            jumps.append((round(simulation.time), round(simulation.eyes.position[0]), state.fade))
        rig = state.rig
    assert jumps == [(4, 6, 1), (8, 0, 1)]
    assert state.fade == 0


@pytest.mark.parametrize("input", [{"move": (0, 0, 1)}, {"turn": 1}, {"jump": True}])
def test_the_visitor_breaks_off_by_moving(input):
    simulation = touring(mode="teleport")
    run(simulation, 0.2)
    run(simulation, **input)
    assert run(simulation, 1.5).fade == 0
    assert simulation.eyes.position[0] == approx(0)


@pytest.mark.parametrize("after", [0, 0.2])
def test_someone_who_is_placed_elsewhere_stays_there(after):
    simulation = touring()
    for _ in range(round(after / TICK)):
        run(simulation)
    simulation.place(Pose((-9, 1.7, 0)))
    run(simulation, 1)
    assert simulation.eyes.position == approx((-9, 1.7, 0), abs=0.05)


def test_a_tour_that_nobody_saw_starts_again_when_a_display_comes():
    simulation = touring()
    run(simulation, 2)
    run(simulation, 0.2, watched=True)
    assert simulation.eyes.position[0] == approx(0)
    run(simulation, 2, watched=True)
    assert simulation.eyes.position[0] == approx(6)


def test_a_tour_without_autostart_waits_for_its_trigger():
    action = {"action": "host", "name": "start_tour", "args": {"tour": "round"}}
    timer = {"on": {"event": "timer", "interval": 0.5}, "action": action, "once": True}
    simulation = touring(Entity(triggers=read_triggers([timer], Entity())), autostart=False)
    run(simulation, 0.4)
    assert simulation.eyes.position[2] == approx(0)
    run(simulation, 0.2)
    assert simulation.eyes.position[2] == approx(10)
