import math

import pytest
from msgspec import structs

from tests.bridge.core.grab.handling import ON_TABLE, TABLE, cube, events, hand, move, pick_up
from tests.bridge.core.visits import FLOOR, box, run, visit
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body, Breakable, Grabbable

CUBE = 2
RAISED = (0, 1.5, -1)
WALL = box((0, 2, -3), (6, 4, 0.2), name="wall")


def test_a_held_thing_is_with_the_hand_in_every_frame_of_a_walk_a_turn_and_a_teleport():
    simulation = visit(FLOOR, TABLE, cube())
    assert pick_up(simulation).haptics
    for frame in range(40):
        held = hand((0.01 * frame, 1.3, -0.5), rotation=maths.about((1, 1, 0), frame / 20))
        if frame == 30:
            simulation.visitor.teleport_to((9, 0, 9))
        input = Input(right=held, move=(1, 0, 0), turn=frame == 20)
        wanted = maths.in_world(simulation.advance(1 / 90, input).rig, held.aim)
        assert simulation.scene.position(CUBE) == pytest.approx(wanted.position, abs=0.005)
        assert simulation.scene.pose[CUBE, 3:7] == pytest.approx(wanted.rotation, abs=0.005)
    assert events(simulation) == [("grab", "cube")]


@pytest.mark.parametrize(
    ("fields", "height"),
    [
        ({}, 0.1),
        ({"body": None, "grabbable": Grabbable()}, 1.5),
        ({"body": None}, 1.1),
        ({"grabbable": Grabbable(allowed=False)}, 1.1),
    ],
)
def test_what_is_dynamic_falls_what_is_marked_stays_and_the_rest_cannot_be_taken(fields, height):
    simulation = visit(FLOOR, TABLE, cube(**fields))
    pick_up(simulation)
    move(simulation, (0, 1.5, -1), (1, 1.5, -1), 0.7)
    run(simulation, 0.1, right=hand((1, 1.5, -1)))
    run(simulation, 1, right=hand((1, 1.5, -1), 0))
    assert simulation.scene.position(CUBE) == pytest.approx(
        (float(height != 1.1), height, -1), abs=0.02
    )


def test_a_far_thing_is_hinted_at_and_reeled_in_by_a_stick_that_then_does_not_walk():
    simulation = visit(FLOOR, TABLE, cube((0, 1.5, -6), body=None, grabbable=Grabbable()))
    scene, place = simulation.scene, (0, 1.5, -0.2)
    assert run(simulation, left=hand(place, 0)).haptics
    assert any(g and g.kind == "torus" for g in scene.values["geometry"][scene.shown])
    run(simulation, left=hand(place))
    run(simulation, 0.2, left=hand(place, stick=(0, 1)))
    assert scene.position(CUBE)[2] < -8
    run(simulation, 0.3, left=hand(place, stick=(1, 0)))
    assert maths.yaw_pitch(scene.local[CUBE, 3:7])[0] == pytest.approx(0.9, abs=0.05)
    run(simulation, 1.6, left=hand(place, stick=(0, -1)))
    assert math.dist(scene.position(CUBE), place) < 0.25
    assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=0.01)
    run(simulation, 0.1, left=hand(place))
    run(simulation, 0.2, left=hand(place, stick=(0, -1)))
    assert simulation.eyes.position[2] > 0.3


def test_letting_go_while_reeling_out_starts_no_teleport():
    simulation = visit(FLOOR, cube((0, 0.1, -3)))
    aim = maths.looking((0, -1, -2))
    for squeeze, stick in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0)):
        run(simulation, 0.05, right=hand((0, 1.6, 0), squeeze, aim, stick=(0, stick)))
    assert events(simulation) == [("grab", "cube"), ("release", "cube")]
    assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=0.01)


def test_a_bare_hand_grabs_by_a_pinch_that_does_not_teleport_or_by_a_fist():
    def bare(position, pinch=0.0, gap=0.1):
        fingers = (maths.add(position, (0, 0, -gap)),) * 20
        aim = maths.from_yaw_pitch(0, -0.5)
        fields = {"trigger": pinch, "grip": Pose(position), "fingers": fingers}
        return hand(position, 0, aim, has_stick=False, **fields)

    for closed in ({"pinch": 1.0}, {"gap": 0.03}):
        simulation = visit(FLOOR, TABLE, cube())
        run(simulation, 0.1, right=bare(ON_TABLE))
        run(simulation, 0.1, right=bare(ON_TABLE, **closed))
        run(simulation, 0.1, right=bare(RAISED, **closed))
        assert simulation.scene.position(CUBE) == pytest.approx(RAISED, abs=0.01)
        run(simulation, 0.1, right=bare(RAISED))
        assert events(simulation) == [("grab", "cube"), ("release", "cube")]
        assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=0.01)


