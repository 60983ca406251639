"""The audio mixer's handler against the test domain's mixer, and against real packets."""

import json
import random
import struct
import uuid
import zlib

import numpy as np
import pytest
from opuslib_next import Decoder, Encoder

from tests.scene_sync.overte.domain.audio import AudioMixer
from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.support.speech import decibels, match, speech
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte import events, ignoring
from worldbridge.scene_sync.overte.audio import codecs, packets
from worldbridge.scene_sync.overte.audio.handler import AudioHandler
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.wire import PacketError, Reader
from worldbridge.scene_sync.source.messages import PeopleChoices, VisitorPose
from worldbridge.scene_sync.source.voice_frames import MicrophoneFrame, MixFrame, MixReverb

SPOKEN = speech(0.5)
AUDIO_KINDS = {9, 12, 30, 64, 69}


class Link:
    """Stands in for the voice link, which needs an event loop."""

    def __init__(self):
        self.connected, self.loudness = True, 0.0
        self.played, self.reasons = [], []
        self.play, self.silence = self.played.append, self.reasons.append

    def open(self, on_microphone):
        self.speak = on_microphone


def visitor(domain, position=(0, 0, 0), listening=True):
    caller = Caller(domain, roles=[b"M"])
    caller.session.voice = caller.link = Link()
    caller.link.connected = listening
    caller.session.receive(VisitorPose(Pose(position)))
    caller.join().network.run(0.7)
    return caller


def guest_of(caller):
    (guest,) = (
        g for g in caller.domain.mixers[b"M"].guests.values() if g.address == caller.address
    )
    return guest


def overheard(speaker, listener):
    """What the listener is given while the speaker talks, as 24 kHz stereo."""
    encoder, decoder = Encoder(48_000, 1, "voip"), Decoder(24_000, 2)
    speaker.network.run(0.2)
    listener.link.played.clear()
    for sequence, frame in enumerate(SPOKEN):
        speaker.link.speak(MicrophoneFrame(sequence, encoder.encode(frame.tobytes(), 480), 0.1))
        speaker.network.run(0.009)
    speaker.network.run(0.1)
    mixes = [frame for frame in listener.link.played if isinstance(frame, MixFrame)]
    data = (
        decoder.decode(mix.data, 240) if mix.codec == "opus" else mix.data or bytes(960)
        for mix in mixes
    )
    return np.frombuffer(b"".join(data), np.int16).reshape(-1, 2)


@pytest.fixture
def domain():
    network = Simulated()
    network.pace = 0.01
    made = Domain(network)
    made.add_mixer(AudioMixer)
    yield made
    assert not made.faults


@pytest.mark.parametrize("codec", ["opus", "pcm", "zlib", ""])
def test_one_speaks_and_the_other_hears_it_on_that_side(domain, codec):
    domain.mixers[b"M"].preferred = [codec]
    speaker, listener = visitor(domain, (2, 0, 0)), visitor(domain)
    assert guest_of(speaker).codec.name == codec
    left, right = overheard(speaker, listener).T
    assert match(SPOKEN.ravel()[::2], right)[0] > 0.8
    assert decibels(right) > decibels(left) + 10
    assert not overheard(speaker, speaker).any()
    assert not speaker.said(events.Trouble) + listener.said(events.Trouble)


@pytest.mark.parametrize("pace", [0.003, 0.01, 0.035])
def test_a_hundred_frames_go_each_second_speaking_or_not(domain, pace):
    caller = visitor(domain)
    guest, began = guest_of(caller), domain.network.now
    before = guest.received
    overheard(caller, caller)
    domain.network.pace = pace
    domain.network.run(2)
    assert guest.received - before == pytest.approx(100 * (domain.network.now - began), abs=7)
    assert guest.expected == guest.received
    assert caller.client.tick_interval <= 0.0101


def test_a_pause_in_speech_goes_as_silence(domain):
    caller = visitor(domain)
    opus = Encoder(48_000, 1, "voip").encode(bytes(960), 480)
    domain.received.clear()
    for sequence, loudness in enumerate([0.1] + [0.0] * 30 + [0.1]):
        caller.link.speak(MicrophoneFrame(sequence, opus, loudness))
        domain.network.run(0.009)
    domain.network.run(0.009)
    assert [kind for _, kind in domain.received if kind in (9, 12)][-32:] == [9] * 11 + [
        12
    ] * 20 + [9]


def test_nothing_is_sent_while_nobody_listens(domain):
    caller = visitor(domain, listening=False)
    caller.link.speak(MicrophoneFrame(0, b"", 0.1))
    domain.network.run(1)
    assert AUDIO_KINDS.isdisjoint(kind for _, kind in domain.received)
    caller.link.connected = True
    domain.network.run(1)
    assert Kind.MICROPHONE_AUDIO not in {kind for _, kind in domain.received}
    caller.link.connected = False
    domain.network.run(0.1)
    received = guest_of(caller).received
    domain.network.run(1)
    assert guest_of(caller).received == received > 90
    assert caller.client.tick_interval > 0.1


def test_the_codec_is_asked_for_until_it_is_known_and_may_change(domain):
    domain.network.blocked = lambda datagram: datagram[4:5] == bytes([Kind.SELECTED_AUDIO])
    speaker, listener = visitor(domain, (2, 0, 0)), visitor(domain)
    domain.network.blocked = lambda datagram: False
    domain.network.run(1)
    assert overheard(speaker, listener).any()
    domain.mixers[b"M"].select(guest_of(speaker), "zlib")
    assert overheard(speaker, listener).any()
    assert not guest_of(speaker).mismatches


