"""Motion between packets, and values that make no sense."""

import math
import random

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.avatars.kit import Meeting, standard, standing
from tests.bridge.core.visits import FLOOR, box
from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TrackedHand, Tracking
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import RestSkeleton
from worldbridge.scene_sync.source.messages import PeersMoved
from worldbridge.scene_sync.source.peer_poses import PeerPose

ANN, BO = Peer(1, "Ann", skeleton=standard()), Peer(2, "Bo", skeleton=standard())
FRAME = 1 / 90


@pytest.mark.parametrize(
    ("rate", "jitter", "loss", "unevenness", "lag"),
    [(45, 0, 0, 0.1, 0.1), (45, 0.02, 0.05, 0.5, 0.12), (10, 0.02, 0, 0.3, 0.3)],
)
def test_steady_motion_stays_steady(rate, jitter, loss, unevenness, lag):
    """They walk at 1 m/s, and turn their head at half a radian a second."""
    chance, meeting, seen = random.Random(1), Meeting(ANN), []
    sent = [n / rate for n in range(3 * rate) if chance.random() >= loss]
    packets = sorted((t + chance.uniform(0, jitter), t) for t in sent)
    while (now := meeting.simulation.time) < 2.8:
        while packets[0][0] <= now:
            arrival, t = packets.pop(0)
            meeting.move(1, standing(t, turns={"Head": maths.from_yaw_pitch(t / 2)}), at=arrival)
        meeting.run(FRAME, dt=FRAME)
        if now > 1.5:
            person = meeting.person()
            seen.append((person.position[0], 2 * maths.yaw_pitch(person.head.rotation)[0]))
    assert np.diff(seen, axis=0) / FRAME == approx(1, abs=unevenness)
    assert 0 < now - seen[-1][0] < lag


def test_they_stop_with_their_packets_glide_on_after_a_pause_and_jump_when_they_teleport():
    meeting = Meeting(ANN)
    for x in (0, 0.1, 0.2):
        meeting.move(1, standing(x))
        meeting.run(0.1)
    meeting.run(1)
    assert meeting.person().position[0] == approx(0.2)
    meeting.move(1, standing(0.5))
    meeting.run(0.15)
    assert 0.2 < meeting.person().position[0] < 0.45
    meeting.move(1, standing(30))
    meeting.run(FRAME, dt=FRAME)
    assert meeting.person().position[0] == approx(30)


def test_someone_on_a_vehicle_moves_with_it_at_once_and_is_nowhere_without_it():
    meeting = Meeting(ANN, BO, entities=(FLOOR, box((5, 0, 0))))
    meeting.move(1, standing(1, 0, parent=1))
    meeting.move(2, standing(1, 0, parent=77))
    meeting.run()
    meeting.scene.write(
        meeting.scene.slots[1], position=(9, 2, 0), rotation=maths.from_yaw_pitch(np.pi / 2)
    )
    meeting.run(FRAME, dt=FRAME)
    assert meeting.person(1).position == approx((9, 2, -1), abs=1e-3)
    assert meeting.person(2) is None


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e30, 1e300])
def test_absurd_values_cost_only_their_sender(bad):
    joints, place = np.full((humanoid.JOINT_COUNT, 4), bad), Pose((bad, 0, 0))
    hand = TrackedHand(Pose((0, 1, -3)), (bad,) * 20, Pose((0, 0, 0), (bad,) * 4), bad)
    nowhere = [standing(bad), standing(scale=bad), standing(scale=0), PeerPose(eyes=place)]
    shown = [
        replace(standing(), rotations=joints, translations=joints[:, :3]),
        standing(hips_height=bad, loudness=bad, left_hand=place),
        PeerPose(tracking=Tracking(Pose((0, 1.6, -3)), bad, bad, hand, TrackedHand(place))),
    ]
    meeting = Meeting(ANN, BO)
    meeting.move(2, standing(2))
    for pose in nowhere + shown:
        for next_pose, there in (
            (pose, not any(pose is one for one in nowhere)),
            (standing(), True),
        ):
            meeting.move(1, next_pose)
            meeting.run(0.05)
            assert bool(meeting.person(1)) == there and meeting.person(2).shown
            assert np.isfinite(meeting.scene.world).all()
            assert np.isfinite(meeting.scene.poses.matrices).all()


def test_a_skeleton_or_a_message_that_makes_no_sense_is_passed_over():
    good = standard()
    skeletons = [
        replace(good, parents=(1, 0, *good.parents[2:])),
        replace(good, parents=(999, *good.parents[1:])),
        replace(good, rotations=b"short"),
        replace(good, translations=np.full((67, 3), np.nan, "f4").tobytes()),
        replace(good, translations=bytes(67 * 12)),
        RestSkeleton.of(("?",) * 67, good.parents, np.zeros((67, 4)), np.ones((67, 3))),
    ]
    meeting = Meeting(*(Peer(n, "", skeleton=one) for n, one in enumerate(skeletons)))
    for n in range(len(skeletons)):
        meeting.move(n, standing(n))
    meeting.simulation.send(PeersMoved((0,), b"short", b""))
    meeting.run(0.5)
    for n in range(len(skeletons)):
        assert meeting.vertices(n)[:, 1].min() == approx(0, abs=0.03)


@pytest.mark.parametrize(("far", "rate"), [(3, 90), (9, 45), (20, 30)])
def test_far_joints_move_less_often_but_keep_up_and_their_root_moves_in_every_frame(far, rate):
    meeting, heads, places = Meeting(ANN), [], []
    for n in range(135):
        t = n * FRAME
        meeting.move(1, standing(t / 4, -far, turns={"Head": maths.from_yaw_pitch(t / 2)}))
        meeting.run(FRAME, dt=FRAME)
        heads.append(maths.yaw_pitch(meeting.person().head.rotation)[0])
        places.append(meeting.scene.position(meeting.slots()[0])[0])
    assert np.count_nonzero(np.diff(heads[-91:])) == approx(rate, abs=1)
    assert heads[-1] == approx(2 * places[-1], abs=0.02)
    assert np.diff(places[-91:]).min() > 0


def test_a_listing_is_of_the_frame_in_which_it_was_taken():
    meeting = Meeting(ANN)
    meeting.move(1, standing())
    meeting.run()
    then, listing = meeting.simulation.people.present(), meeting.simulation.people.listing()
    meeting.list(BO)
    meeting.move(2, standing(4))
    meeting.run()
    assert listing() == then != meeting.simulation.people.present()
