"""Other people, and ourselves among them, through the test domain's avatar mixer."""

import random
import re
import struct
import time
import uuid

import numpy as np
import pytest
from msgspec import structs

from tests.scene_sync.overte.domain import avatar_wire as wire
from tests.scene_sync.overte.domain.avatar_mixer import AvatarMixer
from tests.scene_sync.overte.domain.network import Loopback, Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import Visiting, boxes
from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TrackedHand, Tracking
from worldbridge.scene_sync.overte import events, recording
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.translate import key_of
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.scene_sync.source.messages import (
    BodyWanted,
    Figure,
    Peers,
    PeersMoved,
    PeopleChoices,
    VisitorBody,
    VisitorModel,
    VisitorPose,
    Warned,
)

QUARTER_TURN = maths.from_yaw_pitch(np.pi / 2)
URL = "https://models.example/tall.fst"


class Person(Caller):
    """A client of the avatar mixer. `poses` holds the latest pose of each peer."""

    def __init__(self, domain, **link):
        super().__init__(domain, roles=[b"W"])
        self.session.request = structs.replace(self.session.request, link=LinkSettings(**link))
        self.poses, move = {}, self.session.peer_poses.move

        def note(peer, pose):
            self.poses[peer] = pose
            move(peer, pose)

        self.session.peer_poses.move = note

    @property
    def peers(self):
        rosters = [message for message in self.messages if isinstance(message, Peers)]
        return {peer.name: peer for peer in rosters[-1].peers} if rosters else {}

    def pose(self, name):
        return self.poses[self.peers[name].id]

    def until(self, condition):
        assert self.network.run(20, condition), self.said(Warned | events.Trouble)

    def stand(self, x, rotations=humanoid.REST_ROTATIONS, hips=(0, 0, 0), right=None):
        tracking = Tracking(Pose((x, 1.6, 0)), right=right)
        packed = np.asarray(rotations, np.float32).tobytes()
        figure = Figure(tracking, Pose((x, 0, 0), QUARTER_TURN), 1.0, hips, packed)
        self.session.receive(VisitorBody(figure))


def meeting(entities=(), protocol=154, loss=0.0, seed=0):
    domain = Domain(Simulated(loss, seed), entities, protocol)
    return domain, domain.add_mixer(AvatarMixer)


def turns(count, seed=0):
    rotations = np.random.default_rng(seed).normal(size=(count, 4))
    return rotations / np.linalg.norm(rotations, axis=1, keepdims=True)


def same_turns(a, b):
    return np.allclose(np.abs(np.sum(np.multiply(a, b), axis=-1)), 1, atol=2e-4)


@pytest.mark.parametrize("protocol", [133, 147, 154])
def test_two_visitors_see_each_other_as_they_stand(protocol):
    domain, mixer = meeting(protocol=protocol)
    ann, twin = Person(domain, name="Ann").join(), Person(domain, name="Ann").join()
    wrist = Pose((5.5, 1.31, 0), QUARTER_TURN)
    ann.stand(5, turns(67), hips=(0, -0.3, 0), right=TrackedHand(wrist))
    ann.visit.loudness = 0.1
    twin.stand(-5)
    ann.until(lambda: ann.peers and twin.peers and twin.peers["Ann"].skeleton)
    assert (ann.visit.name, list(ann.peers), twin.visit.name) == ("Ann", ["Ann_1"], "Ann_1")

    peer, pose = twin.peers["Ann"], twin.pose("Ann")
    assert (peer.model, peer.skeleton.names[2:]) == ("", humanoid.NAMES)
    assert pose.root.position == pytest.approx((5, humanoid.HIPS_HEIGHT, 0))
    assert same_turns(pose.root.rotation, QUARTER_TURN)
    assert np.isnan(pose.rotations[:2]).all() and same_turns(pose.rotations[2:], turns(67))
    assert pose.translations[2] == pytest.approx((0, 71, 0), abs=0.01)
    assert (pose.scale, pose.hips_height) == pytest.approx((1, humanoid.HIPS_HEIGHT), abs=1e-3)
    assert pose.loudness == pytest.approx(0.1, rel=0.03)
    assert pose.right_hand.position == pytest.approx((0, 0.3, 0.5), abs=1e-3)
    upper_arm = peer.skeleton.names.index("LeftForeArm")
    bones = np.frombuffer(peer.skeleton.translations, np.float32).reshape(-1, 3)
    assert bones[upper_arm] == pytest.approx((0, 28.5, 0), abs=0.02)

    held = mixer.avatars[uuid.UUID(peer.id).bytes]
    assert held.count == 69
    assert same_turns([wire.unpack_quaternion(held.rotations[j]) for j in range(2, 69)], turns(67))
    assert not domain.faults and not twin.said(events.Trouble | Warned)


