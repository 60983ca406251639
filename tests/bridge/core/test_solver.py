import math

import numpy as np
import pytest

from worldbridge.base import humanoid, maths
from worldbridge.base.humanoid import INDEX
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.tracking import TRACKING, TrackedHand, Tracking, grip_at, wrist_at
from worldbridge.core.body.hands import finger_angles, wrist_of
from worldbridge.core.body.solver import BODY, solve

DT = 1 / 90
STANDING = Pose((0, 1.7, 0))


def joints_of(root, scale, hips, rotations, rest=humanoid.STANDARD):
    """Where each joint is in the world, by name, as a receiver works it out."""
    rig, places = Rig(root.position, maths.multiply(root.rotation, humanoid.HALF_TURN), scale), []
    for name, parent, position in zip(rest.names, rest.parents, rest.positions, strict=True):
        if parent >= 0:
            turn = maths.multiply(rotations[parent], maths.inverse(rest.rotations[parent]))
            bone = maths.subtract(position, rest.positions[parent])
            position = maths.add(places[parent], maths.rotate(turn, bone))
        places.append(maths.add(position, hips, name == "Hips"))
    in_world = (np.array(maths.in_world(rig, Pose(place)).position) for place in places)
    return dict(zip(rest.names, in_world, strict=True))


class Person:
    def __init__(self):
        self.tracking, self.bodies = np.zeros(1, TRACKING), np.zeros(1, BODY)

    def follow(self, tracking):
        self.tracking[0] = tracking.row()
        solve(self.tracking, self.bodies, DT)
        body = self.bodies[0]
        root = Pose(tuple(body["root"][:3]), tuple(body["root"][3:]))
        return joints_of(root, body["scale"], body["hips"], body["rotations"].tolist())

    @property
    def heading(self):
        return math.degrees(maths.yaw_pitch(self.bodies["root"][0, 3:])[0])


def held(side, hand):
    wrist = wrist_of(side, hand)
    return TrackedHand(wrist, finger_angles(side, hand, wrist))


def test_the_skeleton_has_the_order_of_overtes_default_avatar():
    wire = {"Hips": 2, "RightUpLeg": 8, "Spine": 13, "RightHandPinky1": 20, "LeftShoulder": 40}
    assert {name: INDEX[name] + 2 for name in wire} == wire and humanoid.JOINT_COUNT + 2 == 69
    for name in ("LeftArm", "RightForeArm", "LeftLeg", "RightFoot", "RightHandThumb2"):
        bone = maths.unit(np.diff(humanoid.REST_POSITIONS[INDEX[name] :][:2], axis=0)[0])
        along = maths.rotate(humanoid.REST_ROTATIONS[INDEX[name]], (0, 1, 0))
        assert along == pytest.approx(bone, abs=0.01)


@pytest.mark.parametrize(("height", "pitch"), [(1.7, 0.0), (1.3, -0.6), (0.95, 0.3)])
def test_the_eyes_are_at_the_headset_and_the_feet_on_the_floor(height, pitch):
    eyes = Pose((90_000, 5 + height, -3), maths.from_yaw_pitch(2.0, pitch))
    joints = Person().follow(Tracking(eyes, floor=5.0))
    assert (joints["LeftEye"] + joints["RightEye"]) / 2 == pytest.approx(eyes.position, abs=0.01)
    ahead = maths.rotate(maths.from_yaw_pitch(2.0), maths.FORWARD)
    for side in ("Left", "Right"):
        assert joints[f"{side}ToeBase"][1] == pytest.approx(5.02, abs=0.01)
        between = (joints[f"{side}UpLeg"] + joints[f"{side}Foot"]) / 2
        assert np.dot(joints[f"{side}Leg"] - between, ahead) > (0.1 if height < 1.5 else -0.001)


