"""Joins the microphone and the voices that are heard to the current world's source."""

from contextlib import suppress
from socket import socket

from worldbridge.scene_sync.source import voice_socket
from worldbridge.scene_sync.source.voice_socket import FrameSocket
from worldbridge.xr.audio.voice.capture import Capture, MicrophoneError
from worldbridge.xr.audio.voice.encoder import VoiceEncoder
from worldbridge.xr.audio.voice.messages import MicrophoneReport, VoiceRequest
from worldbridge.xr.audio.voice.playback import Output, VoicePlayback

TURN_SECONDS = 0.005
_CONNECT_PAUSE = 0.25
_LOUDNESS_PAUSE = 0.04
_FROZEN_SECONDS = 15.0


class VoiceService:
    """Its owner calls `turn` every `TURN_SECONDS` while it is `busy`, and empties `reports`."""

    def __init__(self, output: Output) -> None:
        self.reports: list[MicrophoneReport] = []
        self._request = VoiceRequest()
        self._playback = VoicePlayback(output)
        self._link: FrameSocket | None = None
        self._capture: Capture | None = None
        self._encoder: VoiceEncoder | None = None
        self._connect_at = self._report_at = self._loudness = 0.0

    @property
    def busy(self) -> bool:
        return self._capture is not None or self._playback.active

    @property
    def sockets(self) -> list[socket]:
        """Readable when the source has sent something."""
        return [self._link.socket] if self._link else []

    def apply(self, request: VoiceRequest, now: float) -> None:
        old, self._request = self._request, request
        if request.address != old.address:
            self._disconnect()
            self._connect_at = now
        if request.settings != old.settings:
            self._encoder = None
        if request.serial != old.serial:  # so that nothing but the user reopens a failed device
            self._switch_microphone(request.microphone, now)

    def turn(self, now: float, shown_at: float) -> None:
        """`shown_at` is when the app last showed a frame."""
        if self._capture and now - shown_at > _FROZEN_SECONDS:
            self._close_microphone("the picture froze")  # a frozen app could not obey `mute`
        if self._link is None and self._request.address and now >= self._connect_at:
            self._connect_at = now + _CONNECT_PAUSE
            with suppress(OSError):  # the source is restarting, and will have a new address
                self._link = voice_socket.connect(self._request.address)
        if self._capture:
            self._send_speech(self._capture, now)
        if self._link:
            for frame in self._link.receive():
                self._playback.put(frame)
            if self._link.ended:
                self._disconnect()
        self._playback.advance()

    def close(self) -> None:
        self._close_microphone()
        self._disconnect()

    def _switch_microphone(self, wanted: bool, now: float) -> None:
        if not wanted:
            self._close_microphone()
            return
        try:
            self._capture = self._capture or Capture(now)
        except MicrophoneError as error:
            self._close_microphone(str(error))
            return
        self.reports.append(MicrophoneReport(self._request.serial, True))

    def _close_microphone(self, reason: str = "") -> None:
        if self._capture:
            self._capture.close()
        self._capture, self._loudness = None, 0.0
        self.reports.append(MicrophoneReport(self._request.serial, False, reason))

    def _send_speech(self, capture: Capture, now: float) -> None:
        try:
            recorded = capture.read(now)
        except MicrophoneError as error:
            self._close_microphone(str(error))
            return
        self._encoder = self._encoder or VoiceEncoder(self._request.settings)
        for samples in recorded:
            frame = self._encoder.encode(samples, self._playback.take_played())
            self._loudness = max(self._loudness, frame.loudness)
            if self._link:
                self._link.send(frame)
        if now >= self._report_at:
            self.reports.append(MicrophoneReport(self._request.serial, True, "", self._loudness))
            self._report_at, self._loudness = now + _LOUDNESS_PAUSE, 0.0

    def _disconnect(self) -> None:
        if self._link:
            self._link.socket.close()
        self._link = None
        self._playback.clear()
