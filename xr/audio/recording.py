"""Writes what a visitor hears to a WAV file, in world time and with no sound device."""

import wave
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from worldbridge.scene_sync.graph.assets import SceneAssets
from worldbridge.scene_sync.graph.audible import Audible
from worldbridge.xr.audio.device import Loopback
from worldbridge.xr.audio.engine import Engine
from worldbridge.xr.audio.frames import FrameEncoder
from worldbridge.xr.audio.openal import SoundError
from worldbridge.xr.audio.pcm import RATE, as_int16
from worldbridge.xr.settings import SoundSettings

_MOST_HOURS = 6
"""A WAV file holds 4 GB."""


class Recording:
    def __init__(self, path: Path, settings: SoundSettings) -> None:
        self._path, self._encoder, self._device = path, FrameEncoder(), Loopback()
        self._engine = Engine(settings)
        self._engine.attach(self._device)
        with ExitStack() as stack, self._naming_the_file():
            stack.callback(self._engine.attach, None)
            self._file = stack.enter_context(wave.open(stack.enter_context(path.open("wb")), "wb"))
            self._file.setparams((2, 2, RATE, 0, "NONE", ""))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._naming_the_file():
            self._stack.close()

    def add(self, audible: Audible, time: float, assets: SceneAssets) -> list[str]:
        """Adds the sound up to a frame's time, and returns any warnings."""
        if time > _MOST_HOURS * 3600:
            raise SoundError(f"{self._path} cannot hold more than {_MOST_HOURS} hours")
        engine, count = self._engine, round(time * RATE) - self._file.tell()
        engine.take(self._encoder.encode(audible, time, assets))
        engine.update(count / RATE)
        with self._naming_the_file():
            self._file.writeframesraw(as_int16(self._device.render(count)).tobytes())
        warnings, engine.warnings = engine.warnings, []
        return warnings

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SoundError(f"cannot write the sound to {self._path}: {error.strerror}") from None
