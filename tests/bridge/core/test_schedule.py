"""What a new feature can rely on: phases, events, pointer handlers and host actions."""

import gc
import weakref

import pytest
from msgspec import Struct, structs

from tests.bridge.core.visits import FLOOR, box, fired, run
from tests.support.scenes import scene_of
from worldbridge.base.input import Hand, Input
from worldbridge.base.pose import Pose
from worldbridge.core.events import Event, PeersChanged, Struck
from worldbridge.core.features import FEATURES
from worldbridge.core.pointers import tracing
from worldbridge.core.schedule import Phase
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import TICK
from worldbridge.core.triggers.host import HostActions
from worldbridge.scene_sync.components.entity import Peer, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.triggers import Click, Host, ShowText, Start, Trigger

BUTTON = box((0, 1.7, -2), name="button", triggers=(Trigger(Click(), ShowText("hello")),))
AHEAD = Pose((0, 1.7, 0))


class Rang(Event, frozen=True, tag="rang"):
    pass


def visit_with(features, *entities):
    keyed = [structs.replace(entity, key=key) for key, entity in enumerate((FLOOR, *entities))]
    scene, _ = scene_of(*keyed, info=WorldInfo(spawn=Viewpoint(AHEAD.position)))
    return Simulation(scene, features=features)


@pytest.mark.parametrize(("dt", "ticks"), [(0, 0), (TICK, 1), (3 * TICK, 3)])
def test_physics_and_logic_run_once_a_tick_and_the_rest_once_a_frame(dt, ticks):
    ran = []

    def install(context):
        for phase in Phase:
            context.schedule.add(phase, lambda _, name=phase.name: ran.append(name))

    visit_with([*FEATURES, install]).advance(dt, Input())
    assert ran == ["INPUT", "ANIMATE", "CONTROL", *["PHYSICS", "LOGIC"] * ticks, "LATE"]


def test_the_scene_is_updated_between_phases():
    seen = []

    def install(context):
        scene, slot = context.scene, context.scene.find("button")
        context.schedule.add(Phase.CONTROL, lambda _: scene.write(slot, position=(7, 0, 0)))
        context.schedule.add(Phase.PHYSICS, lambda _: seen.append(scene.position(slot)))

    run(visit_with([*FEATURES, install], BUTTON))
    assert seen == [(7, 0, 0)]


def test_events_arrive_in_order_between_one_system_and_the_next():
    log = []

    def emit(frame):
        frame.emit("first")
        frame.emit("second")
        log.append("emitted")

    def install(context):
        frame, schedule = context.frame, context.schedule
        schedule.add(Phase.LATE, emit, lambda _: log.append("next system"))
        schedule.subscribe(str, lambda word: frame.emit(len(word)))
        schedule.subscribe(str, log.append)
        schedule.subscribe(int, log.append)

    run(visit_with([*FEATURES, install]))
    assert log == ["emitted", "first", "second", 5, 6, "next system"]


def test_a_feature_adds_a_host_action_and_a_public_event():
    class Ring(Struct):
        times: int

    def ring(args, slot, frame):
        for _ in range(args.times):
            frame.emit(Rang(frame.tick_time))

    def install(context):
        context.get(HostActions).register("ring", Ring, ring)

    bell = box((0, 0, -9), triggers=(Trigger(Start(), Host("ring", '{"times": 2}')),))
    simulation = visit_with([*FEATURES, install], bell)
    run(simulation)
    assert simulation.take_events()[:2] == [Rang(TICK)] * 2
    with pytest.raises(LookupError, match="no earlier feature provides HostActions"):
        visit_with([install, *FEATURES])


@pytest.mark.parametrize("takes", [False, True])
def test_a_pointer_is_traced_once_and_offered_until_a_handler_takes_it(takes, monkeypatch):
    offers, rays, cast = [], [], tracing.cast
    monkeypatch.setattr(tracing, "cast", lambda *a, **k: rays.append(a) or cast(*a, **k))

    def first(pointer, frame):
        offers.append(("first", pointer.side, pointer.clicked))
        return pointer.hit.slot if takes else None

    simulation = visit_with(
        [
            lambda context: context.pointer_handlers.append(first),
            *FEATURES,
            lambda context: context.pointer_handlers.append(lambda *_: offers.append("last")),
        ],
        BUTTON,
    )
    shown = run(simulation, in_headset=True, right=Hand(AHEAD, trigger=1))
    run(simulation)
    assert (len(rays), offers) == (1, [("first", "right", True)])
    assert [haptic.side for haptic in shown.haptics] == ["right"]
    assert fired(simulation) == ([] if takes else [("button", "click", "show_text")])


def test_a_simulation_with_subscribers_goes_without_a_collection():
    gc.disable()
    try:
        simulation, strikes = visit_with(FEATURES, BUTTON), []
        simulation.subscribe(Struck, strikes.append)
        simulation.send(PeersChanged([Peer(1, "guest", (2, 1.6, -3))]))
        run(simulation, 0.1, right=Hand(AHEAD, trigger=1), strike=True)
        assert len(strikes) == len(fired(simulation)) == 1
        scene = weakref.ref(simulation.scene)
        del simulation
        assert scene() is None
    finally:
        gc.enable()
