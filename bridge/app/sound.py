"""The app's side of the audio process: when it runs, and what it is told."""

import logging
import os
import time
from collections import deque
from dataclasses import replace

from worldbridge.app.microphone import Microphone
from worldbridge.app.world import World
from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.scene_sync.graph.audible import Audible, OneShot
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.audio.frames import FrameEncoder
from worldbridge.xr.audio.messages import AudioStatus, FromAudio, NewWorld, Volumes
from worldbridge.xr.audio.voice.messages import MicrophoneReport, VoiceRequest
from worldbridge.xr.settings import SoundSettings, VoiceSettings

log = logging.getLogger(__name__)

_NO_SOUND = "WORLDBRIDGE_NO_SOUND"
_SEND_SECONDS = 0.015
_UNWATCHED_SECONDS = 2.0
_FROZEN_SECONDS = 20.0
_FADE_SECONDS = 0.3
_MOST_DEATHS = 5
_HEALTHY_STATUSES = 30
_SHOT_WAIT_SECONDS = 2.0
"""The one-shot that starts the process is better heard late than never."""
_MOST_WAITING_SHOTS = 16


def silence_in(world: World) -> Audible:
    """For a frame with no sounds. Voices, and one-shots that ring on, still need a listener."""
    return Audible(world.simulation.eyes, reverb=world.scene.environment.reverb)


class SoundOutput:
    """Runs the process while a display shows frames, from when there is something to hear."""

    def __init__(self) -> None:
        self.process = Supervised(
            "worldbridge.xr.audio.process:main",
            FromAudio,
            name="the audio process",
            most_deaths=_MOST_DEATHS,
            niceness=0,
        )
        self.microphone = Microphone()
        self._voice = VoiceRequest()
        """What the process has been told."""
        self._refusal = f"{_NO_SOUND} is set" if os.environ.get(_NO_SOUND) else ""
        """Why there can be no sound, whatever the settings say."""
        self._encoder = FrameEncoder()
        self._settings: SoundSettings | None = None
        """Those that the process has been told."""
        self._enabled = self._warned = False
        self._shown_at = self._sent_at = 0.0
        self._shots: deque[tuple[float, OneShot]] = deque(maxlen=_MOST_WAITING_SHOTS)
        self._statuses = 0
        """How many the process has sent. The first shows that it has started."""

    def play(self, world: World, state: FrameState, settings: SoundSettings) -> None:
        """Plays a frame that a display shows."""
        self._shown_at = now = time.monotonic()
        self._enabled = settings.enabled and not self._refusal
        if not self._enabled:
            return self.close(self._refusal or "the setting sound.enabled is off")
        world.streamer.load_sounds()
        audible = state.audible if world.arrived else None
        if audible and (audible.sounds or audible.shots):
            self.process.start()
            self._shots.extend((now, shot) for shot in audible.shots)
        self._receive(world)
        if self._statuses and settings is not self._settings:
            self._settings = settings
            self.process.send(Volumes(settings))
        due = self._shots or now - self._sent_at >= _SEND_SECONDS
        if due and self._statuses and not self.process.backlog:
            self._sent_at = now
            shots = tuple(shot for at, shot in self._shots if now - at < _SHOT_WAIT_SECONDS)
            self._shots.clear()
            audible = replace(audible or silence_in(world), shots=shots)
            self.process.send(self._encoder.encode(audible, state.time, world.scene.assets))
        return None

    def carry_voice(self, world: World, settings: VoiceSettings) -> None:
        """Joins the process to this world's voices and the microphone. Call it after `play`."""
        microphone = self.microphone
        if world.link.silenced:
            microphone.close(world.link.silenced)
            world.link.silenced = ""
        if self._enabled and (world.link.voice_address or microphone.wanted):
            self.process.start()
        self._tell_voice(world.link.voice_address, settings)

    def idle(self) -> None:
        """A turn in which no display shows anything."""
        if time.monotonic() - self._shown_at > _UNWATCHED_SECONDS:
            self.close("no display is showing the world")
        else:
            self._tell_voice(self._voice.address, self._voice.settings)

    def enter_world(self) -> None:
        self._encoder = FrameEncoder()
        self._shots.clear()
        self.process.send(NewWorld())

    def close(self, reason: str = "") -> None:
        """Ends the process. The reason is shown if that closes the microphone."""
        self.microphone.note_closed(reason)
        if self.process.pid:
            self.process.stop(_FADE_SECONDS)
            self._forget_process()

    def _tell_voice(self, address: str, settings: VoiceSettings) -> None:
        request = VoiceRequest(address, self.microphone.wanted, self.microphone.serial, settings)
        if self.process.pid and request != self._voice:
            self._voice = request
            self.process.send(request)
        elif not (self.process.pid or request.microphone):
            self.microphone.note_closed("")

    def _receive(self, world: World) -> None:
        while (message := self.process.receive(_FROZEN_SECONDS)) is not None:
            match message:
                case MicrophoneReport():
                    self.microphone.take_report(message)
                case Lost():
                    self.microphone.note_closed("the audio process stopped")
                    self._forget_process()
                    if message.fatal:
                        self._refusal = message.fatal
                        log.warning("There is no sound: %s", message.fatal)
                case AudioStatus():
                    self._take_status(message, world)

    def _take_status(self, status: AudioStatus, world: World) -> None:
        self._statuses += 1
        if self._statuses == _HEALTHY_STATUSES:
            self.process.mark_healthy()
        for warning in status.warnings:
            world.warn(warning)
        if status.problem and not self._warned:
            log.warning("There is no sound: %s", status.problem)
        self._warned = bool(status.problem)

    def _forget_process(self) -> None:
        self._encoder, self._settings, self._statuses = FrameEncoder(), None, 0
        self._voice = VoiceRequest()
