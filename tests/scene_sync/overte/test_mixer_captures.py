"""Every captured packet of the mixers, and every captured edit, is read to its last byte.

Where we write a packet of the same type, we write the same bytes.
"""

import json
import struct
import uuid

import numpy as np
import pytest

from tests.scene_sync.overte.test_captures import OLDEST, asserted, everything
from worldbridge.base import humanoid
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte import ignoring, packets, transport
from worldbridge.scene_sync.overte.audio import packets as audio
from worldbridge.scene_sync.overte.avatars import coding, identity, presence, records, traits
from worldbridge.scene_sync.overte.avatars.joints import Joints, poses_of
from worldbridge.scene_sync.overte.avatars.own_avatar import OwnAvatar
from worldbridge.scene_sync.overte.avatars.poses import pose_of
from worldbridge.scene_sync.overte.avatars.traits import TraitKind
from worldbridge.scene_sync.overte.entity_data import read_bits
from worldbridge.scene_sync.overte.messages import channels
from worldbridge.scene_sync.overte.wire import Reader


def rest(reader):
    return reader.take(reader.left)


def text_of(raw):
    return str(uuid.UUID(bytes=raw))


def pose_from(record):
    (joints := Joints()).take(record)
    return pose_of(record.parts, record.far_grabs, poses_of([joints])[0], ())


def check_near(case, prefix, **found):
    """Checks what the recorder's own test expects of the components of these values."""
    for assertion in case["upstream_assertions"]:
        name, _, axis = assertion["field"].removeprefix(prefix).partition(".")
        if name in found:
            value = found[name]["xyzw".index(axis)] if axis else found[name]
            expected = assertion.get("near", assertion.get("equals"))
            assert value == pytest.approx(expected, abs=assertion.get("tolerance", 0) + 1e-6)


def own_record(reader, case):
    record, reader.at = records.read_record(reader.data, start := 2)
    assert records.write_record(record) == reader.data[start:]
    parts = record.parts
    for part, read, write in (
        (parts.scale, coding.read_ratio, lambda ratio: coding.write_ratio(ratio + 1e-4)),
        (parts.loudness, coding.read_loudness, coding.write_loudness),
    ):
        assert not part or write(read(part)) == part
    if record.joints:
        pose = pose_from(record)
        joints, at_rest = records.whole_pose(pose.rotations, pose.translations)
        assert at_rest == record.at_rest
        assert joints._replace(rotations=b"") == record.joints._replace(rotations=b"")
        ours, theirs = (np.frombuffer(j.rotations, ">u2") for j in (joints, record.joints))
        assert np.mean(np.abs(ours.astype(int) - theirs) <= 1) > 0.95  # but for ties in size
        dots = coding.read_rotations(joints.rotations) * coding.read_rotations(theirs.tobytes())
        assert np.abs(dots.sum(axis=1)) == pytest.approx(1, abs=1e-6)


def bulk_records(reader, case):
    found = list(records.read_records(rest(reader)))
    assert b"".join(owner + records.write_record(r) for owner, r in found) == reader.data
    for (owner, record), decoded in zip(found, case["decoded"], strict=True):
        pose = pose_from(record)
        assert (text_of(owner), len(pose.rotations)) == (decoded["uuid"], decoded.get("joints", 0))
        assert pose.root.position == pytest.approx(decoded["position"])
        for name in ("rotations", "translations"):
            for joint, value in decoded.get(name, {}).items():
                assert getattr(pose, name)[int(joint)] == pytest.approx(value, abs=1e-6)
        if "farGrab" in decoded:
            position, (w, x, y, z) = decoded["farGrab"][2].values()
            assert pose.mouse_pointer.position == pytest.approx(position)
            assert pose.mouse_pointer.rotation == pytest.approx((x, y, z, w), abs=1e-6)
        if record.parts.capsule:  # both stand on a floor at the same height
            assert pose.root.position[1] - pose.hips_height == pytest.approx(-0.05, abs=0.01)
    known = {"localOrientation": pose.root.rotation, "avatarScale": pose.scale}
    check_near(case, "bulkAvatarDetail.", audioLoudness=pose.loudness * 32768, **known)
    if valid := asserted(case).get("bulkAvatarDetail.jointRotationsValid"):
        assert (~np.isnan(pose.rotations[:, 0])).tolist() == valid


