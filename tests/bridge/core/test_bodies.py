import json
import math
from itertools import pairwise

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, fired, run, visit
from tests.support.scenes import sync
from worldbridge.app.open_options import Opening
from worldbridge.app.world import World
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.triggers import Collision, ShowText, Trigger
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.settings import Settings

LOOSE = Body("dynamic", restitution=0)


def test_the_formats_own_outcomes_hold(shared):
    folder = shared / "owf/conformance"
    contact, rest, bounces = json.loads((folder / "outcomes/physics.json").read_text())["expect"]
    with World(Opening().request(str(folder / "physics.json"), Settings()), Settings()) as world:
        world.settle()
        core, scene, speeds = world.core, world.scene, [0.0]
        for _ in range(360):
            run(core)
            speeds.append(core.physics.velocity_of(scene.find(bounces["bounces"]["body"]))[1])
    first, second = core.take_events()
    assert (first.entity, first.on, second.t) == (contact["contact"][1], "collision", first.t)
    assert first.t <= contact["within_s"]
    assert core.belongings.scores == {"score": 10}
    resting = scene.position(scene.find(rest["rest"]["body"]))
    assert math.dist(resting, rest["rest"]["near"]) <= rest["rest"]["tolerance"]
    impacts = sum(a < -0.5 and b >= 0 for a, b in pairwise(speeds))
    assert impacts >= bounces["bounces"]["min"]


@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder", "plane"])
@pytest.mark.parametrize("far", [0, 10_000])
def test_a_body_under_a_parent_falls_to_rest_far_from_the_visitor(kind, far):
    floor = structs.replace(FLOOR, position=(far, 0, far), rotation=maths.about((0, 1, 0), 1))
    hit = Trigger(Collision(0), ShowText("thud"))
    body = Entity(geometry=Shape(kind), parent=0, position=(30, 4, 0), body=LOOSE, triggers=(hit,))
    core = visit(floor, body, at=(far, 1.7, far))
    run(core, 4)
    assert core.scene.local[1, :3] == pytest.approx((30, 0.5 * (kind != "plane"), 0), abs=0.1)
    assert fired(core)[0][1] == "collision"


def test_a_body_restarts_where_the_server_moves_it_and_falls_when_its_support_goes():
    crate = box((5, 3, 0), body=LOOSE)
    core = visit(FLOOR, box((5, 1, 0)), crate)
    run(core, 5)
    assert core.scene.position(2) == pytest.approx((5, 2, 0), abs=0.02)
    core.publisher.remove(1)
    sync(core.publisher, core.scene)
    run(core, 2)
    assert core.scene.position(2) == pytest.approx((5, 0.5, 0), abs=0.02)
    core.publisher.put(structs.replace(crate, key=2, position=(-20, 2, 0)))
    sync(core.publisher, core.scene)
    run(core, 2)
    assert core.scene.position(2) == pytest.approx((-20, 0.5, 0), abs=0.02)


def test_the_visitor_pushes_and_knocks_loose_things():
    core = visit(FLOOR, box((0, 1, -2), (1, 2, 1), body=LOOSE))
    run(core, 0.5)
    run(core, 1, strike=True)
    knocked = core.scene.position(1)[2]
    assert knocked < -2.3
    run(core, 3, move=(0, 0, 1))
    assert core.scene.position(1)[2] < knocked - 0.5


def test_debris_lands_on_the_world_and_never_blocks_the_visitor():
    core = visit(FLOOR)
    piece = core.scene.add_local(Entity(position=(0, 2, -2)))
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], "f4") / 2
    core.physics.add_debris(piece, corners, 5, (0, 0, 0), (0, 0, 0))
    run(core, 2, move=(0, 0, 1))
    assert core.scene.position(piece) == pytest.approx((0, 0.5, -2), abs=0.03)
    assert core.eyes.position[2] < -5.8
    core.scene.remove_local(piece)
    run(core)
    assert len(core.physics.space.world.rigid_bodies) == 1


def test_a_body_that_fell_before_its_ground_loaded_starts_again():
    core = visit(box((5, 3, 0), body=LOOSE))
    run(core, 3)
    assert core.scene.position(0)[1] < -20
    core.publisher.put(structs.replace(FLOOR, key=1))
    sync(core.publisher, core.scene)
    run(core, 2)
    assert core.scene.position(0) == pytest.approx((5, 0.5, 0), abs=0.02)


def crates(count):
    """A square of them about the origin, 1.5 m apart, with their tops at 1 m."""
    side = math.isqrt(count)
    places = [1.5 * (n - side // 2) for n in range(side)]
    return [box((x, 0.5, z), body=LOOSE) for x in places for z in places]


@pytest.mark.parametrize(("x", "height"), [(0, 1), (0.75, 0)])
def test_among_many_bodies_the_visitor_waits_only_for_their_own_ground(x, height):
    core = visit(*crates(2500), FLOOR)
    core.place(Pose((x, height + 2.2, x)))
    run(core, 0.4)
    assert core.physics.building
    assert core.eyes.position == pytest.approx((x, height + 1.7, x), abs=0.01)
