"""People stand as they say that they do, whichever model shows them."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.avatars.kit import (
    Meeting,
    captured,
    described,
    sample_avatar,
    standard,
    standing,
)
from tests.cache import rigs
from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TrackedHand, Tracking
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.source.peer_poses import PeerPose

URL = "https://models.example/person.glb"
LEFT_ARM_UP = dict.fromkeys(
    ("LeftArm", "LeftForeArm", "LeftHand"), maths.about((0, 1, 0), np.pi / 2)
)


def near(*values, within=0.01):
    return approx(np.array(values), abs=within)


@pytest.mark.parametrize(("size", "unit"), [(1, 1), (1, 0.01), (0.6, 0.01), (1.3, 0.001)])
def test_our_figure_takes_their_size_and_their_pose(size, unit):
    meeting = Meeting(Peer(1, "Ann", skeleton=standard(size, unit)))
    meeting.move(1, standing(height=1.01 * size * 2, turns=LEFT_ARM_UP, scale=2))
    meeting.run()
    size *= 2
    assert meeting.vertices()[:, 1].min() == approx(0, abs=0.01 * size)
    # They face -Z, so their left is at -X.
    assert meeting.joint("LeftHand") == near(-0.18 * size, 1.98 * size, -3 + 0.03 * size)
    assert meeting.joint("RightHand") == near(0.72 * size, 1.44 * size, -3 + 0.03 * size)
    assert meeting.person().position == near(0, 0, -3)
    assert meeting.person().head.position == near(0, 1.645 * size, -3 - 0.07 * size)


def test_a_skeleton_with_other_names_axes_and_rest_pose_is_followed():
    names = [f"mixamorig:{name}" for name in humanoid.NAMES]
    positions, shoulder = humanoid.REST_POSITIONS.copy(), humanoid.INDEX["LeftArm"]
    for joint, name in enumerate(humanoid.NAMES):
        if name.startswith(("LeftForeArm", "LeftHand")):  # this arm rests 45° down
            reach = positions[joint] - positions[shoulder]
            lowered = maths.rotate(maths.about((0, 0, 1), -np.pi / 4), reach)
            positions[joint] = positions[shoulder] + lowered
    axes = [maths.normalised(q) for q in np.random.default_rng(1).normal(size=(len(names), 4))]
    meeting = Meeting(Peer(1, "Ann", skeleton=described(names, humanoid.PARENTS, positions, axes)))
    meeting.move(1, standing())
    meeting.run()
    x, y, z = positions[humanoid.INDEX["LeftHandMiddle3"]]
    assert meeting.joint("LeftHandMiddle3") == near(-x, y, -3 - z)


def test_the_hips_move_as_far_as_is_sent_in_the_skeletons_unit():
    meeting, pose = Meeting(Peer(1, "Ann", skeleton=standard(unit=0.01))), standing(yaw=np.pi / 2)
    pose.translations = np.full((humanoid.JOINT_COUNT, 3), np.nan)
    pose.translations[0] = 0, 71, 20  # down, and forward
    meeting.move(1, pose)
    meeting.run()
    assert meeting.joint("Hips") == near(-0.2, 0.71, -3)
    assert maths.yaw_pitch(meeting.person().head.rotation) == near(np.pi / 2, 0)


@pytest.mark.parametrize("describes_skeleton", [False, True])
def test_their_own_model_replaces_our_figure_once_it_has_loaded(tmp_path, describes_skeleton):
    model = rigs.avatar_of(rigs.person(("Hips", "wing", "RightArm")), tmp_path)
    own, order = model.skeleton, np.arange(5)
    skeleton = None
    if describes_skeleton:  # in another order
        order = np.array([1, 0, 3, 2, 4])
        names = [own.names[joint] for joint in order]
        skeleton = described(names, (-1, -1, 1, 1, 2), own.positions[order], own.rotations[order])
    meeting, rotations = (
        Meeting(Peer(1, "Ann", model=URL, skeleton=skeleton)),
        np.full((5, 4), np.nan),
    )
    rotations[order.tolist().index(own.find("wing"))] = rigs.QUARTER_TURN
    meeting.move(1, PeerPose(root=Pose((0, 1, -3)), rotations=rotations))
    meeting.run()
    assert meeting.model() is figure() and meeting.person().shown
    assert AssetRef(URL, "avatar") in meeting.scene.assets.owners

    meeting.provide(URL, model)
    meeting.run(1 / 60)
    assert meeting.vertices()[:3] == near((-1, 1, -3), (-1, 2, -3), (0, 1, -3))
    assert meeting.scene.colour[meeting.slots()[0]].tolist() == [1, 1, 1, 1]

    meeting.provide(URL, None)  # as when memory is short
    meeting.run(1 / 60)
    assert meeting.model() is figure() and meeting.person().shown
    assert AssetRef(URL, "avatar") in meeting.scene.assets.owners


def test_our_figure_stays_for_a_model_that_fails_or_has_no_skeleton():
    meeting = Meeting(
        Peer(1, "Ann", (0, 1.6, -3), model=URL), Peer(2, "Bo", (2, 1.6, -3), model="b")
    )
    meeting.run()
    meeting.scene.assets.fail(AssetRef(URL, "avatar"))
    meeting.provide("b", rigs.person().load())
    meeting.run()
    assert meeting.model(1) is meeting.model(2) is figure()
    assert meeting.scene.warnings == ["Bo's avatar is not shown: it has no skeleton"]


@pytest.mark.parametrize("sends_joints", [False, True])
@pytest.mark.parametrize(("size", "height"), [(0.5, 0.5), (100, 2 / 3)])
def test_a_model_without_hips_stands_on_the_ground_and_is_no_giant(
    tmp_path, sends_joints, size, height
):
    # It is three times as wide as it is high, and its origin is just above its lowest point.
    model = rigs.avatar_of(rigs.person("abc"), tmp_path, f"scale = {size}\nty = {-size - 0.01}")
    meeting = Meeting(Peer(1, "Ann", model="own", skeleton=standard()))
    meeting.move(1, standing() if sends_joints else PeerPose(eyes=Pose((0, 1.645, -3))))
    meeting.run()
    meeting.provide("own", model)
    meeting.run()
    heights = meeting.vertices()[:, 1]
    assert np.array([heights.min(), heights.max()]) == near(0, height, within=0.03)
    assert 1.8 < meeting.scene.position(meeting.slots()[1])[1] < 2.2


def test_someone_with_only_a_camera_stands_on_the_floor_under_it():
    meeting = Meeting(Peer(1, "Ann", (1, 1.5, -3), maths.from_yaw_pitch(1.0, 0.2)))
    meeting.run(1)
    assert meeting.vertices()[:, 1].min() == approx(0, abs=0.02)
    assert meeting.person().head.position == near(1, 1.5, -3, within=0.02)
    assert maths.yaw_pitch(meeting.person().head.rotation) == near(1.0, 0.2)


def test_a_tracked_hand_is_where_it_is_sent_and_shows_its_beam():
    meeting, wrist = Meeting(Peer(1, "Ann")), Pose((0.3, 1.8, -3.2))
    hand = TrackedHand(wrist, pointer=wrist, beam=2.0)
    meeting.move(1, PeerPose(tracking=Tracking(Pose((0, 1.7, -3)), 0.0, 1.7, right=hand)))
    meeting.run(1)
    assert meeting.joint("RightHand") == near(*wrist.position, within=0.02)
    places = meeting.scene.world[meeting.scene.shown, :, 3]
    assert np.isclose(places, (0.3, 1.8, -5.2)).all(axis=1).any()


@pytest.mark.parametrize("name", ["", "vircadia-default.glb", "cryptovoxels.vrm"])
def test_real_models_stand_like_people_in_the_captured_poses(shared, name):
    (first, second, *_, third, _), skeletons = captured(shared)
    # Each root is put as high as its skeleton's hips rest: the default avatar's, and their own.
    cases = [(first, 1.01), (second, 1.01), (third, 0.973)]
    peers = [
        Peer(n, "", model=name, skeleton=skeletons.get(len(p.rotations)))
        for n, (p, _) in enumerate(cases)
    ]
    meeting = Meeting(*peers)
    for n, (pose, height) in enumerate(cases):
        root, stated = Pose((0, height, -3)), pose.hips_height / pose.scale
        meeting.move(n, replace(pose, root=root, scale=1.0, hips_height=stated))
    meeting.run()
    if name:
        meeting.provide(name, sample_avatar(shared, name))
        meeting.run()
    for n in range(len(cases)):
        hips, head = meeting.joint("Hips", n), meeting.person(n).head
        assert meeting.vertices(n)[:, 1].min() == approx(0, abs=0.035)
        assert 1.4 < head.position[1] < 1.8 and math.dist(head.position[::2], hips[::2]) < 0.25
        assert maths.rotate(head.rotation, maths.FORWARD)[2] < -0.8
        for side, outwards in (("Left", -1), ("Right", 1)):  # their arms hang at their sides
            hand = meeting.joint(f"{side}Hand", n)
            assert 0.1 < (hand[0] - hips[0]) * outwards < 0.45 and 0.65 < hand[1] < 1.1