def identities(reader, case):
    found = list(identity.read_identities(rest(reader), OLDEST))
    if case["origin"] == "received":
        expected = [tuple(decoded.values())[:4] for decoded in case["decoded"]]
        assert [(text_of(one.id), *one[1:]) for one in found] == expected
    else:
        assert identity.write_identity(*found[0][:3], OLDEST) == reader.data


def bulk_traits(reader, case):
    assert reader.unpack("<q")[0] == case["decoded"]["sequence"]
    listed = [(a["uuid"], trait) for a in case["decoded"]["avatars"] for trait in a["traits"]]
    for (owner, trait), (who, decoded) in zip(traits.read_bulk_traits(reader), listed, strict=True):
        assert (text_of(owner), *trait[:2]) == (who, decoded["type"], decoded["version"])
        assert (trait.data is None) == (decoded["size"] == -1)
        if trait.kind == TraitKind.MODEL:
            assert trait.data.decode() == decoded["url"]
        elif trait.kind == TraitKind.SKELETON:
            skeleton(trait.data, case)
        elif trait.data:
            grab = traits.read_grab(trait.data)
            assert (text_of(grab.target), *grab[1:]) == (decoded["target"], 65526, "none", Pose())


def skeleton(data, case):
    found = traits.read_skeleton(data)
    assert (len(found.names), found.names[0], found.parents[::87]) == (88, "Camera", (-1, 86))
    rotations = np.frombuffer(found.rotations, np.float32).reshape(-1, 4)
    translations = np.frombuffer(found.translations, np.float32).reshape(-1, 3)
    for prefix, i in (("firstJoint.", 0), ("lastJoint.", -1)):
        check_near(case, prefix, defaultRotation=rotations[i], defaultTranslation=translations[i])
    written = traits.write_skeleton(found)
    again = traits.read_skeleton(written)
    assert (len(written), again.names, again.parents) == (len(data), found.names, found.parents)
    assert again.translations == found.translations


def own_traits(reader, case):
    version, kind, size = reader.unpack("<ibh")
    data = reader.take(size)
    assert traits.write_traits(version, {kind: data}) == reader.data
    if kind == TraitKind.SKELETON:
        skeleton(data, case)


def query(reader, case):
    _, *view, _, _, radius = reader.unpack("<B6fHhf")
    assert presence.write_query(view[:3], view[3:], np.pi / 2, radius) == reader.data


def ignores(reader, case):
    on, people = reader.take(1), [reader.take(16) for _ in case["decoded"]["uuids"]]
    assert ignoring.write_ignores(bool(on[0]), people) == [reader.data]


def own_sound(reader, case):
    sequence, codec = reader.unpack("<H")[0], reader.text("<I")
    speaking = case["packet"] == "MicrophoneAudioNoEcho"
    n = reader.unpack("<x13f" if speaking else "<2x13f")
    start = sequence, codec, Pose(n[:3], n[3:7]), (n[7:10], n[10:])
    written = audio.write_speech(*start, rest(reader)) if speaking else audio.write_silence(*start)
    assert written == reader.data


def silence(reader, case):
    if case["origin"] == "received":
        assert audio.read_silence(reader) == case["decoded"]["sequence"]
    else:
        own_sound(reader, case)


def mix(reader, case):
    sequence, codec, sound = audio.read_mix(reader)
    assert (sequence, codec, len(sound)) == tuple(case["decoded"].values())


def selection(reader, case):
    assert audio.read_selection(reader) == case["decoded"]


def message(reader, case):
    found = channels.read_message(rest(reader))
    assert (found.body, channels.write_message(found)) == ("test message", reader.data)


def subscription(reader, case):
    assert rest(reader) == b"vircadia.unit.test"