def test_a_thing_passes_between_hands():
    simulation = visit(FLOOR, TABLE, cube())
    pick_up(simulation)
    run(simulation, right=hand(RAISED), left=hand(RAISED, 0))
    run(simulation, right=hand(RAISED), left=hand(RAISED))
    run(simulation, 0.2, right=hand(RAISED, 0), left=hand((-1, 1.5, -1)))
    assert simulation.scene.position(CUBE) == pytest.approx((-1, 1.5, -1), abs=0.01)
    assert events(simulation) == [("grab", "cube")]


def test_a_throw_has_the_hands_velocity_and_spin_whichever_way_the_visitor_faces():
    simulation = visit(FLOOR, TABLE, cube())
    pick_up(simulation)
    simulation.place(Pose((0, 1.7, 5), maths.about((0, 1, 0), math.pi / 2)))
    for step in range(12):
        turned = maths.about((0, 1, 0), 5 * step * TICK)
        run(simulation, right=hand((0, 1.5, -4 * step * TICK), float(step < 11), turned))
    run(simulation)
    velocity, spin = simulation.physics.carrying.motion_of(CUBE)
    assert velocity == pytest.approx((-4, 0, 0), abs=0.2)
    assert spin == pytest.approx((0, 5, 0), abs=0.1)


@pytest.mark.parametrize(("speed", "broken"), [(8, ["cube", "pane"]), (2.5, [])])
def test_only_a_hard_throw_breaks_the_thing_and_what_it_hits(speed, broken):
    pane = box((0, 1, -2.2), (1, 2, 0.04), name="pane", breakable=Breakable("glass", 4))
    simulation = visit(FLOOR, TABLE, cube(breakable=Breakable("clay", 4)), pane)
    pick_up(simulation)
    move(simulation, (0, 1.6, -0.6), (0, 1.6, -1.4), 0.8 / speed, let_go=True)
    run(simulation, 1.5)
    assert sorted(name for tag, name in events(simulation) if tag == "fracture") == broken


def test_a_held_thing_pushes_bodies_but_never_its_holder():
    simulation = visit(FLOOR, TABLE, cube((-0.2, 1.1, -1)), cube((0.1, 1.1, -1), "other"))
    pick_up(simulation, (-0.2, 1.1, -1))
    move(simulation, (-0.2, 1.1, -1), (0.4, 1.1, -1), 0.5)
    move(simulation, (0, 0.8, -0.6), (0, 0.8, 0), 0.4)
    move(simulation, (0, 0, 0), (0, 0.5, 0), 0.4)
    assert simulation.scene.position(3)[1] < 0.2
    assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=0.01)


@pytest.mark.parametrize("fields", [{}, {"body": None, "grabbable": Grabbable()}])
@pytest.mark.parametrize(
    ("end", "left"),
    [((1, -0.6, -1), (1, 0.1, -1)), ((1, 1, -3), (1, 1, -2.8)), ((1, 1, -3.6), (1, 1, -2.8))],
)
def test_nothing_is_left_inside_or_beyond_a_wall_or_a_floor(fields, end, left):
    simulation = visit(FLOOR, TABLE, cube(**fields), WALL)
    pick_up(simulation)
    move(simulation, RAISED, (1, 1.5, -1), 0.1)
    move(simulation, (1, 1.5, -1), end, 0.2)
    run(simulation, right=hand(end, 0))
    assert simulation.scene.position(CUBE) == pytest.approx(left, abs=0.02)


def test_a_body_made_of_children_is_carried_by_any_of_them_and_lands_on_them():
    group = Entity(name="dumbbell", position=(0, 1.2, -1), body=Body("dynamic", restitution=0))
    ends = [cube((x, 0, 0), body=None, parent=2) for x in (-0.2, 0.2)]
    simulation = visit(FLOOR, TABLE, group, *ends)
    run(simulation, 0.5)
    assert simulation.scene.position(2) == pytest.approx(ON_TABLE, abs=0.01)
    pick_up(simulation, (0.2, 1.1, -1))
    run(simulation, 0.2, right=hand((2.2, 1, -1)))
    run(simulation, 1, right=hand((2.2, 1, -1), 0))
    assert simulation.scene.position(2) == pytest.approx((2, 0.1, -1), abs=0.02)
    assert events(simulation) == [("grab", "dumbbell"), ("release", "dumbbell")]


