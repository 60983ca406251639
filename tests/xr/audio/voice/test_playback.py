"""Voice from the encoder to the output, offline: a step of the test's clock is 10 ms."""

import random
from collections import defaultdict, deque

import numpy as np
import pytest

from tests.support.speech import FRAME, decibels, match, speech
from worldbridge.scene_sync.source.voice_frames import MixFrame, VoiceFrame
from worldbridge.xr.audio.voice.encoder import VoiceEncoder
from worldbridge.xr.audio.voice.jitter_buffer import MOST_FRAMES
from worldbridge.xr.audio.voice.playback import MOST_SPEAKERS, VoicePlayback
from worldbridge.xr.audio.voice.samples import silence
from worldbridge.xr.settings import VoiceSettings

PLAIN = VoiceSettings(echo_cancellation=False, noise_suppression=False)
HERE = 0.0, 0.0, 0.0


class Queue(deque):
    queued, add = deque.__len__, deque.append
    position, closed = None, False

    def place(self, position):
        self.position = position

    def close(self):
        self.closed = True


class Ear:
    """An output that plays a frame of each stream in each step."""

    least_queued, ready = 2, True

    def __init__(self):
        self.streams, self.heard, self.depths = [], [], []
        self.playback = VoicePlayback(self)

    def open_stream(self, channels):
        self.streams.append(Queue())
        return self.streams[-1]

    def step(self, frames=()):
        for frame in frames:
            self.playback.put(frame)
        self.playback.advance()
        self.depths.append(sum(map(len, self.streams)))
        self.heard.append(sum((s.popleft() for s in self.streams if s), silence(1)))
        return self.heard[-1]

    def listen(self, frames, delay=lambda step: 0):
        """`delay` gives the steps that a frame takes to arrive, or None if it is lost."""
        arrivals = defaultdict(list)
        for step, frame in enumerate(frames):
            if (late := delay(step)) is not None:
                arrivals[step + late].append(frame)
        for step in range(max(arrivals) + 2 * MOST_FRAMES):
            self.step(arrivals[step])
        return np.array(self.heard)


def encoded(samples, first=0, speaker=1):
    encoder = VoiceEncoder(PLAIN)
    packets = (encoder.encode(frame, silence(1)).opus for frame in samples)
    return [VoiceFrame(speaker, (first + n) % 65536, p, HERE) for n, p in enumerate(packets)]


@pytest.fixture(scope="module")
def spoken():
    return speech(6)


@pytest.fixture(scope="module")
def frames(spoken):
    return encoded(spoken, first=65536 - 100)


@pytest.fixture(scope="module")
def clean(frames):
    return Ear().listen(frames)


def test_speech_arrives_whole_and_soon_and_its_stream_then_closes(spoken, frames):
    ear = Ear()
    likeness, late = match(spoken, ear.listen(frames))
    assert likeness > 0.85
    assert late < 5 * FRAME
    assert [stream.closed for stream in ear.streams] == [True]
    assert not ear.playback.active


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_five_percent_loss_leaves_speech_unbroken(frames, clean, seed):
    chance = random.Random(seed).random
    heard = Ear().listen(frames, lambda step: None if step and chance() < 0.05 else 0)
    for start in range(0, len(frames), 25):  # the delay may change between syllables
        syllable, near = clean[start : start + 25], heard[start : start + 30]
        likeness, late = match(syllable, near)
        assert likeness > 0.7
        again = heard[start + round(late / FRAME) :]
        for before, after in zip(syllable, again, strict=False):
            assert decibels(before) < 66 or decibels(after) > decibels(before) - 12


def test_frames_that_are_swapped_or_doubled_change_nothing(frames, clean):
    ear = Ear()
    for step, frame in enumerate(frames[:200]):
        ear.step({5: [], 6: [frame, frames[step - 1], frame]}.get(step % 10, [frame]))
    assert np.array_equal(ear.heard, clean[:200])


