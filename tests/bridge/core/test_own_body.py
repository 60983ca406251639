import math
import random
from dataclasses import replace

import numpy as np
import pytest
from msgspec import ValidationError, convert

from tests.bridge.core.test_solver import joints_of
from tests.bridge.core.visits import FLOOR, box, run, visit
from worldbridge.base import humanoid, maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.tracking import wrist_at
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.events import PeersChanged
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.graph import figure
from worldbridge.scene_sync.settings import LinkSettings

URL = "https://models.test/me.vrm"


def holding(position, **buttons):
    grip = Pose(position, maths.about((1, 0, 0), 1.0))
    return Hand(Pose(position), grip=grip, **buttons)


def sent_joints(simulation):
    sent, skeleton = simulation.figure.body.figure, simulation.figure.model.skeleton
    rotations = np.frombuffer(sent.rotations, np.float32).reshape(-1, 4).tolist()
    assert len(rotations) == len(skeleton.names)
    return joints_of(sent.root, sent.scale, sent.hips, rotations, skeleton)


def own_hand(scene, side):
    slots = [s for s in scene.slots.values() if scene.renderables.of(s).base is figure.hand(side)]
    return slots[0] if slots else None


def test_there_is_a_figure_only_while_it_is_shared_and_somebody_watches():
    simulation, seen = visit(FLOOR, at=(5, 1.7, 0)), []
    for shared, watched in (
        (True, False),
        (True, True),
        (True, False),
        (False, True),
        (True, True),
    ):
        simulation.figure.share(shared, "")
        run(simulation, watched=watched)
        seen.append(simulation.figure.body.figure is not None)
    assert seen == [False, True, False, False, True]
    assert sent_joints(simulation)["LeftEye"] == pytest.approx((4.967, 1.7, 0), abs=0.01)


def test_a_crouch_bends_the_figure_and_does_not_shrink_it():
    simulation = visit(FLOOR)
    simulation.figure.share(True, "")
    for height in (1.8, 1.1):
        run(simulation, 0.3, watched=True, in_headset=True, head=Pose((0, height, 0)))
    assert simulation.figure.body.figure.tracking.height == pytest.approx(1.8, abs=0.01)
    assert sent_joints(simulation)["Hips"][1] < 0.6


def test_others_see_a_beam_only_while_the_trigger_is_pulled():
    simulation, beams = visit(FLOOR, box((0, 1.2, -4))), []
    simulation.figure.share(True, "")
    for trigger in (0.0, 1.0):
        hand = holding((0, 1.2, -0.5), trigger=trigger)
        run(simulation, watched=True, right=hand, hands=(None, hand))
        beams.append(simulation.figure.body.figure.tracking.right.beam)
    assert beams == pytest.approx([0, 3])


@pytest.mark.parametrize("rig", [None, Rig((3, -20, 1), maths.about((0, 1, 0), 1.0), 25.0)])
def test_own_hands_are_exactly_at_the_controllers_even_out_of_reach(rig, monkeypatch):
    simulation, posed = visit(FLOOR), []
    scene, set_joints = simulation.scene, simulation.scene.set_joints
    monkeypatch.setattr(scene, "set_joints", lambda *a: posed.append(set_joints(*a)) or posed[-1])
    simulation.rig_override = rig
    for x in (0.2, 0.5, 1.4):
        hands = holding((-x, 1.2, -0.3)), holding((x, 2.0, -0.2))
        state = run(simulation, watched=True, hands=hands, move=(0, 0, 1))  # as under the menu
        for side, hand, joints in zip(("left", "right"), hands, posed[-1], strict=True):
            wrist = joints[humanoid.INDEX[f"{side.title()}Hand"]]
            drawn = scene.world[own_hand(scene, side)][:3] @ (*wrist, 1)
            wanted = maths.in_world(state.rig, wrist_at(side, hand.grip)).position
            assert drawn == pytest.approx(wanted, abs=1e-4)
    run(simulation, watched=True, hands=(None, hands[1]))
    assert own_hand(scene, "left") is None and own_hand(scene, "right") is not None


