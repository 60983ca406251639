"""The signals that a soundtrack gives."""

import math
from typing import get_args

from worldbridge.cache.types.audio import Audio
from worldbridge.scene_sync.components.modulation import Curve, Signal, Stem
from worldbridge.scene_sync.graph.scene import Scene

SIGNALS: tuple[Signal, ...] = get_args(Signal)


def signals_at(scene: Scene, time: float) -> list[float]:
    """Returns the value of each of `SIGNALS`, or NaN for one that the soundtrack does not give."""
    if (track := scene.info.soundtrack) is None:
        return [math.nan] * len(SIGNALS)
    audio = scene.assets.get(track.file) if track.file else None
    if duration := audio.duration if isinstance(audio, Audio) else track.duration:
        time %= duration
    stems = dict(track.stems)
    values = {stem: _sample(stems.get(stem) or track.energy, time) for stem in get_args(Stem)}
    values["energy"] = _sample(track.energy, time)
    values["beat"] = 1 - (time - track.beat_offset) * track.bpm / 60 % 1 if track.bpm else 0.0
    bands = audio.levels_at(time) if isinstance(audio, Audio) else (values["bass"], values["other"])
    values["low_band"], values["high_band"] = bands
    return [values.get(signal, math.nan) for signal in SIGNALS]


def _sample(curve: Curve, time: float) -> float:
    if not curve:
        return 0.0
    second, last = int(time := max(time, 0.0)), len(curve) - 1
    before, after = curve[min(second, last)], curve[min(second + 1, last)]
    return before + (after - before) * (time - second)