def test_the_delay_grows_with_jitter_and_shrinks_after_it(frames):
    ear = Ear()
    ear.listen(frames, lambda step: -step % 8 if 8 < step < 150 else 0)
    assert min(ear.depths[30:150]) >= ear.least_queued
    assert ear.depths[170] > ear.depths[5] + 4
    assert ear.depths[len(frames) - 1] == ear.depths[5]


def test_a_speaker_who_starts_again_is_heard_whatever_their_sequence(spoken):
    for first in (0, 990, 30_000):
        again = encoded(spoken[50:125], first)
        heard = Ear().listen(encoded(spoken[:25], 1000) + again)
        assert match(spoken[75:125], heard[50:])[0] > 0.8


def test_damaged_frames_and_crowds_cost_only_themselves(frames, clean):
    chance, ear = random.Random(0), Ear()
    for frame in frames[:50]:
        junk = (
            VoiceFrame("junk", chance.randrange(99), chance.randbytes(chance.randrange(60)), HERE),
            VoiceFrame("lost", 0, frame.opus, (np.nan, 0, 0)),
            MixFrame(frame.sequence, "pcm", b"odd"),
        )
        for one in (frame, *junk):
            ear.playback.put(one)
        ear.playback.advance()
        assert np.array_equal(ear.streams[0].popleft(), clean[frames.index(frame)])
    assert len(ear.streams) == 3
    assert max(map(len, ear.streams)) <= MOST_FRAMES
    for number in range(100):
        ear.playback.put(VoiceFrame(number, 0, frames[0].opus, (number, 0, 0)))
    assert len(ear.streams) == MOST_SPEAKERS
    assert ear.streams[-1].position == (MOST_SPEAKERS - 3, 0, 0)


def test_a_pcm_mix_keeps_its_pitch_and_its_sides():
    tone = np.sin(np.arange(48_000) * 2 * np.pi * 440 / 48_000)[:, None] * [8000, 0]
    pieces = tone[1::2].astype("<i2").reshape(100, -1)
    ear = Ear()
    for sequence, piece in enumerate(pieces):
        ear.step([MixFrame(sequence, "pcm", piece.tobytes())])
    heard = np.concatenate(ear.heard[3:])
    assert np.abs(heard - tone[: len(heard)])[1:].max() < 20


def talk_in_a_room(frames, settings, own):
    """What is sent from a room in which the speakers reach the microphone 60 ms late."""
    ear, encoder, sent = Ear(), VoiceEncoder(settings), []
    air = deque([silence(1)] * 6)
    for frame, voice in zip(frames, own, strict=True):
        sent.append(encoder.encode(air.popleft() // 2 + voice, ear.playback.take_played()))
        air.append(ear.step([frame]))
    return [frame.loudness for frame in sent]


def test_echo_is_cancelled_and_our_own_voice_is_not(frames):
    nobody = np.zeros((len(frames), FRAME, 1), np.int16)
    echo, left = (talk_in_a_room(frames, one, nobody)[300:] for one in (PLAIN, VoiceSettings()))
    assert decibels(left) < decibels(echo) - 20
    own = np.concatenate((nobody[:300], speech(3, seed=5)))
    sent = talk_in_a_room(frames, VoiceSettings(), own)[300:]
    assert decibels(sent) > decibels(np.abs(own[300:]).mean(axis=1) / 32768) - 9


def test_a_microphone_opened_in_mid_speech_is_told_of_a_frame_before_it_is_played(frames):
    ear = Ear()
    for frame in frames[:55]:
        ear.step([frame])
    ear.playback.advance()
    assert np.array_equal(ear.playback.take_played(), ear.step())
    assert ear.heard[-1].any()


def test_steady_noise_is_suppressed():
    noise = np.random.default_rng(0).normal(0, 300, (250, FRAME, 1)).astype(np.int16)
    encoder = VoiceEncoder(VoiceSettings())
    sent = [encoder.encode(frame, silence(1)).loudness for frame in noise]
    assert decibels(sent[200:]) < decibels(np.abs(noise).mean() / 32768) - 6
