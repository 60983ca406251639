"""The format's modulations."""

from typing import Any

from worldbridge.scene_sync.components.modulation import Modulation, Signal, Stem, Target
from worldbridge.scene_sync.owf.values import Amount, FormatError, Number, Schema, read, variant

MOST_MODULATIONS = 64
_PLAIN: dict[str, Signal] = {
    "energy": "energy",
    "beat": "beat",
    "bass": "low_band",
    "highs": "high_band",
}


class _Modulation(Schema, frozen=True, gc=False):
    target: Target
    signal: Any
    range: tuple[Number, Number] = (1.0, 1.0)
    smoothing: Amount = 0.0


class _Oscillator(Schema, frozen=True, gc=False):
    frequency: Amount


class _Signal(Schema, frozen=True, gc=False):
    stem: Stem | None = None
    oscillator: _Oscillator | None = None
    constant: Number | None = None


def read_modulation(value: Any) -> Modulation:
    given = read(value, _Modulation)
    return Modulation(given.target, *_signal(given.signal), given.range, given.smoothing)


def _signal(value: Any) -> tuple[Signal, float]:
    name, _ = variant(value)
    if name in _PLAIN:
        return _PLAIN[name], 0.0
    given = read(value, _Signal, "signal") if isinstance(value, dict) else _Signal()
    if given.stem:
        return given.stem, 0.0
    if given.oscillator:
        return "oscillator", given.oscillator.frequency
    if given.constant is not None:
        return "constant", given.constant
    raise FormatError(f"there is no signal called {name}" if name else "it names no signal")