def edit(reader, case):
    """We send no edits. One is rearranged as an entity server sends it, and read as that."""
    reader.take(12 if case["packet"] == "EntityEdit" else 1)
    edited, entity_id = reader.take(8), reader.take(16)
    _, type_end = read_bits(reader.data, reader.at)
    start = entity_id + reader.take(type_end - reader.at) + edited * 2 + b"\0"
    record, expected = everything().read_entity(start + rest(reader)), asserted(case)
    assert text_of(record.id) == expected.pop("entityID")
    assert record.kind == expected.pop("entityType")
    assert struct.unpack("<Q", edited)[0] == expected.pop("lastEdited")
    assert text_of(record.values.pop("lastEditedBy")) == expected.pop("lastEditedBy")
    assert json.loads(json.dumps(record.values)) == expected


def plain(layout, *expected):
    """A packet of a few plain values, which are given here or by the capture's own decoding."""

    def read(reader, case):
        found = [text_of(v) if isinstance(v, bytes) else v for v in reader.unpack(layout)]
        assert found == list(expected or case["decoded"].values())

    return read


def gain(reader, case):
    person, step = text_of(reader.take(16)), reader.take(1)
    decibels = 20 * np.log10(coding.read_loudness(step) * 32)  # loudness has the same coding
    assert (person, round(decibels)) == tuple(asserted(case).values())


READERS = {
    "AvatarData": own_record,
    "AvatarIdentity": identities,
    "AvatarQuery": query,
    "BulkAvatarData": bulk_records,
    "BulkAvatarTraits": bulk_traits,
    "BulkAvatarTraitsAck": plain("<q", 2),
    "EntityEdit": edit,
    "EntityEdit record": edit,
    "KillAvatar": plain("16sB"),
    "MessagesData": message,
    "MessagesSubscribe": subscription,
    "MessagesUnsubscribe": subscription,
    "MicrophoneAudioNoEcho": own_sound,
    "MixedAudio": mix,
    "NodeIgnoreRequest": ignores,
    "NodeMuteRequest": plain("16s"),
    "PerAvatarGainSet": gain,
    "RequestsDomainListData": plain("B"),
    "SelectedAudioFormat": selection,
    "SetAvatarTraits": own_traits,
    "SilentAudioFrame": silence,
}


def test_every_capture_is_read_to_its_last_byte(shared):
    files = (shared / f"overte/captures/{name}.json" for name in ("mixers", "people"))
    cases = [case for file in files for case in json.loads(file.read_text())["cases"]]
    assert {case["packet"] for case in cases} == READERS.keys()
    for case in cases:
        payload = bytes.fromhex(case["hex"])
        if case.get("payload_offset") != 0:
            packet = packets.read_packet(transport.read_datagram(payload).body)
            assert packet.version == OLDEST.versions[packet.kind]
            payload = packet.payload
        READERS[case["packet"]](reader := Reader(payload), case)
        assert reader.left == 0, case["packet"]


def test_real_default_avatars_stand_in_the_skeleton_that_we_send(shared):
    cases = json.loads((shared / "overte/captures/mixers.json").read_text())["cases"]
    case = next(case for case in cases if case["packet"] == "BulkAvatarData")
    ((_, record),) = records.read_records(bytes.fromhex(case["hex"])[case["payload_offset"] :])
    pose, ours = pose_from(record), OwnAvatar(humanoid.STANDARD, "").skeleton
    at_rest = np.frombuffer(ours.rotations, np.float32).reshape(-1, 4)
    likeness = dict(zip(ours.names, np.abs((pose.rotations * at_rest).sum(axis=1)), strict=True))
    upright = "Hips", "LeftUpLeg", "LeftLeg", "RightUpLeg", "RightLeg", "Spine2", "Neck", "Head"
    assert min(likeness[name] for name in upright) > 0.97
    assert min(likeness["LeftShoulder"], likeness["RightShoulder"]) > 0.9
    assert pose.translations[ours.names.index("Hips"), 1] == pytest.approx(101, abs=5)
