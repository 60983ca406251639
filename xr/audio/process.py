"""The audio process. OpenAL mixes in a thread of its own, and this loop only steers it."""

import math
import os
import select
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from worldbridge.base.backoff import Backoff
from worldbridge.base.process import Channel
from worldbridge.xr.audio.device import open_default_device
from worldbridge.xr.audio.engine import Engine
from worldbridge.xr.audio.messages import AudioStatus, ToAudio, Volumes
from worldbridge.xr.audio.openal import MissingLibraryError, SoundError
from worldbridge.xr.audio.voice.messages import VoiceRequest
from worldbridge.xr.audio.voice.output import EngineOutput
from worldbridge.xr.audio.voice.service import TURN_SECONDS, VoiceService
from worldbridge.xr.settings import SoundSettings

_SHORTEST_STEP = 0.012
_LONGEST_STEP = 0.025
_CHECK_SECONDS = 0.25
_STATUS_SECONDS = 1.0
_STALE_SECONDS = 1.0
"""After so long with no frame, the world's sounds fade out."""
_LAST_FADE_SECONDS = 0.15


def main(connection: socket.socket) -> None:
    for name, value in ("application.name", "Worldbridge"), ("media.role", "game"):
        os.environ.setdefault(f"PULSE_PROP_OVERRIDE_{name}", value)
    sys.setswitchinterval(0.001)  # so that synthesis in a thread cannot hold up voices
    AudioProcess(Channel(connection, ToAudio)).run()
    os._exit(0)  # without waiting for any synthesis that is under way


class AudioProcess:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._engine = Engine(SoundSettings(), ThreadPoolExecutor(2))
        self._voice = VoiceService(EngineOutput(self._engine))
        self._backoff = Backoff(2.0)
        self._problem = ""
        self._check_at = self._status_at = 0.0
        self._updated_at = self._frame_at = time.monotonic()

    def run(self) -> None:
        """Runs until the app closes its end of the socket."""
        while not self._channel.closed:
            now = time.monotonic()
            self._check_device(now)
            while (message := self._channel.receive()) is not None:
                self._handle(message, now)
            self._voice.turn(now, self._frame_at)
            self._update(now)
            self._report(now)
            self._wait()
        self._voice.close()
        self._fade_out()

    def _handle(self, message: ToAudio, now: float) -> None:
        match message:
            case Volumes():
                self._engine.settings = message.settings
            case VoiceRequest():
                self._voice.apply(message, now)
            case _:
                self._engine.take(message)
                self._frame_at = now

    def _check_device(self, now: float) -> None:
        """Opens the device again if the server has gone. The server moves us to a new default."""
        engine = self._engine
        if now < self._check_at:
            return
        self._check_at = now + _CHECK_SECONDS
        if engine.device and engine.device.connected:
            return
        engine.attach(None)
        try:
            engine.attach(open_default_device())
        except SoundError as error:
            lasting = isinstance(error, MissingLibraryError)
            self._problem = str(error)
            self._check_at = math.inf if lasting else now + self._backoff.next()
        else:
            self._problem = ""
            self._backoff.reset()

    def _update(self, now: float) -> None:
        if now - self._updated_at >= _SHORTEST_STEP:
            self._engine.paused = now - self._frame_at > _STALE_SECONDS
            self._engine.update(min(now - self._updated_at, _LONGEST_STEP))
            self._updated_at = now

    def _report(self, now: float) -> None:
        while self._voice.reports:
            self._channel.send(self._voice.reports.pop(0))
        if now >= self._status_at:
            self._status_at = now + _STATUS_SECONDS
            self._channel.send(AudioStatus(self._problem, self._engine.warnings))
            self._engine.warnings = []

    def _wait(self) -> None:
        timeout = _CHECK_SECONDS if self._engine.silent else _LONGEST_STEP
        waited_on = [self._channel.socket, *self._voice.sockets]
        select.select(waited_on, [], [], TURN_SECONDS if self._voice.busy else timeout)

    def _fade_out(self) -> None:
        engine, end = self._engine, time.monotonic() + _LAST_FADE_SECONDS
        engine.paused = True
        engine.close_streams()
        while not engine.silent and time.monotonic() < end:
            engine.update(_SHORTEST_STEP)
            time.sleep(_SHORTEST_STEP / 2)
