import json
import math

import pytest
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, fired, run, visit, words_shown
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.core.events import HostCall, TravelRequested
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.motion import Bob
from worldbridge.scene_sync.components.triggers import (
    Animate,
    Area,
    Click,
    Collision,
    Host,
    Proximity,
    SetVisibility,
    ShowText,
    Start,
    Teleport,
    Timer,
    Travel,
    Trigger,
)

SAY = ShowText("hello")
AHEAD = Pose((0, 1.7, 0))


def thing(*triggers, name="thing", **fields):
    return Entity(name=name, triggers=triggers, **fields)


def host(name, **args):
    return Trigger(Start(), Host(name, json.dumps(args)))


def move(simulation, *position):
    simulation.place(Pose(position), "exact")
    run(simulation)
    return [on for _, on, _ in fired(simulation)]


def times(simulation):
    return [event.t for event in simulation.take_events()]


def test_start_fires_once_and_again_only_when_the_triggers_change():
    entity = thing(Trigger(Start(), SAY))
    simulation = visit(entity)
    for change, count in [
        ({}, 1),
        ({"position": (1, 0, 0)}, 0),
        ({"triggers": entity.triggers * 2}, 2),
    ]:
        simulation.publisher.put(structs.replace(entity, **change))
        sync(simulation.publisher, simulation.scene)
        run(simulation, 0.1)
        assert len(fired(simulation)) == count


@pytest.mark.parametrize("dt", [1 / 60, 1 / 90, 1 / 144, 1 / 10])
def test_timers_and_cooldowns_keep_time_at_any_frame_rate(dt):
    simulation = visit(thing(Trigger(Timer(0.5), SAY, cooldown=0.75), Trigger(Timer(0), SAY)))
    run(simulation, 3, dt)
    assert times(simulation) == [0.5, 1.5, 2.5]


def test_proximity_repeats_and_collision_does_not():
    triggers = Trigger(Proximity(2), SAY, cooldown=1), Trigger(Collision(2), SAY)
    simulation = visit(thing(*triggers, scale=(9, 9, 9)), at=(0, 0, 2.1))
    assert move(simulation, 0, 0, 2.1) == []
    assert move(simulation, 0, 0, 2) == ["proximity", "collision"]
    run(simulation, 2)
    assert [on for _, on, _ in fired(simulation)] == ["proximity"] * 2


def test_an_area_moves_turns_and_scales_with_its_entity():
    edges = [Trigger(Area(edge, (2, 1, 0.5)), SAY) for edge in ("enter", "exit")]
    turned = Entity(position=(9000, 0, 0), rotation=maths.about((0, 1, 0), math.pi / 2))
    simulation = visit(turned, thing(*edges, parent=0, scale=(2, 1, 1), visible=False))
    assert move(simulation, 9001, 0, 0) == []
    assert move(simulation, 9000, 0, 4) == ["area_enter"]
    assert move(simulation, 9000, 0, -4) == []
    assert move(simulation, 9000, 0, -4.01) == ["area_exit"]


def test_a_refused_event_is_lost_and_uses_up_nothing():
    simulation = visit(thing(Trigger(Area("enter"), SAY, once=True, requires_item="key")))
    assert move(simulation, 0, 0, 0) == []
    simulation.inventory.items.add("key")
    assert move(simulation, 0, 0, 1) == []
    assert [move(simulation, 0, 0, z) for z in (9, 0, 9, 0)] == [[], ["area_enter"], [], []]


def test_entities_fire_in_key_order_and_an_item_counts_at_once():
    locked = Trigger(Start(), SAY, requires_item="key")
    simulation = visit(
        thing(locked, name="a"),
        thing(host("give_item", item="key"), name="b"),
        thing(locked, name="c"),
    )
    run(simulation)
    assert [name for name, _, _ in fired(simulation)] == ["b", "c"]


