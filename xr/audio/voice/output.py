"""Gives voices their streams in the sound engine."""

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.scene_sync.source.voice_frames import FRAME_SECONDS, MixReverb
from worldbridge.xr.audio.engine import Engine
from worldbridge.xr.audio.streams import Stream
from worldbridge.xr.audio.voice.samples import Samples


class EngineOutput:
    least_queued = 3
    """OpenAL takes one or two frames at a time, and our own turn may come late."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def ready(self) -> bool:
        return self._engine.device is not None

    def open_stream(self, channels: int) -> "_EngineStream":
        return _EngineStream(self._engine.open_stream(placed=channels == 1, lead=0.0))

    def set_reverb(self, reverb: MixReverb) -> None:
        wanted = Reverb(decay=reverb.seconds, wet=reverb.wet) if reverb.wet else None
        self._engine.server_reverb = wanted


class _EngineStream:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def queued(self) -> int:
        return round(self._stream.queued / FRAME_SECONDS)

    def add(self, samples: Samples) -> None:
        self._stream.queue(samples)

    def place(self, position: Vec3) -> None:
        self._stream.position = position

    def close(self) -> None:
        if self._stream.source and not self._stream.queued:
            self._stream.source.fade(0.0, 1.0)  # so that its place is free at once
        self._stream.close()
