"""Talks to one audio mixer: a frame up and a frame down every 10 ms, while somebody listens."""

import math
from collections import deque
from dataclasses import dataclass, field

from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte import ignoring
from worldbridge.scene_sync.overte.audio import codecs, packets
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.overte.wire import Reader
from worldbridge.scene_sync.source.messages import PeopleChoices
from worldbridge.scene_sync.source.voice_frames import (
    FRAME_SECONDS,
    SEQUENCES,
    MicrophoneFrame,
    MixFrame,
    MixReverb,
)

_NEGOTIATION_PAUSE = 0.5
_MOST_FRAMES_AT_ONCE = 8
"""The mixer would play a longer burst late, for as long as we then kept speaking."""
_SPEECH_TIMEOUT = 0.06
"""The microphone keeps its own time. Silence takes over when it has said nothing for so long."""
_QUIET, _PAUSE_FRAMES = 0.001, 10
_BODY_SIZE = (0.4, 1.8, 0.4)
_HEAD_ABOVE_EYES = 0.15


@dataclass
class Outgoing:
    """What the visitor has for the mixer. It outlives any one mixer."""

    choices: PeopleChoices = field(default_factory=PeopleChoices)
    speech: deque[MicrophoneFrame] = field(
        default_factory=lambda: deque(maxlen=_MOST_FRAMES_AT_ONCE)
    )


class AudioHandler(Handler):
    def __init__(self, context: HandlerContext, visit: Visit, outgoing: Outgoing) -> None:
        self._context, self._visit, self._outgoing = context, visit, outgoing
        self._voice = visit.session.voice
        self._encoder = codecs.SpeechEncoder()
        self._sequence = self._quiet_frames = 0
        self.on_forgotten()
        outgoing.speech.clear()  # what was said with no mixer there is not for this one

    def on_forgotten(self) -> None:
        self._codec = codecs.NO_CODEC
        self._negotiate_at = 0.0
        self._told: PeopleChoices | None = None

    def close(self) -> None:
        self._visit.loudness = 0.0
        self._voice.play(MixReverb())

    def receive(self, kind: int, payload: bytes) -> None:
        reader = Reader(payload)
        match kind:
            case Kind.MIXED_AUDIO:
                self._voice.play(codecs.mix_frame(*packets.read_mix(reader)))
            case Kind.SILENT_AUDIO:
                self._voice.play(MixFrame(packets.read_silence(reader), "silence"))
            case Kind.SELECTED_AUDIO:
                codecs.check_codec(codec := packets.read_selection(reader))
                self._codec, self._negotiate_at = codec, math.inf
            case Kind.AUDIO_ENVIRONMENT:
                self._voice.play(packets.read_environment(reader))
            case Kind.NOISY_MUTE:
                self._voice.silence("the domain muted you, through a moderator or for noise")
            case Kind.MUTE_ENVIRONMENT:
                centre, radius = packets.read_muted_sphere(reader)
                if (head := self._visit.session.visitor) and (
                    math.dist(head.position, centre) < radius
                ):
                    self._voice.silence("a moderator muted everyone around here")

    def tick(self, now: float) -> None:
        head = self._visit.session.visitor
        self._visit.loudness = self._voice.loudness
        if head is None or not self._voice.connected:
            self._outgoing.speech.clear()
            self.due = math.inf
            return
        if now >= self._negotiate_at:  # both the question and its answer may be lost
            self._negotiate_at = now + _NEGOTIATION_PAUSE
            self._context.send(Kind.NEGOTIATE_AUDIO, packets.write_negotiation(codecs.CODECS))
        if self._told is not self._outgoing.choices:
            self._send_choices(self._outgoing.choices)
        self._send_frames(head, now)

    def _send_frames(self, head: Pose, now: float) -> None:
        while self._outgoing.speech:
            self._send_speech(self._outgoing.speech.popleft(), head)
            self.due = now + _SPEECH_TIMEOUT
        if abs(now - self.due) > _MOST_FRAMES_AT_ONCE * FRAME_SECONDS:
            self.due = now
        while self.due <= now:
            self._send_silence(head)
            self.due += FRAME_SECONDS

    def _send_speech(self, frame: MicrophoneFrame, head: Pose) -> None:
        sound = self._encoder.encode(frame.opus, self._codec)
        self._quiet_frames = self._quiet_frames + 1 if frame.loudness < _QUIET else 0
        if self._quiet_frames > _PAUSE_FRAMES:
            self._send_silence(head)  # only in silent frames does the mixer shed its backlog
        else:
            payload = packets.write_speech(
                self._next_sequence(), self._codec, head, _box(head), sound
            )
            self._context.send(Kind.MICROPHONE_AUDIO, payload)

    def _send_silence(self, head: Pose) -> None:
        payload = packets.write_silence(self._next_sequence(), self._codec, head, _box(head))
        self._context.send(Kind.SILENT_AUDIO, payload)

    def _next_sequence(self) -> int:
        sequence, self._sequence = self._sequence, (self._sequence + 1) % SEQUENCES
        return sequence

    def _send_choices(self, choices: PeopleChoices) -> None:
        told, self._told = self._told, choices
        if told is None or told.personal_space != choices.personal_space:
            self._context.send_reliably(Kind.RADIUS_IGNORE, bytes([choices.personal_space]))
        before = _unheard(told) if told else frozenset()
        for payload in ignoring.write_changes(before, _unheard(choices)):
            self._context.send_reliably(Kind.IGNORE, payload)


def _unheard(choices: PeopleChoices) -> frozenset[bytes]:
    """The session IDs to leave out of the mix. To this mixer, muting is ignoring."""
    return ignoring.session_ids(choices.muted | choices.ignored)


def _box(head: Pose) -> packets.Box:
    (x, y, z), (width, height, depth) = head.position, _BODY_SIZE
    return (x - width / 2, y + _HEAD_ABOVE_EYES - height, z - depth / 2), _BODY_SIZE