def test_a_child_of_a_turned_and_scaled_parent_follows_the_hand():
    parent = Entity(
        position=(0, 1.1, 0), rotation=maths.about((0, 1, 0), math.pi / 2), scale=(2,) * 3
    )
    child = cube((0.5, 0, 0), body=None, grabbable=Grabbable(), parent=1)
    simulation = visit(FLOOR, parent, child)
    pick_up(simulation)
    run(simulation, right=hand((1, 2, 3)))
    assert simulation.scene.position(CUBE) == pytest.approx((1, 2, 3))


def test_debris_can_be_picked_up_and_dropped():
    simulation = visit(FLOOR, cube((0, 0.1, -2), breakable=Breakable("clay", 3)))
    scene = simulation.scene
    simulation.strike(impact_at(scene, 1, (0, 2, -2)))
    run(simulation, 2)
    piece = min(simulation.physics.debris)
    pick_up(simulation, scene.position(piece))
    run(simulation, 0.2, right=hand(RAISED))
    assert scene.position(piece) == pytest.approx(RAISED, abs=0.05)
    run(simulation, 1, right=hand(RAISED, 0))
    assert scene.position(piece) == pytest.approx((0, 0.1, -1), abs=0.3)


@pytest.mark.parametrize("fate", ["removed", "broken", "untracked"])
def test_a_hand_lets_go_of_what_is_gone_and_a_lost_hand_drops_what_it_held(fate):
    simulation = visit(FLOOR, TABLE, cube(breakable=Breakable("clay", 3)))
    pick_up(simulation)
    if fate == "removed":
        simulation.publisher.remove(CUBE)
        sync(simulation.publisher, simulation.scene)
    elif fate == "broken":
        simulation.strike(impact_at(simulation.scene, CUBE, (0, 2, 0)))
    run(simulation, 1.6, right=None if fate == "untracked" else hand(ON_TABLE))
    assert events(simulation)[-1] == ("release", "cube")
    assert not simulation.scene.claimed.any()
    assert not simulation.physics.carrying.in_hand


def test_a_hold_outlasts_a_reload_and_a_short_loss_of_tracking_which_is_no_throw():
    simulation = visit(FLOOR, TABLE, cube())
    pick_up(simulation)
    simulation.publisher.put(structs.replace(cube(), key=CUBE, size=(0.3, 0.3, 0.3)))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 0.3, right=hand(RAISED))
    run(simulation, 0.5)
    assert simulation.scene.position(CUBE) == pytest.approx(RAISED, abs=0.01)
    run(simulation, 1, right=hand((1, 1, -1), 0))
    assert simulation.scene.position(CUBE) == pytest.approx((1, 0.15, -1), abs=0.02)


def test_a_squeeze_moves_a_tabletop_and_not_the_things_on_it():
    simulation = visit(FLOOR, TABLE, cube())
    simulation.rig_override = Rig()
    pick_up(simulation)
    assert not events(simulation)


def test_a_thing_that_its_source_makes_dynamic_in_the_hand_can_be_thrown():
    simulation = visit(FLOOR, TABLE, cube(body=None, grabbable=Grabbable()))
    pick_up(simulation)
    simulation.publisher.put(cube(key=CUBE, grabbable=Grabbable()))
    sync(simulation.publisher, simulation.scene)
    run(simulation, 0.1, right=hand(RAISED))
    move(simulation, RAISED, (0.6, 1.5, -1), 0.2, let_go=True)
    run(simulation, 0.1)
    assert simulation.physics.velocity_of(CUBE) == pytest.approx((3, -1, 0), abs=0.2)


def test_a_fast_small_thing_does_not_pass_through_a_thin_wall():
    sheet = box((0, 2, -4), (6, 4, 0.01))
    simulation = visit(FLOOR, TABLE, structs.replace(cube(), size=(0.04,) * 3), sheet)
    pick_up(simulation)
    move(simulation, (0, 1.5, 1), RAISED, 0.1, let_go=True)
    run(simulation, 0.5)
    assert -4 < simulation.scene.position(CUBE)[2] < -3


def test_a_hand_that_arrives_closed_takes_nothing_until_it_has_opened():
    simulation = visit(FLOOR, TABLE, cube())
    run(simulation, 0.2, right=hand(ON_TABLE))
    assert events(simulation) == []
    pick_up(simulation)
    assert events(simulation) == [("grab", "cube")]
