import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from tests.bridge.core.visits import run, visit
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.core.motion.posing import rotation_of
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.motion import (
    Bob,
    Bounce,
    LookAt,
    Motion,
    Orbit,
    PathFollow,
    Pulse,
    Spin,
    Swing,
)

QUARTER = math.pi / 2
CORNER = ((0, 0, 0), (4, 0, 0), (4, 0, 4))


def point_of(simulation, key, local=(0, 0, 0)):
    return tuple(simulation.scene.world[simulation.scene.slots[key]] @ (*local, 1))


def near(*values):
    return pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize(
    ("behaviours", "time", "local", "expected"),
    [
        ([Spin()], 1, (1, 0, 0), (10, 0, -1)),
        ([Spin(pivot=(1, 0, 0))], 2, (0, 0, 0), (12, 0, 0)),
        ([Swing(amplitude=QUARTER)], 0.5, (0, 1, 0), (10, 0, 1)),
        ([Pulse(1, 3)], 0.5, (1, 0, 0), (13, 0, 0)),
        ([Pulse(1, 3, pivot=(0, -1, 0))] * 2, 0.5, (0, 0, 0), (10, 8, 0)),
        ([Bob(axis=(0, 0, 5)), Bob()], 0.5, (0, 0, 0), (10, 0.5, 0.5)),
        ([Orbit()], 0, (0, 0, 0), (5, 0, 0)),
        ([Orbit(centre_point=(0, 1, 0))], 2.5, (0, 0, 0), (0, 1, -5)),
        ([Orbit(tilt=math.asin(0.6))], 0, (0, 0, 0), (4, 3, 0)),
        ([PathFollow(CORNER)], 5, (0, 0, 0), (2, 0, 0)),
        ([PathFollow(CORNER, mode="once")], 50, (0, 0, 0), (4, 0, 4)),
        ([PathFollow(CORNER, mode="ping_pong", orient=True)], 5, (0, 0, -1), (4, 0, 1)),
        ([PathFollow(CORNER, orient=True)], 1, (0, 0, -1), (3, 0, 0)),
        ([PathFollow(((1, 2, 3), (1, 2, 3)))], 1, (0, 0, 0), (1, 2, 3)),
        ([PathFollow(()), Bounce(gravity=0), LookAt(99)], 1, (1, 0, 0), (11, 0, 0)),
        ([Bounce(5, 10, 0.25, 1)], 1, (0, 0, 0), (10, 6, 0)),
        ([Bounce(5, 10, 0.25, 1)], 2.5, (0, 0, 0), (10, 2.25, 0)),
        ([Bounce(5, 10, 0.25, 1)], 60, (0, 0, 0), (10, 1, 0)),
    ],
)
def test_worked_values(behaviours, time, local, expected):
    simulation = visit(Entity(position=(10, 0, 0), behaviours=tuple(behaviours)))
    simulation.show_at(time)
    assert point_of(simulation, 0, local) == near(*expected)


def test_followers_see_where_their_targets_are_now_whatever_their_order():
    simulation = visit(
        Entity(behaviours=(LookAt(1),)),
        Entity(behaviours=(Orbit(2, radius=1, speed=0),)),
        Entity(behaviours=(Orbit(3, radius=2, speed=0),)),
        Entity(behaviours=(Bob(amplitude=4),)),
    )
    simulation.show_at(0.5)
    assert point_of(simulation, 1) == near(3, 4, 0)
    assert point_of(simulation, 0, (0, 0, -5)) == near(3, 4, 0)


def test_a_smooth_path_meets_its_waypoints_without_a_corner_or_a_jump():
    simulation = visit(Entity(behaviours=(PathFollow(CORNER, smooth=True),)))
    points = np.array([simulation.show_at(i / 50) and point_of(simulation, 0) for i in range(500)])
    steps = np.diff(points, axis=0)
    assert np.linalg.norm(steps, axis=1) == pytest.approx(0.04, rel=0.02)
    assert ((steps[1:] * steps[:-1]).sum(axis=1) / 0.04**2).min() > 0.9
    assert all(np.linalg.norm(points - corner, axis=1).min() < 0.04 for corner in CORNER)


def test_edits_take_effect_and_leave_other_programs_whole():
    simulation = visit(Entity(behaviours=(Bob(amplitude=2),)), Entity())
    for amplitude in range(1500):
        simulation.publisher.put(Entity(key=1, behaviours=(Bob(amplitude=amplitude),)))
        sync(simulation.publisher, simulation.scene)
        simulation.show_at(0.5)
    assert (point_of(simulation, 0)[1], point_of(simulation, 1)[1]) == (2, 1499)
    simulation.publisher.put(Entity(key=1))
    sync(simulation.publisher, simulation.scene)
    simulation.show_at(0.5)
    assert point_of(simulation, 1) == (0, 0, 0)


def test_motion_carries_on_from_the_servers_last_transform():
    mover = Entity(motion=Motion(velocity=(1, 0, 0), acceleration=(0, -2, 0), age=1))
    simulation = visit(mover)
    for change, expected in [
        ({}, (2, -4, 0)),
        ({"colour": (1, 0, 0, 1)}, (3, -9, 0)),
        ({"position": (0, 0, 7)}, (2, -4, 7)),
    ]:
        simulation.publisher.put(structs.replace(mover, **change))
        sync(simulation.publisher, simulation.scene)
        simulation.show_at(simulation.time)
        run(simulation, 1)
        assert point_of(simulation, 0) == near(*expected)


@pytest.mark.parametrize(("kind", "front"), [("full", (0, 0.8, -0.6)), ("yaw", (0, 0, -1))])
def test_billboards_face_the_viewer_under_a_turned_parent(kind, front):
    simulation = visit(Entity(rotation=maths.about((1, 2, 3), 1)), Entity(parent=0, billboard=kind))
    simulation.show_at(0, eyes=(0, 4, -3))
    assert point_of(simulation, 1, (0, 0, 1)) == near(*front)


@given(st.tuples(*[st.floats(-1, 1)] * 4), st.tuples(*[st.floats(0.1, 9)] * 3))
def test_a_rotation_is_recovered_from_a_scaled_matrix(q, scale):
    q = maths.normalised(q)
    matrix = np.zeros((3, 4))
    matrix[:, :3] = np.array([maths.rotate(q, axis) for axis in np.diag(scale)]).T
    assert abs(np.dot(rotation_of(matrix), q)) == pytest.approx(1)