def test_choices_are_obeyed_and_told_again_to_a_new_mixer(domain):
    speaker, listener = visitor(domain, (2, 0, 0)), visitor(domain)
    others = {str(uuid.UUID(int=number)) for number in range(1, 200)}
    theirs = str(uuid.UUID(bytes=guest_of(speaker).id))
    listener.session.receive(PeopleChoices(frozenset({theirs, 7}), frozenset(others)))
    assert not overheard(speaker, listener).any()
    domain.restart_mixer(b"M")
    domain.network.run(2)
    assert len(guest_of(listener).ignored) == 200
    assert not overheard(speaker, listener).any()
    listener.session.receive(PeopleChoices())
    assert overheard(speaker, listener).any()


def test_personal_space_silences_whoever_is_inside_it(domain):
    speaker, listener = visitor(domain, (0.5, 0, 0)), visitor(domain)
    speaker.session.receive(PeopleChoices(personal_space=False))
    assert not overheard(speaker, listener).any()
    listener.session.receive(PeopleChoices(personal_space=False))
    assert overheard(speaker, listener).any()


def test_the_mixer_mutes_us_and_gives_reverb(domain):
    near, far, mixer = visitor(domain), visitor(domain, (9, 0, 0)), domain.mixers[b"M"]
    mixer.mute_around((1, 0, 0), 3)
    mixer.mute(guest_of(far))
    mixer.reverb = 2.5, 50
    domain.network.run(0.1)
    assert ["around here" in reason for reason in near.link.reasons] == [True]
    assert ["muted you" in reason for reason in far.link.reasons] == [True]
    assert MixReverb(2.5, 0.5) in near.link.played
    domain.remove_mixer(b"M")
    domain.network.run(0.1)
    assert near.link.played[-1] == MixReverb()


def test_damaged_packets_raise_only_packet_errors(domain):
    caller, chance = visitor(domain), random.Random(0)
    handler = caller.client.handler(AudioHandler)
    bomb = b"\0\0\4\0\0\0zlib" + bytes(4) + zlib.compress(bytes(1 << 20))
    with pytest.raises(PacketError, match="not 10 ms"):
        handler.receive(Kind.MIXED_AUDIO, bomb)
    seeds = [
        (8, b"\0\0\4\0\0\0zlib\0\0\3\xc0" + zlib.compress(bytes(range(240)) * 4)),
        (8, b"\0\0\3\0\0\0pcm" + bytes(960)),
        (12, b"\0\0\4\0\0\0opus\xe0\1\0\0"),
        (65, b"\4\0\0\0opus"),
        (36, b"\x80" + struct.pack("<2f", 3e38, 1e38)),
        (17, struct.pack("<4f", 0, 0, 3e38, 1)),
    ]
    refused = 0
    for kind, seed in seeds * 400:
        data = bytearray(seed[: chance.choice([None, chance.randint(1, len(seed))])])
        data[chance.randrange(min(len(data), 24))] = chance.choice([0, 127, 255])
        try:
            handler.receive(kind, bytes(data))
        except PacketError:
            refused += 1
    assert 500 < refused < 2300
    for frame in caller.link.played:
        if isinstance(frame, MixReverb):
            assert 0 <= frame.seconds <= 20 and 0 <= frame.wet <= 1
        elif frame.codec == "pcm":
            assert len(frame.data) == 960


@pytest.fixture
def captured(shared):
    def payloads(packet, origin):
        files = (shared / f"overte/captures/{name}.json" for name in ("mixers", "people"))
        cases = [case for file in files for case in json.loads(file.read_text())["cases"]]
        return [
            bytes.fromhex(case["hex"])[case.get("payload_offset", 24) :]
            for case in cases
            if (case["packet"], case["origin"]) == (packet, origin)
        ]

    return payloads


def test_a_real_mixers_packets_are_read_to_their_last_byte(captured):
    names = "MixedAudio", "SilentAudioFrame", "SelectedAudioFormat"
    mixed, silent, selected = readers = [Reader(*captured(name, "received")) for name in names]
    frame = codecs.mix_frame(*packets.read_mix(mixed))
    assert (frame.sequence, frame.codec, len(frame.data)) == (562, "opus", 176)
    assert len(Decoder(24_000, 2).decode(frame.data, 2880)) == 240 * 4
    assert packets.read_silence(silent) == 662
    assert packets.read_selection(selected) == "opus"
    assert [reader.left for reader in readers] == [0, 0, 0]


def test_what_we_write_is_what_the_sdk_writes(captured):
    head, box = Pose((1.2, 3.4, 5.6), (0.2, 0.3, 0.5, 0.1)), ((100, 200, 300), (0.5, 0.5, 2))
    speaking = packets.write_speech(23, "opus", head, box, bytes([1, 2, 3, 4]))
    assert [speaking] == captured("MicrophoneAudioNoEcho", "sdk-written")
    silent = packets.write_silence(23, "opus", head, box)
    assert [silent] == captured("SilentAudioFrame", "sdk-written")
    ignored = (
        ["b26d5581-4999-4ecd-964b-6250817a06c3"],
        ["e7225370-59c6-486d-9944-eb49a3d1ea2b", "64b12743-cc9d-406e-80af-4dcf0deaa26e"],
    )
    written = [ignoring.write_ignores(True, [uuid.UUID(i).bytes for i in s])[0] for s in ignored]
    assert written == captured("NodeIgnoreRequest", "sdk-written")
