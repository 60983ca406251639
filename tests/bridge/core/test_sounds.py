import itertools

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.visits import FLOOR, box, run, visit
from tests.support.scenes import sync
from tests.support.sounds import bake, tone
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.events import HostCall, PeersChanged
from worldbridge.core.sound.emitters import MOST_PLAYING
from worldbridge.core.sound.shots import MOST_AT_ONCE, SHOTS_A_SECOND
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Entity, Peer
from worldbridge.scene_sync.components.motion import Motion
from worldbridge.scene_sync.components.physics import Body, Breakable
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.owf.triggers import read_triggers

HUM = Sound(recipe=Recipe("hum"))
FORWARD = {"move": (0, 0, 1)}


def shots_in(simulation, seconds, **input):
    frames = [simulation.advance(TICK, Input(**input)) for _ in range(round(seconds / TICK))]
    return [shot for frame in frames if frame.audible for shot in frame.audible.shots]


def kinds_of(shots):
    return [(shot.sound.recipe.kind, shot.sound.recipe.material) for shot in shots]


def test_a_world_with_nothing_to_hear_describes_nothing():
    far = Entity(position=(500, 0, 0), sound=HUM)
    assert run(visit(FLOOR, far), 0.3).audible is None


def test_only_the_loudest_play_and_the_choice_follows_the_listener():
    simulation = visit(*(Entity(position=(x, 0, 0), sound=HUM) for x in range(1000)), fly=True)
    audible = run(simulation).audible
    assert sorted(audible.positions[:, 0]) == list(range(MOST_PLAYING))
    assert run(simulation, 0.5).audible.sounds is audible.sounds
    simulation.place(Pose((600.5, 0, 0)))
    assert sorted(run(simulation, 0.2).audible.positions[:, 0]) == list(range(569, 633))


def test_a_sound_comes_from_the_middle_of_its_moving_box_in_every_frame():
    simulation = visit(FLOOR, Entity(offset=(0, 2, 0), motion=Motion((6, 0, 0)), sound=HUM))
    first, second = (run(simulation).audible.positions[0] for _ in range(2))
    assert (first[1], second[0] - first[0]) == approx((2, 0.1))


def test_hiding_stops_a_sound_and_showing_restarts_it_but_a_new_volume_does_not():
    simulation = visit(FLOOR, Entity(sound=HUM), Entity(sound=replace(HUM, while_hidden=True)))
    scene, slots = simulation.scene, [simulation.scene.slots[key] for key in (1, 2)]
    run(simulation, 0.5)
    scene.write(slots, visible=False, sound=None)
    assert run(simulation).audible is None
    scene.write(slots[0], sound=HUM)
    scene.write(slots[1], sound=replace(HUM, while_hidden=True))
    (hidden,) = run(simulation, 0.5).audible.sounds
    scene.write(slots[0], visible=True)
    scene.write(slots[1], sound=replace(hidden.sound, volume=0.5))
    shown, quieter = run(simulation).audible.sounds
    assert shown.started == simulation.time
    assert (quieter.started, quieter.sound.volume) == (hidden.started, 0.5)


def test_a_file_starts_when_it_has_loaded_and_is_dropped_when_it_ends(tmp_path):
    simulation = visit(FLOOR, Entity(sound=Sound(AssetRef("0.wav", "sound"), loop=False)))
    assert run(simulation, 1).audible is None
    bake(tone(440, 0.5), tmp_path, simulation.scene.assets)
    assert run(simulation, 0.2).audible.sounds[0].started > 1
    assert run(simulation, 0.6).audible is None


def test_new_ambience_leaves_the_old_playing():
    simulation = visit(FLOOR)

    def heard_with(*ambience):
        simulation.publisher.describe(replace(simulation.scene.info, ambience=ambience))
        sync(simulation.publisher, simulation.scene)
        return run(simulation, 0.1).audible

    (first,) = heard_with(HUM).sounds
    assert heard_with(HUM, Sound(recipe=Recipe("rain"))).sounds[0] == first
    assert heard_with() is None