def test_we_appear_only_while_somebody_looks_and_at_the_stock_clients_rate():
    domain, mixer = meeting()
    domain.network.pace = 0.005
    mixer.add_bot("Bot", (9, 1, 0))
    ann, bob = Person(domain, name="Ann").join(), Person(domain, name="Bob").join()
    ann.until(lambda: "Bot" in ann.peers)
    assert not mixer.shown and Kind.AVATAR_DATA not in {kind for _, kind in domain.received}
    for x in (3, 4):
        ann.stand(x)
        ann.until(lambda: "Ann" in bob.peers and bob.peers["Ann"].skeleton)
        domain.received.clear()
        domain.network.run(1)
        assert 49 <= [kind for _, kind in domain.received].count(Kind.AVATAR_DATA) <= 51
        ann.session.receive(VisitorBody(None))
        ann.until(lambda: "Ann" not in bob.peers)
        assert not mixer.shown
    mixer.add_bot("Late", (9, 1, 0))
    ann.until(lambda: set(ann.peers) == {"Bot", "Late"})


def test_without_sharing_presence_neither_name_nor_figure_is_sent():
    domain, mixer = meeting()
    mixer.add_bot("Bot")
    ann = Person(domain, share_presence=False).join()
    ann.stand(0)
    ann.session.receive(VisitorPose(Pose((1, 2, 3), QUARTER_TURN)))
    domain.network.run(1)
    (guest,) = mixer.guests.values()
    assert list(ann.peers) == ["Bot"] and guest.view == pytest.approx((1, 2, 3, -1, 0, 0))
    assert not mixer.shown and mixer.avatars[guest.id].name is None


@pytest.mark.parametrize("seed", range(2))
def test_a_large_skeleton_converges_on_a_bad_network_and_after_a_restart(seed):
    domain, _ = meeting(loss=0.15, seed=seed)
    ann, bob = Person(domain, name="Ann").join(), Person(domain).join()
    names = ("Hips", *(f"bone {n}" for n in range(199)))
    rest = humanoid.RestPose(
        names, tuple(range(-1, 199)), ((0, 2, 0),) * 200, ((0, 0, 0, 1),) * 200
    )
    ann.session.receive(VisitorModel(URL, rest))
    for round_ in (1, 2):
        ann.stand(5, wanted := turns(200, round_), hips=(0, -0.5, 0))
        ann.until(
            lambda wanted=wanted: (
                "Ann" in bob.peers
                and bob.peers["Ann"].skeleton
                and len(bob.pose("Ann").rotations) == 200
                and same_turns(bob.pose("Ann").rotations, wanted)
            )
        )
        assert (bob.peers["Ann"].model, bob.peers["Ann"].skeleton.names) == (URL, names)
        assert bob.pose("Ann").root.position == pytest.approx((5, 1.5, 0))
        domain.restart_mixer(b"W")
    assert not domain.faults and not bob.said(events.Lost | events.Trouble)


@pytest.mark.parametrize("allowed", [b"", URL.encode() + b"?other"])
def test_a_model_that_the_domain_replaces_gives_way_to_the_default_joints(allowed):
    domain, mixer = meeting()
    mixer.only_model = allowed
    ann, bob = Person(domain, name="Ann").join(), Person(domain).join()
    odd, nod = turns(2, 3), maths.from_yaw_pitch(0, 0.5)
    rest = humanoid.RestPose(("Hips", "Head"), (-1, 0), ((0, 1, 0), (0, 2, 0)), tuple(odd.tolist()))
    ann.session.receive(VisitorModel(URL, rest))
    ann.stand(5, [odd[0], maths.multiply(nod, odd[1])])
    domain.network.run(1)
    assert "does not allow your model" in ann.said(Warned)[0].text
    names, rotations = bob.peers["Ann"].skeleton.names, bob.pose("Ann").rotations
    assert (bob.peers["Ann"].model, len(names)) == (allowed.decode(), 69)
    assert same_turns(rotations[names.index("Head") :], nod)
    assert same_turns(rotations[2 : names.index("Head")], humanoid.REST_ROTATIONS[:63])


def test_ignoring_and_personal_space_work_both_ways_and_outlast_the_mixer():
    domain, _ = meeting()
    ann, bob = Person(domain, name="Ann").join(), Person(domain, name="Bob").join()
    bob.session.receive(PeopleChoices(personal_space=False))
    ann.stand(5)
    bob.stand(9)

    def settle_on(seen):
        domain.network.run(1)
        assert [peer.skeleton is not None for p in (ann, bob) for peer in p.peers.values()] == seen

    settle_on([True, True])
    ann.session.receive(PeopleChoices(ignored=frozenset({ann.peers["Bob"].id, 7})))
    settle_on([])
    domain.restart_mixer(b"W")
    settle_on([])
    ann.session.receive(PeopleChoices())
    settle_on([True, True])
    bob.stand(5.5)
    settle_on([])
    ann.session.receive(PeopleChoices(personal_space=False))
    settle_on([True, True])