@pytest.mark.parametrize(("side", "outward"), [("left", -1), ("right", 1)])
def test_a_hand_in_reach_is_reached_with_the_elbow_hanging_below(side, outward):
    random, name = np.random.default_rng(1), side.title()
    for x, y, z, yaw, pitch in random.uniform(
        (0, 1.15, -0.4, -1, -1), (0.4, 1.6, -0.25, 1, 1), (30, 5)
    ):
        hand = held(side, Hand(Pose((x * outward, y, z), maths.from_yaw_pitch(yaw, pitch))))
        joints = Person().follow(Tracking(STANDING, 0.0, **{side: hand}))
        assert joints[f"{name}Hand"] == pytest.approx(hand.wrist.position, abs=1e-4)
        between = (joints[f"{name}Arm"] + joints[f"{name}Hand"]) / 2
        assert joints[f"{name}ForeArm"][1] < between[1]
        assert joints[f"{name}ForeArm"][0] * outward > 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_squeezed_controller_lies_in_the_fist_and_the_free_finger_points(side):
    grip = Pose((0.0, 1.3, -0.3), maths.about((1, 0, 0), 1.2))
    hand = held(side, Hand(Pose(), squeeze=1.0, grip=grip))
    joints = Person().follow(Tracking(STANDING, 0.0, humanoid.EYE_HEIGHT, **{side: hand}))
    index, middle, pinky = (joints[f"{side.title()}Hand{f}4"] for f in ("Index", "Middle", "Pinky"))
    assert math.dist(middle, grip.position) < 0.03 and index[2] < grip.position[2] - 0.08
    assert pinky[1] < middle[1]
    back = grip_at(side, wrist_at(side, grip))
    assert back.position + back.rotation == pytest.approx(grip.position + grip.rotation)


@pytest.mark.parametrize("side", ["left", "right"])
def test_tracked_fingers_give_back_the_angles_that_made_them(side):
    angles = tuple(
        np.random.default_rng(2).uniform((-0.3, 0, 0, 0), (0.3, 1.5, 1.6, 1), (5, 4)).flat
    )
    wrist = Pose((0, 1.3, -0.3), maths.from_euler_degrees((-70, 20, 30)))
    joints = Person().follow(Tracking(STANDING, 0.0, **{side: TrackedHand(wrist, angles)}))
    names = (f"{side.title()}Hand{finger}{n}" for finger in humanoid.FINGERS for n in "1234")
    hand = Hand(Pose(), grip=grip_at(side, wrist), fingers=tuple(tuple(joints[n]) for n in names))
    assert held(side, hand).fingers == pytest.approx(angles, abs=1e-3)


def test_the_body_follows_the_heads_turn_and_never_lags_by_more_than_a_neck_allows():
    person = Person()
    person.follow(Tracking(STANDING, 0.0))
    turned = Tracking(Pose(STANDING.position, maths.from_yaw_pitch(math.radians(-170))), 0.0)
    person.follow(turned)
    assert person.heading == pytest.approx(-120, abs=5)
    for _ in range(400):
        person.follow(turned)
    assert person.heading == pytest.approx(-170, abs=3)


@pytest.mark.parametrize("velocity", [(0, -1.4), (0, -3.0), (0, 1.0), (0.8, 0)])
def test_feet_take_turns_and_a_planted_one_does_not_slide(velocity):
    person, (x, z) = Person(), velocity
    steps = [person.follow(Tracking(Pose((x * t, 1.7, z * t)), 0.0)) for t in np.arange(220) * DT]
    left, right, hand, hips = (
        np.array([joints[name] for joints in steps[90:]])
        for name in ("LeftFoot", "RightFoot", "LeftHand", "Hips")
    )
    for foot in (left, right):
        planted = (foot[1:, 1] < 0.095) & (foot[:-1, 1] < 0.095)
        slide = np.linalg.norm(np.diff(foot, axis=0), axis=1)[planted] / DT
        assert planted.mean() > 0.2 and np.median(slide) < 0.02 and foot[:, 1].max() > 0.14
    if z:
        assert np.corrcoef((left - hips)[:, 2], (right - hips)[:, 2])[0, 1] < -0.6
        assert np.corrcoef((left - hips)[:, 2], (hand - hips)[:, 2])[0, 1] < -0.6


def test_a_teleport_takes_no_step():
    person = Person()
    before = person.follow(Tracking(STANDING, 0.0))
    after = person.follow(Tracking(Pose((4, 1.7, 0)), 0.0))
    assert after["LeftFoot"] - before["LeftFoot"] == pytest.approx((4, 0, 0), abs=1e-4)


def test_any_finite_tracking_gives_unit_rotations():
    random, tracking, bodies = (
        np.random.default_rng(3),
        np.zeros(500, TRACKING),
        np.zeros(500, BODY),
    )
    for dt in (0.0, DT, 0.25):
        for name in TRACKING.names:
            tracking[name] = random.choice([0, 0, 0.2, 1, 1.7, 100], tracking[name].shape)
        for poses in (tracking["eyes"], tracking["wrists"]):
            turns = random.choice([-1.0, 0, 0, 1], poses[..., 3:].shape) + 1e-9
            poses[..., 3:] = turns / np.linalg.norm(turns, axis=-1, keepdims=True)
        solve(tracking, bodies, dt)
        assert np.allclose(np.linalg.norm(bodies["rotations"], axis=-1), 1, atol=1e-4)
        assert np.isfinite(bodies["root"]).all() and np.isfinite(bodies["hips"]).all()
