import json

import pytest

from tests.bridge.core.visits import FLOOR, box, run, visit
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.core.events import FractureEvent
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Breakable
from worldbridge.scene_sync.components.triggers import Host, Start, Trigger

VASE = box((0, 1.5, -1), (0.5, 0.5, 0.5), name="vase", breakable=Breakable("stone", 6))


def fractures(simulation):
    run(simulation, 1)
    return [(e.entity, e.pieces) for e in simulation.take_events() if isinstance(e, FractureEvent)]


def swing(simulation, speed):
    """Returns the haptics felt on the way."""
    felt = []
    for frame in range(round(1.5 / speed * 60)):
        hand = Hand(Pose((0, 1.5, -frame * speed / 60)), velocity=(0, 0, -speed))
        felt += run(simulation, in_headset=True, right=hand).haptics
    return felt


def on_start(name, **args):
    return Entity(position=(3, 1, 0), triggers=(Trigger(Start(), Host(name, json.dumps(args))),))


@pytest.mark.parametrize("speed", [6, 25])
def test_a_swing_breaks_what_it_passes_through_and_is_felt(speed):
    simulation = visit(FLOOR, VASE, haptics=0.5)
    assert [(h.side, h.amplitude) for h in swing(simulation, speed)] == [("right", 0.5)]
    assert fractures(simulation) == [("vase", 6)]


def test_a_slow_hand_and_an_unmarked_thing_break_nothing():
    for simulation, speed in [(visit(FLOOR, VASE), 1), (visit(FLOOR, box((0, 1.5, -1))), 6)]:
        assert swing(simulation, speed) == []
        assert fractures(simulation) == []


def test_the_mouse_breaks_what_it_points_at():
    simulation = visit(FLOOR, VASE)
    run(simulation, 0.1, strike=True, pointer=Pose((0, 1.5, 0)))
    assert fractures(simulation) == [("vase", 6)]


def test_a_trigger_breaks_another_entity():
    assert fractures(visit(FLOOR, VASE, on_start("fracture", entity="vase"))) == [("vase", 6)]


def test_a_trigger_marks_the_ground_below_it():
    simulation = visit(FLOOR, on_start("decal", kind="scorch", size=1), fly=True, at=(0, 9, 0))
    decals = run(simulation, 0.2).decals
    middle = decals.vertices["position"].mean(axis=0) + decals.origin
    assert middle == pytest.approx((3, 0, 0), abs=0.2)
