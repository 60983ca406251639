import json
import math
from itertools import pairwise

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, fired, run, visit
from tests.support.scenes import sync
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.triggers import Animate, Collision, ShowText, Timer, Trigger
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.settings import Settings

DYNAMIC = Body("dynamic", restitution=0)


def test_the_formats_own_outcomes_hold(shared):
    folder = shared / "owf/conformance"
    contact, rest, bounces = json.loads((folder / "outcomes/physics.json").read_text())["expect"]
    with World(
        OpenOptions().request(str(folder / "physics.json"), Settings()), Settings()
    ) as world:
        world.settle()
        simulation, scene, speeds = world.simulation, world.scene, [0.0]
        for _ in range(360):
            run(simulation)
            speeds.append(simulation.physics.velocity_of(scene.find(bounces["bounces"]["body"]))[1])
    first, second = simulation.take_events()
    assert (first.entity, first.on, second.t) == (contact["contact"][1], "collision", first.t)
    assert first.t <= contact["within_s"]
    assert simulation.inventory.scores == {"score": 10}
    resting = scene.position(scene.find(rest["rest"]["body"]))
    assert math.dist(resting, rest["rest"]["near"]) <= rest["rest"]["tolerance"]
    impacts = sum(a < -0.5 and b >= 0 for a, b in pairwise(speeds))
    assert impacts >= bounces["bounces"]["min"]


@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder", "plane"])
@pytest.mark.parametrize("far", [0, 10_000])
def test_a_body_under_a_parent_falls_to_rest_far_from_the_visitor(kind, far):
    floor = structs.replace(FLOOR, position=(far, 0, far), rotation=maths.about((0, 1, 0), 1))
    hit = Trigger(Collision(0), ShowText("thud"))
    body = Entity(
        geometry=Shape(kind), parent=0, position=(30, 4, 0), body=DYNAMIC, triggers=(hit,)
    )
    simulation = visit(floor, body, at=(far, 1.7, far))
    run(simulation, 4)
    assert simulation.scene.local[1, :3] == pytest.approx((30, 0.5 * (kind != "plane"), 0), abs=0.1)
    assert fired(simulation)[0][1] == "collision"


def test_a_body_restarts_where_the_server_moves_it_and_falls_when_its_support_goes():
    crate = box((5, 3, 0), body=DYNAMIC)
    simulation = visit(FLOOR, box((5, 1, 0)), crate)
    run(simulation, 5)
    assert simulation.scene.position(2) == pytest.approx((5, 2, 0), abs=0.02)
    simulation.publisher.remove(1)
    sync(simulation.publisher, simulation.scene)
    run(simulation, 2)
    assert simulation.scene.position(2) == pytest.approx((5, 0.5, 0), abs=0.02)
    simulation.publisher.put(structs.replace(crate, key=2, position=(-20, 2, 0)))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 2)
    assert simulation.scene.position(2) == pytest.approx((-20, 0.5, 0), abs=0.02)


def test_the_visitor_pushes_and_knocks_dynamic_bodies():
    simulation = visit(FLOOR, box((0, 1, -2), (1, 2, 1), body=DYNAMIC))
    run(simulation, 0.5)
    run(simulation, 1, strike=True)
    knocked = simulation.scene.position(1)[2]
    assert knocked < -2.3
    run(simulation, 3, move=(0, 0, 1))
    assert simulation.scene.position(1)[2] < knocked - 0.5


def test_debris_lands_on_the_world_and_never_blocks_the_visitor():
    simulation = visit(FLOOR)
    piece = simulation.scene.add_local(Entity(position=(0, 2, -2)))
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], "f4") / 2
    simulation.physics.add_debris(piece, corners, 5, (0, 0, 0), (0, 0, 0))
    run(simulation, 2, move=(0, 0, 1))
    assert simulation.scene.position(piece) == pytest.approx((0, 0.5, -2), abs=0.03)
    assert simulation.eyes.position[2] < -5.8
    simulation.scene.remove_local(piece)
    run(simulation)
    assert len(simulation.physics.space.world.rigid_bodies) == 1


