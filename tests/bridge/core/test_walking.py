import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, fired, run, visit
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.cache.processing.collision import chunks_of
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.motion import Bob, PathFollow, Spin
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.triggers import Area, SetVisibility, ShowText, Timer, Trigger

FORWARD = (0, 0, 1)
WALL = box((0, 2, -3), (20, 4, 0.2))


def eyes_near(*position, within=0.05):
    return pytest.approx(position, abs=within)


def test_a_visitor_starts_on_the_ground_or_flying_if_there_is_none():
    for simulation, height in [
        (visit(FLOOR, at=(0, 9, 0)), 1.7),
        (visit(FLOOR, at=(0, 0, 0)), 1.7),
        (visit(at=(0, 9, 0)), 9),
    ]:
        run(simulation, 1)
        assert simulation.eyes.position == eyes_near(0, height, 0, within=1e-3)


def test_ground_that_loads_late_is_landed_on():
    simulation = visit(at=(0, 5, 0))
    run(simulation, 1)
    simulation.publisher.put(FLOOR)
    sync(simulation.publisher, simulation.scene)
    run(simulation, 1)
    assert simulation.eyes.position == eyes_near(0, 1.7, 0)


@pytest.mark.parametrize("far", [0, 10_000])
def test_stairs_are_climbed_smoothly_and_left_by_falling(far):
    floor = structs.replace(FLOOR, position=(far, far, far))
    stairs = [box((0, 0.1 * n, -1 - 0.3 * n), (2, 0.2 * n, 0.3), parent=0) for n in range(1, 9)]
    simulation, heights = visit(floor, *stairs, at=(far, far + 1.7, far)), []
    for _ in range(150):
        run(simulation, move=FORWARD)
        heights.append(simulation.eyes.position[1] - far)
    assert max(heights) == pytest.approx(3.3, abs=0.12)
    assert max(b - a for a, b in pairwise(heights)) < 0.07
    assert simulation.eyes.position == eyes_near(far, far + 1.7, far - 7.5, within=0.2)


@pytest.mark.parametrize(("height", "climbs"), [(0.34, True), (0.42, False), (0.7, False)])
@pytest.mark.parametrize("depth", [1, 9])
def test_a_step_is_climbed_only_if_it_is_low(height, climbs, depth):
    simulation = visit(FLOOR, box((0, height - depth / 2, -6), (10, depth, 10)))
    run(simulation, 2, move=FORWARD)
    assert simulation.eyes.position[1] == pytest.approx(1.7 + height * climbs, abs=0.02)


@pytest.mark.parametrize(("degrees", "climbs"), [(20, True), (45, True), (56, False), (75, False)])
def test_a_slope_is_climbed_only_if_it_is_gentle(degrees, climbs):
    tilt = maths.about((1, 0, 0), math.radians(degrees))
    simulation = visit(FLOOR, structs.replace(FLOOR, position=(0, 0, -1), rotation=tilt))
    run(simulation, 2, move=FORWARD)
    run(simulation, 0.5)
    _, y, z = simulation.eyes.position
    assert z < -5 if climbs else z > -1.2
    assert y == pytest.approx(1.7 + max(-1 - z, 0) * math.tan(math.radians(degrees)), abs=0.05)


def test_a_wall_is_slid_along_until_a_trigger_hides_it():
    opens = Trigger(Timer(2), SetVisibility("hide"))
    simulation = visit(FLOOR, structs.replace(WALL, triggers=(opens,)))
    run(simulation, 1.9, move=(0.6, 0, 0.8))
    assert simulation.eyes.position == eyes_near(3.42, 1.7, -2.66, within=0.1)
    run(simulation, 1, move=FORWARD)
    assert simulation.eyes.position[2] < -5


@pytest.mark.parametrize("degrees", [5, 30, 70])
@pytest.mark.parametrize("thickness", [0.2, 2])
def test_a_slide_along_a_wall_is_even(degrees, thickness):
    simulation = visit(FLOOR, box((0, 2, -0.3 - thickness / 2), (40, 4, thickness)))
    across, ahead, places = math.sin(math.radians(degrees)), math.cos(math.radians(degrees)), []
    for _ in range(90):
        run(simulation, move=(across, 0, ahead))
        places.append(simulation.eyes.position[0])
    assert np.diff(places[10:]) == pytest.approx(across * 3 / 60, abs=1e-3)


@pytest.mark.parametrize(("height", "passes"), [(1.62, True), (1.5, False)])
def test_a_lintel_is_passed_only_if_it_is_nearly_high_enough(height, passes):
    simulation = visit(FLOOR, box((0, height + 0.1, -1), (9, 0.2, 0.2)))
    run(simulation, 1, move=FORWARD)
    assert (simulation.eyes.position[2] < -2) == passes


def test_a_moving_wall_shoves_back_whoever_walks_into_it():
    comes = PathFollow(((0, 1, -1), (0, 1, 20)), speed=1)
    simulation = visit(FLOOR, box((0, 1, -1), (9, 2, 0.3), behaviours=(comes,)))
    run(simulation, 2, move=FORWARD)
    assert simulation.eyes.position == eyes_near(0, 1.7, 1.39)