@pytest.mark.parametrize("surface", ["snow", "wood", None])
def test_steps_sound_by_the_surface_with_footprints_off_and_never_repeat(surface):
    simulation, effects = visit(replace(FLOOR, surface=surface)), EffectSettings()
    decals = replace(effects.decals, footprints=False)
    simulation.configure(simulation.settings, replace(effects, decals=decals))
    steps = shots_in(simulation, 2, **FORWARD)
    assert kinds_of(steps) == [("step", surface or "")] * 8
    assert all(a.sound.recipe != b.sound.recipe for a, b in itertools.pairwise(steps))
    assert not simulation.take_events()


def test_other_peoples_steps_come_from_their_feet():
    simulation, steps = visit(replace(FLOOR, surface="gravel")), []
    for step in range(20):
        simulation.send(PeersChanged([Peer(5, "guest", (3, 1.7, -0.2 * step))]))
        steps += shots_in(simulation, 0.1)
    assert kinds_of(steps)[:3] == [("step", "gravel")] * 3
    assert all(step.position[:2] == approx((3, 0), abs=0.15) for step in steps)


def test_a_jump_ends_in_one_landing_and_flight_is_silent():
    simulation = visit(replace(FLOOR, surface="sand"))
    run(simulation, 0.2)
    assert kinds_of(shots_in(simulation, 1.5, jump=True)) == [("landing", "sand")]
    assert not shots_in(visit(FLOOR, fly=True), 1, **FORWARD)


def test_a_falling_body_is_heard_when_it_lands_and_not_at_rest():
    crate = box((0, 2, -3), body=Body("dynamic", restitution=0), breakable=Breakable("wood"))
    simulation = visit(FLOOR, crate)
    assert not shots_in(simulation, 0.4)
    shots = shots_in(simulation, 1)
    assert set(kinds_of(shots)) == {("blow", "wood")}
    assert shots[0].position == approx((0, 0.5, -3), abs=0.2)
    assert not shots_in(simulation, 1)


def test_glass_is_struck_then_breaks_and_then_its_pieces_fall():
    simulation = visit(FLOOR, box((0, 1.5, -3), breakable=Breakable("glass", 6)))
    simulation.strike(impact_at(simulation.scene, simulation.scene.slots[1], (0, 1.5, 0)))
    kinds = kinds_of(shots_in(simulation, 1.5))
    assert kinds[:3] == [("blow", "glass"), ("break", "glass"), ("blow", "glass")]


def test_a_hail_of_blows_is_limited_and_the_visitors_steps_are_still_heard():
    simulation, shots = visit(FLOOR), []
    for _ in range(60):
        for strength in np.linspace(0.2, 1, 3):
            simulation.strike(impact_at(simulation.scene, 0, (0, 1, 0), strength))
        shots += shots_in(simulation, TICK, **FORWARD)
    kinds = kinds_of(shots)
    assert SHOTS_A_SECOND <= kinds.count(("blow", "")) <= SHOTS_A_SECOND + MOST_AT_ONCE
    assert kinds.count(("step", "")) == 4


def test_a_trigger_plays_another_entitys_sound_from_its_own_place_and_tells_the_hook():
    action = {"action": "host", "name": "play_sound", "args": {"sound": "bell"}}
    triggers = read_triggers([{"on": {"event": "start"}, "action": action}], Entity())
    bell = Entity(name="bell", visible=False, sound=HUM)
    simulation, calls = visit(FLOOR, bell, Entity(position=(1, 2, 3), triggers=triggers)), []
    simulation.subscribe(HostCall, calls.append)
    assert [(shot.sound, shot.position) for shot in shots_in(simulation, 0.1)] == [(HUM, (1, 2, 3))]
    assert [call.name for call in calls] == ["play_sound"]