def small_model_in_an_a_pose(sunk):
    """Our figure at half size, with its arms down, no joint's frame turned, and a tail."""
    skeleton, positions = figure.figure().skeleton, humanoid.REST_POSITIONS.copy()
    for name, angle in (("LeftArm", -0.8), ("RightArm", 0.8)):
        arm = positions[humanoid.INDEX[name] :][:23]
        turn = maths.about((0, 0, 1), angle)
        arm[:] = [arm[0] + maths.rotate(turn, joint - arm[0]) for joint in arm]
    skeleton = replace(
        skeleton,
        names=(*(f"bone{n}" for n in range(len(positions))), "tail", "tip"),
        standard=(*skeleton.standard, "", ""),
        parents=np.append(skeleton.parents, (0, len(positions))),
        positions=np.vstack([positions, (0, 1, -0.2), (0, 1, -0.5)]) / 2 - np.array((0, sunk, 0)),
        rotations=np.tile((0.0, 0.0, 0.0, 1.0), (len(positions) + 2, 1)),
    )
    return replace(figure.figure(), skeleton=skeleton)


@pytest.mark.parametrize(("sunk", "error"), [(0.0, 0.005), (0.505, 0.03)])
def test_a_chosen_model_is_sent_with_its_own_joints_in_the_same_pose(sunk, error):
    simulation, ref = visit(FLOOR), AssetRef(URL, "avatar")
    simulation.figure.share(True, URL)
    input = {"watched": True, "hands": (holding((-0.3, 1.9, -0.3), squeeze=1.0), None)}
    run(simulation, **input)
    assert simulation.figure.model.url == "" and ref in simulation.scene.assets.owners
    standard = sent_joints(simulation)
    simulation.scene.assets.provide(ref, small_model_in_an_a_pose(sunk))
    run(simulation, **input)
    own = sent_joints(simulation)
    assert simulation.figure.model.url == URL and list(own)[-2:] == ["tail", "tip"]
    for name in humanoid.NAMES:
        assert own[name] == pytest.approx(standard[name], abs=error), name


def test_a_chosen_model_that_is_no_person_gives_a_warning_and_the_default_figure():
    simulation = visit(FLOOR)
    simulation.figure.share(True, URL)
    simulation.scene.assets.provide(
        AssetRef(URL, "avatar"), replace(figure.figure(), skeleton=None)
    )
    run(simulation, 2 * TICK, watched=True)
    (warning,) = simulation.scene.warnings
    assert "no skeleton" in warning and simulation.figure.model.url == ""


def test_a_local_file_is_refused_as_the_avatar_with_the_reason():
    with pytest.raises(ValidationError, match="cannot read a file on this computer"):
        convert({"avatar": "/home/me/me.vrm"}, LinkSettings)


def test_guests_who_arrive_at_once_spread_out_and_stay_on_the_floor_and_this_side_of_a_wall():
    random.seed(1)
    world = box((0, -0.5, 2.5), (20, 1, 6)), box((0.7, 1, 0), (0.1, 4, 20))
    guests = [visit(*world) for _ in range(4)]
    for _ in range(8):
        peers = [Peer(n, "Guest", guest.eyes.position) for n, guest in enumerate(guests)]
        for n, guest in enumerate(guests):
            guest.send(PeersChanged(tuple(peer for peer in peers if peer.id != n)))
            run(guest, 0.3, dt=0.1, watched=True)
    places = [guest.eyes.position for guest in guests]
    assert min(math.dist(a, b) for n, a in enumerate(places) for b in places[:n]) >= 0.6
    assert all(x < 0.7 and y == pytest.approx(1.7, abs=0.01) and z > -0.5 for x, y, z in places)


@pytest.mark.parametrize(("waited", "watched"), [(6.0, True), (0.25, False)])
def test_nobody_is_moved_who_was_there_first_or_is_not_watching(waited, watched):
    simulation = visit(FLOOR)
    run(simulation, waited, dt=0.25, watched=watched)
    simulation.send(PeersChanged((Peer(1, "Guest", (0, 1.7, 0)),)))
    run(simulation, 1.0, dt=0.25, watched=watched)
    assert simulation.eyes.position == pytest.approx((0, 1.7, 0), abs=0.01)
