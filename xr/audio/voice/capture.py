"""The microphone's device. While it is closed, the sound server has no stream of ours."""

from collections.abc import Generator
from queue import SimpleQueue
from typing import Any

from worldbridge.base.errors import WorldbridgeError
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.voice.samples import FRAME_SAMPLES, Samples, samples_of

_FRAME_BYTES = 2 * FRAME_SAMPLES
_PERIOD_MILLISECONDS = 5
_MOST_FRAMES_HELD = 20
"""Speech that is older than this would only be heard late."""
_REOPEN_AFTER = 1.5
_GIVE_UP_AFTER = 8.0


class MicrophoneError(WorldbridgeError):
    """The microphone cannot be opened, or has stopped for good."""


class Capture:
    """Records from the default source, which the sound server may move to another device."""

    def __init__(self, now: float) -> None:
        self._pieces: SimpleQueue[bytes] = SimpleQueue()
        self._held = bytearray()
        self._heard_at = self._opened_at = now
        self._device: Any = _start_device(self._pieces)

    def read(self, now: float) -> list[Samples]:
        """Returns the whole frames that have been recorded. It reopens a device that stops."""
        while not self._pieces.empty():
            self._held += self._pieces.get()
            self._heard_at = now
        if now - self._heard_at > _GIVE_UP_AFTER:
            raise MicrophoneError("it has stopped delivering sound")
        if now - max(self._heard_at, self._opened_at) > _REOPEN_AFTER:
            self._reopen(now)
        whole = len(self._held) - len(self._held) % _FRAME_BYTES
        frames = samples_of(bytes(self._held[:whole]), 1).reshape(-1, FRAME_SAMPLES, 1)
        del self._held[:whole]
        return list(frames[-_MOST_FRAMES_HELD:])

    def close(self) -> None:
        device, self._device = self._device, None
        if device:
            device.close()

    def _reopen(self, now: float) -> None:
        self.close()
        self._opened_at = now
        try:
            self._device = _start_device(self._pieces)
        except MicrophoneError:
            return  # the sound server may still be starting


def _start_device(pieces: SimpleQueue[bytes]) -> Any:
    import miniaudio

    receiver = _receive(pieces)
    next(receiver)
    try:
        # PipeWire speaks this protocol too. Another back end might hold the card exclusively.
        device = miniaudio.CaptureDevice(
            nchannels=1,
            sample_rate=RATE,
            buffersize_msec=_PERIOD_MILLISECONDS,
            backends=[miniaudio.Backend.PULSEAUDIO],
            app_name="Worldbridge",
        )
        device.start(receiver)
    except miniaudio.MiniaudioError:
        raise MicrophoneError("neither PipeWire nor PulseAudio offers a microphone") from None
    return device


def _receive(pieces: SimpleQueue[bytes]) -> Generator[None, Any, None]:
    """Runs in the device's own thread."""
    while True:
        pieces.put(bytes((yield)))