def test_a_body_that_fell_before_its_ground_loaded_starts_again():
    simulation = visit(box((5, 3, 0), body=DYNAMIC))
    run(simulation, 3)
    assert simulation.scene.position(0)[1] < -20
    simulation.publisher.put(structs.replace(FLOOR, key=1))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 2)
    assert simulation.scene.position(0) == pytest.approx((5, 0.5, 0), abs=0.02)


def crates(count):
    """A square of them about the origin, 1.5 m apart, with their tops at 1 m."""
    side = math.isqrt(count)
    places = [1.5 * (n - side // 2) for n in range(side)]
    return [box((x, 0.5, z), body=DYNAMIC) for x in places for z in places]


@pytest.mark.parametrize(("x", "height"), [(0, 1), (0.75, 0)])
def test_among_many_bodies_the_visitor_waits_only_for_their_own_ground(x, height):
    simulation = visit(*crates(2500), FLOOR)
    simulation.place(Pose((x, height + 2.2, x)))
    run(simulation, 0.4)
    assert simulation.physics.building
    assert simulation.eyes.position == pytest.approx((x, height + 1.7, x), abs=0.01)


@pytest.mark.parametrize("kind", ["cylinder", "cone"])
def test_a_body_with_a_round_base_stands_still(kind):
    vase = Entity(geometry=Shape(kind), position=(0, 1.2, -2), size=(0.15, 0.4, 0.15), body=DYNAMIC)
    simulation = visit(FLOOR, box((0, 0.5, -2)), vase)
    run(simulation, 2)
    assert simulation.scene.local[2, :7] == pytest.approx((0, 1.2, -2, 0, 0, 0, 1), abs=0.005)


GROUNDS = {
    "plane": FLOOR,
    "slab": box((0, -0.1, 0), (40, 0.2, 40)),
    "block": box((0, -1, 0), (40, 2, 40)),
    "disc": Entity(geometry=Shape("cylinder"), position=(0, -0.6, 0), size=(40, 1.2, 40)),
}


def small(kind, position):
    return Entity(geometry=Shape(kind), position=position, size=(0.5, 0.5, 0.5), body=DYNAMIC)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder"])
def test_a_body_that_starts_under_the_ground_comes_up(ground, kind):
    depths = 0.05, 0.2, 0.5, 0.9
    simulation = visit(GROUNDS[ground], *(small(kind, (9 * d, -d, -5)) for d in depths))
    run(simulation, 1)
    assert simulation.scene.local[1:5, 1] == pytest.approx([0.25] * 4, abs=0.02)


def test_a_body_that_has_just_fallen_past_its_late_ground_comes_up():
    simulation = visit(small("box", (5, 0.25, 0)))
    run(simulation, 0.35)
    assert -0.75 < simulation.scene.position(0)[1] < -0.25
    simulation.publisher.put(structs.replace(FLOOR, key=1))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 1)
    assert simulation.scene.position(0) == pytest.approx((5, 0.25, 0), abs=0.02)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("kind", ["box", "sphere"])
def test_a_body_cannot_be_pressed_through_the_ground(ground, kind):
    strokes = (
        Trigger(Timer(0.1), Animate("position", (5, 0, 0), 0.8), once=True),
        Trigger(Timer(1.1), Animate("position", (5, 30, 0), 0), once=True),
    )
    marble = structs.replace(small(kind, (5, 0.025, 0)), size=(0.05, 0.05, 0.05))
    simulation = visit(GROUNDS[ground], marble, box((5, 1.2, 0), (3, 1, 3), triggers=strokes))
    run(simulation, 2.2)
    assert simulation.scene.position(1)[1] == pytest.approx(0.025, abs=0.01)


@pytest.mark.parametrize(
    ("cover", "height"),
    [
        (box((5, 0.8, 0), (2, 0.05, 2)), 0.3),  # a table
        (Entity(geometry=Shape("plane"), position=(5, 0.8, 0), size=(2, 0, 2)), 0.3),
        (Entity(geometry=Shape("cylinder"), position=(5, 0.501, 0)), 0.4),  # a jar
        (box((0, 1.501, 0), (20, 3, 20)), 2.5),  # a room
    ],
)
def test_a_body_stays_under_what_is_not_the_ground(cover, height):
    simulation = visit(FLOOR, small("sphere", (5, height, 0)), cover)
    run(simulation, 1.5)
    assert simulation.scene.position(1) == pytest.approx((5, 0.25, 0), abs=0.02)