def test_someone_who_pushes_against_a_steep_slope_can_still_jump():
    tilt = maths.about((1, 0, 0), math.radians(60))
    simulation = visit(FLOOR, structs.replace(FLOOR, position=(0, 0, -1), rotation=tilt))
    run(simulation, 1, move=FORWARD)
    run(simulation, 0.4, move=FORWARD, jump=True)
    assert simulation.eyes.position[1] == pytest.approx(2.5, abs=0.05)


@pytest.mark.parametrize(
    ("fields", "passes"),
    [
        ({"body": Body(collider="none")}, True),
        ({"visible": False, "body": Body(while_hidden=True)}, False),
        ({"triggers": (Trigger(Area("enter", (10, 2, 0.1)), ShowText("in")),)}, True),
        ({"triggers": (Trigger(Area("enter", (10, 2, 1)), ShowText("gate")),)}, True),
        ({"triggers": (Trigger(Area("enter", (10, 2, 1)), SetVisibility("show")),)}, False),
        ({"triggers": (Trigger(Area("enter", radius=3), ShowText("near")),)}, False),
    ],
)
def test_what_is_solid(fields, passes):
    simulation = visit(FLOOR, structs.replace(WALL, **fields))
    run(simulation, 2, move=FORWARD)
    assert (simulation.eyes.position[2] < -3) == passes
    assert len(fired(simulation)) == len(fields.get("triggers", ()))


def test_someone_put_inside_a_thing_can_walk_out():
    simulation = visit(FLOOR, box((0, 1, 0), (1, 2, 1)))
    simulation.place(Pose((0, 1, 0)), "exact")
    run(simulation, 1)
    assert simulation.eyes.position == eyes_near(0, 1, 0)
    run(simulation, 2, move=FORWARD)
    assert simulation.eyes.position[1] == pytest.approx(1.7, abs=0.01)
    assert simulation.eyes.position[2] < -3


@pytest.mark.parametrize("dt", [1 / 60, 1 / 90])
@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [
        (PathFollow(((0, 0, 0), (40, 30, 0)), speed=5), (11, 9.3, 0)),
        (Bob(amplitude=3, frequency=0.3), (1, -1.2, 0)),
        (Spin(speed=math.pi / 5), (0, 1.8, -1)),
    ],
)
def test_a_platform_carries_its_rider(behaviour, expected, dt):
    simulation = visit(box((0, 0, 0), (4, 0.2, 4), behaviours=(behaviour,)), at=(1, 1.8, 0))
    run(simulation, 2.5, dt)
    assert simulation.eyes.position == eyes_near(*expected, within=0.15)


def test_a_jump_reaches_its_height_and_flight_ignores_gravity():
    simulation = visit(FLOOR)
    run(simulation, 0.1)
    run(simulation, 0.4, jump=True)
    assert simulation.eyes.position[1] == pytest.approx(2.5, abs=0.05)
    run(simulation, 1, jump=True)
    run(simulation, 1, toggle_flight=True, move=(0, 1, 0))
    run(simulation, 1)
    assert simulation.eyes.position[1] == pytest.approx(7.7, abs=0.05)
    run(simulation, 2, toggle_flight=True)
    assert simulation.eyes.position[1] == pytest.approx(1.7, abs=0.01)


def test_a_long_fall_lands_and_a_fall_out_of_the_world_is_undone():
    simulation = visit(box((0, -0.01, 0), (4, 0.02, 4)))
    simulation.place(Pose((0, 99, 0)))
    run(simulation, 6)
    assert simulation.eyes.position == eyes_near(0, 1.7, 0)
    run(simulation, 1.2, move=FORWARD)
    assert simulation.eyes.position[1] < 1
    run(simulation, 3)
    assert simulation.eyes.position == eyes_near(0, 1.7, 0, within=1)


def test_the_view_moves_evenly_between_ticks():
    simulation = visit(FLOOR)
    run(simulation, 0.2, 1 / 90, move=FORWARD)
    places = [run(simulation, 1 / 90, 1 / 90, move=FORWARD).rig.position[2] for _ in range(20)]
    assert places == pytest.approx([places[0] - i * 3 / 90 for i in range(20)], abs=1e-4)


def test_a_large_terrain_is_walked_with_only_its_nearby_chunks_as_colliders():
    z, x = np.mgrid[-100:101, -100:101].reshape(2, -1) / 2
    corners = (np.arange(200)[:, None] * 201 + np.arange(200)).reshape(-1, 1)
    faces = corners + np.array([0, 201, 1, 1, 201, 202])
    model = model_of((make_mesh(np.column_stack([x, np.sin(z / 3), z]), faces), Material()))
    model = replace(model, chunks=chunks_of(model))
    simulation = visit(at=(0.1, 5, 45))
    simulation.scene.add_local(Entity(), model, tangible=True)
    simulation.spawn()
    for _ in range(14):
        run(simulation, 1, move=FORWARD, run=True)
        _, height, along = simulation.visitor.character.feet
        assert height == pytest.approx(math.sin(along / 3), abs=0.01)
        assert len(simulation.physics.space.world.colliders) <= len(model.chunks) / 4
    assert along == pytest.approx(45 - 14 * 6, abs=0.5)