def test_remove_spends_its_own_triggers_but_not_its_childrens():
    tick = Trigger(Timer(0.5), SAY)
    simulation = visit(
        thing(Trigger(Start(), SetVisibility("remove")), Trigger(Start(), SAY), tick),
        thing(tick, name="child", parent=0),
    )
    run(simulation, 0.5)
    assert fired(simulation) == [("thing", "start", "remove"), ("child", "timer", "show_text")]
    assert not simulation.scene.shown[simulation.scene.slots[1]]


def test_two_toggles_cancel_and_the_last_teleport_wins_after_the_pass():
    toggle = Trigger(Start(), SetVisibility("toggle"))
    hops = [Trigger(Start(), Teleport((x, 5, 0)), once=True) for x in (20, 30)]
    simulation = visit(thing(toggle, toggle, *hops, Trigger(Proximity(2), Travel("demo"))))
    requests = []
    simulation.subscribe(TravelRequested, requests.append)
    run(simulation)
    assert simulation.scene.shown[0]
    assert simulation.eyes.position == pytest.approx((30, 5, 0))
    assert requests == [TravelRequested("demo")]


def test_animate_moves_the_base_under_behaviours_and_a_new_one_replaces_it():
    slide = Trigger(Start(), Animate("position", (6, 0, 0), 2))
    grow = Trigger(Timer(1), Animate("scale", (2, 2, 2), 0), once=True)
    simulation = visit(thing(slide, grow, behaviours=(Bob(amplitude=1),)))
    run(simulation, 2.5)
    assert simulation.scene.position(0) == pytest.approx((2.95, 1, 0))
    assert simulation.scene.world[0, 0, 0] == 2


@pytest.mark.parametrize("press", [{"click": True}, {"right": Hand(AHEAD, trigger=1)}])
def test_a_click_goes_to_the_nearest_ancestor_and_reach_is_to_its_origin(press):
    near, far = Trigger(Click(10), SAY), Trigger(Click(5), SetVisibility("hide"))
    simulation = visit(thing(near, far, position=(0, 1.7, -8)), box((0, 0, 6), parent=0))
    run(simulation, 0.2, **press)
    assert fired(simulation) == [("thing", "click", "show_text")]


def test_hidden_and_covered_things_cannot_be_clicked():
    button = box((0, 1.7, -3), triggers=(Trigger(Click(), SAY),))
    for simulation in (
        visit(structs.replace(button, visible=False)),
        visit(button, box((0, 1.7, -1))),
    ):
        run(simulation, 0.1, click=True)
        assert fired(simulation) == []


def test_a_prompt_shows_while_a_click_would_work_and_a_caption_for_its_time():
    trigger = Trigger(Click(3, "Open"), ShowText("Opened", 1), once=True)
    simulation = visit(FLOOR, box((0, 1.5, -4), triggers=(trigger,)))
    run(simulation, 0.1)
    assert words_shown(simulation.scene) == []
    run(simulation, 0.5, move=(0, 0, 1))
    assert words_shown(simulation.scene) == ["Open"]
    felt = run(simulation, right=Hand(Pose((0, 1.5, 0)), trigger=1)).haptics
    assert [haptic.side for haptic in felt] == ["right"]
    run(simulation, 0.9)
    assert words_shown(simulation.scene) == ["Opened"]
    run(simulation, 0.2)
    assert words_shown(simulation.scene) == []


def test_host_actions_keep_score_and_state_and_pass_the_rest_on(caplog):
    score = host("add_score", amount=5, category="gems")
    others = host("give_item"), host("set_state", key="door", value=[1]), host("wave", n=2)
    simulation, calls = visit(thing(score, score, *others)), []
    simulation.subscribe(HostCall, calls.append)
    run(simulation)
    assert (simulation.inventory.scores, simulation.inventory.state) == (
        {"gems": 10},
        {"door": [1]},
    )
    assert calls == [HostCall("thing", "wave", {"n": 2})]
    assert "give_item action of 'thing' failed" in caplog.text


def test_an_unknown_argument_of_a_known_host_action_is_warned_of(caplog):
    simulation = visit(FLOOR, thing(host("add_score", points=5)))
    run(simulation, 0.1)
    assert "the add_score action of 'thing' has no key points" in caplog.text