def test_parts_keep_their_values_and_traits_follow_one_another():
    domain, mixer = meeting(boxes(1))
    bot = mixer.add_bot("Bot\x1b\n", count=3, rotations={1: wire.pack_quaternion(QUARTER_TURN)})
    bot.parts[wire.SCALE] = struct.pack("<h", -328)
    bot.parts[wire.CONTROLLERS] = (wire.pack_quaternion(QUARTER_TURN) + b"\0\x10" * 3) * 2
    bot.parts[wire.FAR_GRABS] = struct.pack("<7f", 1, 2, 3, 0, 0, 1, 0) * 3
    ann = Person(domain).join()
    for url in (URL, "", URL + "?2"):
        bot.set_trait(wire.MODEL, url.encode())
        ann.until(lambda url=url: [peer.model for peer in ann.peers.values()] == [url])
    pose = ann.pose("Bot")
    assert pose.left_hand.position == (1, 1, 1) and pose.scale == pytest.approx(20, abs=0.02)
    assert pose.mouse_pointer == Pose((1, 2, 3), (0, 1, 0, 0))
    assert same_turns(pose.rotations[1], QUARTER_TURN) and np.isnan(pose.rotations[::2]).all()

    (seat,) = (uuid.UUID(identity).bytes for identity in domain.entities)
    bot.parts |= {wire.PARENT: seat + b"\xff\xff", wire.LOCAL_POSITION: struct.pack("<3f", 0, 7, 0)}
    del bot.parts[wire.CONTROLLERS], bot.rotations[1]
    domain.network.run(0.1)
    pose = ann.pose("Bot")
    assert (pose.parent, pose.root.position, pose.left_hand) == (key_of(seat), (0, 7, 0), None)
    assert np.isnan(pose.rotations).all() and pose.scale == pytest.approx(20, abs=0.02)


def test_a_late_record_revives_nobody_and_a_silent_mixer_costs_only_its_people():
    domain, mixer = meeting()
    gone, _ = mixer.add_bot("Gone"), mixer.add_bot(None)
    ann = Person(domain).join()
    ann.until(lambda: set(ann.peers) == {"Gone", "anonymous"})
    mixer.kill(gone.id)
    domain.network.run(0.1)
    mixer.tell(*mixer.guests.values(), 11, next(gone.records(wire.Avatar(b""))))
    domain.network.run(2)
    assert list(ann.peers) == ["anonymous"]
    domain.network.unlisten(mixer.address)
    ann.until(lambda: not ann.peers)
    assert not ann.said(events.Lost)


def test_a_crowd_is_passed_on_a_few_at_a_time_and_has_a_limit(monkeypatch):
    monkeypatch.setattr("worldbridge.scene_sync.overte.avatars.crowd.MOST_PEOPLE", 60)
    domain, mixer = meeting()
    ann, chance = Person(domain).join(), random.Random(0)
    for number in range(70):
        mixer.add_bot(f"Bot {number}", (chance.random(), 1, 0))
    ann.until(lambda: ann.poses)
    assert len(ann.poses) == 25 and ann.client.tick_interval == 0
    ann.until(lambda: len(ann.poses) == len(ann.peers) == 60)
    assert "the limit of 60" in ann.said(Warned)[0].text


def test_the_products_source_meets_people_and_records_nothing_of_them(tmp_path):
    domain = Domain(network := Loopback(), boxes(1))
    mixer = domain.add_mixer(AvatarMixer)
    bot = mixer.add_bot("Confidante", (9, 1, 0))
    figure = Figure(Tracking(Pose()), Pose(), 1.0, (0, 0, 0), turns(67).astype("f4").tobytes())
    with network:
        with Visiting(domain.url, record=tmp_path / "visit") as visit:
            assert visit.settle().state == "live"
            visit.until(lambda: any(isinstance(m, PeersMoved) for m in visit.link.received))
            (roster,) = (m for m in visit.link.received if isinstance(m, Peers))
            assert [peer.name for peer in roster.peers] == ["Confidante"]
            assert BodyWanted() in visit.link.received and not mixer.shown
            visit.link.send(VisitorBody(figure))
            visit.until(lambda: [avatar.count for avatar in mixer.shown] == [69])
        visit_ended = time.monotonic()
        while mixer.shown:
            assert time.monotonic() < visit_ended + 20
            time.sleep(0.01)
    recorded = list(recording.replay(data := (tmp_path / "visit").read_bytes())[1])
    assert any(isinstance(event, events.Entities) for _, event in recorded)
    assert b"Confidante" not in data and str(uuid.UUID(bytes=bot.id)).encode() not in data
    assert set(re.findall(rb'"kind":(\d+)', data)) == {b"41"}
    assert not domain.faults
