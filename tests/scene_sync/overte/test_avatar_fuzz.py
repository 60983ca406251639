"""Damaged avatars cost a warning, and never a crash. WORLDBRIDGE_FUZZ=100 makes the run longer."""

import random
import struct
from contextlib import suppress

import numpy as np
import pytest

from tests.scene_sync.overte.domain import avatar_wire as wire
from tests.scene_sync.overte.test_avatars import same_turns, turns
from tests.scene_sync.overte.test_belongings import WEARER, Stage
from tests.scene_sync.overte.test_fuzz import EFFORT, damaged
from tests.scene_sync.overte.worlds import entity
from worldbridge.scene_sync.overte.avatars import coding, identity, records
from worldbridge.scene_sync.overte.avatars.mixer import AvatarHandler
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.wire import PacketError


@pytest.mark.parametrize("protocol", [133, 154])
def test_damaged_packets_never_crash_the_client_or_the_scene(protocol):
    stage, chance, sound = Stage(entity("crate"), protocol=protocol), random.Random(protocol), []
    ann, bot = stage.ann, stage.bot
    stage.mixer.tell = lambda _, kind, payload, **how: sound.append((kind, payload))
    bot.count, bot.translations = 9, {1: (0, 100, 0)}
    bot.rotations = dict(enumerate(map(wire.pack_quaternion, turns(9))))
    bot.parts |= {bit: bytes(size) for bit, size in wire.SIZES.items()}
    bot.parts[wire.FAR_GRABS] = bytes(84)
    bot.set_trait(wire.MODEL, b"https://models.example/a.fst")
    joints = [(name, i - 1, (0, 9, 0), (0, 0, 0, 1)) for i, name in enumerate(["Hips", "Spine"])]
    bot.set_trait(wire.SKELETON, wire.skeleton_trait(joints))
    stage.wear("tablet", parentID=WEARER, parentJointIndex=65534)
    stage.wear("hat", kind="Model", parentID=WEARER, parentJointIndex=65529)
    stage.grab("crate", 1, "left")
    ann.stand(9)
    stage.domain.network.run(0.04)
    sound = [*sound[:1], *(packet for packet in sound if packet[0] == 100)]
    sound += [(29, bot.identity(stage.mixer.identity_version)), (5, bot.id + b"\1")]
    sound += [(25, struct.pack("<bih", 0, 1, 3) + b"url")]
    assert [kind for kind, _ in sound] == [11, 100, 29, 5, 25]

    handler, read = ann.client.handler(AvatarHandler), 0
    for _ in range(1500 * EFFORT):
        kind, payload = chance.choice(sound)
        with suppress(PacketError):
            handler.receive(kind, damaged(payload, chance))
            read += 1
        handler.tick(stage.domain.network.now)
        ann.world.store.publish()
    assert read > 700
    for pose in ann.poses.values():
        assert np.isfinite([*pose.root.position, *pose.root.rotation, pose.scale]).all()
        assert not np.isinf(pose.rotations).any() and not np.isinf(pose.translations).any()
    assert len(ann.world.scene()) == len(ann.world.publisher.entities)


def test_a_record_that_is_cut_short_anywhere_is_refused():
    bot = wire.Avatar(bytes(16), count=9, rotations={8: bytes(6)}, translations={0: (1, 2, 3)})
    bot.parts = {wire.POSITION: bytes(12), wire.FACE: bytes(16) + b"\2" + bytes(8)}
    bot.parts[wire.FAR_GRABS] = bytes(84)
    (whole,) = bot.records(wire.Avatar(b""))
    ((_, record),) = records.read_records(whole)
    assert record.at_rest == (9, 0x0FF, 0x1FE)
    for length in range(1, len(whole)):
        with pytest.raises(PacketError, match="runs past its end"):
            list(records.read_records(whole[:length]))


def test_rotations_are_coded_as_the_mixer_codes_them():
    rotations = turns(500)
    packed = [wire.pack_quaternion(rotation) for rotation in rotations]
    assert coding.write_rotations(rotations) == b"".join(packed)
    assert same_turns(coding.read_rotations(b"".join(packed)), rotations)
    assert same_turns([coding.read_rotation(one) for one in packed], rotations)


def test_the_oldest_protocols_attachments_are_passed_over():
    attachment = b"\0\0\0\3url" + wire.qt_string("Head") + bytes(8 * 8 + 1)
    names = wire.qt_string("Ann") + wire.qt_string("Ann_1") + bytes(4)
    payload = bytes(16) + struct.pack(">II", 3, 2) + attachment * 2 + names
    assert list(identity.read_identities(payload, protocols()[-1])) == [
        (bytes(16), 3, "Ann", "Ann_1")
    ]
