import math

import pytest

from tests.bridge.core.visits import FLOOR, box, heading, run, visit, words_shown
from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.core.events import PeersChanged
from worldbridge.scene_sync.components.entity import Peer

LOWERED = Pose((0.2, 1.2, 0), maths.from_yaw_pitch(0, -0.3))


def hand(x=0.0, y=0.0, **fields):
    return Hand(LOWERED, stick=(x, y), **fields)


def wear(simulation, seconds=1 / 60, **input):
    return run(simulation, seconds, in_headset=True, **input)


def test_the_stick_has_a_dead_zone_and_brings_in_the_vignette():
    simulation = visit(FLOOR)
    assert wear(simulation, 1, left=hand(0.1, 0.15)).vignette == 0
    assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=1e-4)
    assert wear(simulation, 1, left=hand(0, 0.6)).vignette > 0.3
    assert simulation.eyes.position[2] == pytest.approx(-1.5, abs=0.01)
    assert wear(simulation, 1).vignette == 0
    assert run(simulation, 1, move=(0, 0, 1)).vignette == 0


def test_a_flick_snaps_once_about_the_head():
    simulation, head = visit(FLOOR), Pose((1.5, 1.7, 0.5))
    wear(simulation, head=head)
    head = Pose((1.6, 1.7, 0.5))
    wear(simulation, head=head)
    before = simulation.eyes.position
    for x in (1, 0.6, 0.9, 0, 1):
        wear(simulation, 0.1, head=head, right=hand(x))
    assert heading(simulation) == pytest.approx(-60)
    assert simulation.eyes.position == pytest.approx(before, abs=1e-4)


def test_smooth_turning_follows_the_stick():
    simulation = visit(FLOOR, turning="smooth")
    wear(simulation, 0.5, right=hand(-1))
    assert heading(simulation) == pytest.approx(60)


@pytest.mark.parametrize(
    ("held", "let_go"),
    [
        ({"right": hand(0, 1)}, {"right": hand()}),
        ({"left": hand(trigger=1, has_stick=False)}, {"left": hand(has_stick=False)}),
        ({"teleport": True, "pointer": LOWERED}, {}),
    ],
)
def test_a_teleport_goes_on_release(held, let_go):
    simulation = visit(FLOOR)
    wear(simulation, 0.2, **held)
    assert simulation.eyes.position[2] == pytest.approx(0, abs=1e-4)
    assert wear(simulation, **let_go).fade > 0.5
    assert simulation.eyes.position == pytest.approx((0.2, 1.7, -2.72), abs=0.1)


@pytest.mark.parametrize(
    "obstacle", [box((0, 2, -2), (9, 4, 0.2)), box((0, 1, -3.5), (9, 0.1, 2.5))]
)
def test_no_teleport_onto_a_wall_or_under_a_table(obstacle):
    simulation = visit(FLOOR, obstacle)
    wear(simulation, 0.1, right=hand(0, 1))
    wear(simulation, right=hand())
    assert simulation.eyes.position[2] == pytest.approx(0, abs=1e-4)


def test_walking_about_the_room_moves_the_visitor_but_not_through_walls():
    simulation = visit(FLOOR, box((0, 2, -1.5), (9, 4, 0.2)))
    for step in range(100):
        wear(simulation, head=Pose((0, 1.6, -0.02 * step)))
        if step == 50:
            assert simulation.eyes.position[2] == pytest.approx(-1, abs=1e-3)
    assert -1.4 < simulation.eyes.position[2] < -1.2


def test_a_seated_user_stands_tall_and_recentring_restores_height_and_heading():
    simulation = visit(FLOOR, seated=True)
    wear(simulation, 0.1, head=Pose((0, 1.1, 0)))
    assert simulation.eyes.position[1] == pytest.approx(1.7, abs=1e-3)
    slumped = Pose((0, 0.9, 0), maths.from_yaw_pitch(math.radians(40)))
    wear(simulation, head=slumped)
    assert (simulation.eyes.position[1], heading(simulation)) == pytest.approx((1.5, 40), abs=1e-3)
    wear(simulation, head=slumped, recentre=True)
    assert (simulation.eyes.position[1], heading(simulation)) == pytest.approx((1.7, 0), abs=1e-3)


def test_people_wear_name_tags_and_leave_nothing_behind():
    simulation = visit(FLOOR)
    simulation.send(PeersChanged([Peer(1, "guest", (0, 1.6, -3))]))
    run(simulation)
    simulation.send(PeersChanged([Peer(1, "guest", (1, 1.6, -3))]))
    run(simulation, 1)
    assert words_shown(simulation.scene) == ["guest"]
    (tag,) = simulation.scene.values["text"].nonzero()[0]
    assert simulation.scene.position(tag) == pytest.approx((1, 1.93, -3), abs=0.02)
    simulation.send(PeersChanged([]))
    run(simulation)
    assert simulation.scene.alive.sum() == 1


@pytest.mark.parametrize("untracked_frames", [0, 3])
@pytest.mark.parametrize(("ground", "height"), [((), 1.7), ((FLOOR,), 1.1)])
def test_a_headset_that_attaches_late_keeps_the_view(ground, height, untracked_frames):
    simulation = visit(*ground, box((0, 1, -5)))
    run(simulation, turn=1)
    run(simulation, 0.2)
    x, _, z = simulation.eyes.position
    for _ in range(untracked_frames):
        wear(simulation)
    wear(simulation, 0.2, head=Pose((1.5, 1.1, 1), maths.from_yaw_pitch(math.radians(100), 0)))
    assert simulation.eyes.position == pytest.approx((x, height, z), abs=1e-3)
    assert heading(simulation) == pytest.approx(-30)
    wear(simulation, head=Pose((1.5, 1.1, 1), maths.from_yaw_pitch(math.radians(120), 0)))
    assert heading(simulation) == pytest.approx(-10)
