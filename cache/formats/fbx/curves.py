"""An FBX animation curve: one number through time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.fbx.tree import Record

Floats = NDArray[np.float64]
# A key's flags, which describe the span that it starts.
_STEP, _CUBIC = 0x2, 0x8
_STEP_AT_ONCE, _TCB, _GIVEN_SLOPES = 0x100, 0x200, 0x400
_FLAT_BESIDE_EQUAL, _EVEN, _NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
_WEIGHTED_START, _WEIGHTED_END, _VELOCITY = 0x1000000, 0x2000000, 0x30000000
_HALVINGS = 24


class Curve:
    """Keys joined by steps, lines or Bézier spans. Times are in seconds."""

    def __init__(self, record: Record, ticks_a_second: float) -> None:
        self._record = record
        self.times: Floats = np.asarray(record.value("KeyTime", ()), np.float64) / ticks_a_second
        self.values: Floats = np.asarray(record.value("KeyValueFloat", ()), np.float64)
        if len(self.times) != len(self.values):
            raise AssetError("an animation curve has different numbers of times and values")
        # Runs of keys share their flags and tangents.
        runs = np.cumsum(record.value("KeyAttrRefCount", ()))
        shared = np.searchsorted(runs, np.arange(len(self.times)), side="right")
        flags = np.append(record.value("KeyAttrFlags", ()), 0).astype(np.int64)
        self._flags = flags.take(shared, mode="clip")
        self._tangents = _tangents(record).take(shared, axis=0, mode="clip")

    @property
    def stepped(self) -> bool:
        """Whether it changes only in steps."""
        return bool((self._flags[:-1] & _STEP)[np.diff(self.values) != 0].all())

    @property
    def approximate(self) -> bool:
        """Whether it has tangents with tension, bias or velocity, which are sampled without."""
        cubic = (self._flags[:-1] & _CUBIC) > 0
        flags, tangents = self._flags[:-1][cubic], self._tangents[:-1][cubic]
        biased = ((flags & _GIVEN_SLOPES) == 0) & (np.abs(tangents[:, 0]) > 1e-3)
        return bool((biased | (flags & (_TCB | _VELOCITY) > 0)).any())

    def sampled(self, times: Floats) -> Floats:
        first, last = self.times[0], self.times[-1]
        if last <= first:
            return np.full(len(times), self.values[0])
        inside, offsets = np.clip(times, first, last), np.zeros(len(times))
        for name, outside, side in (("Pre", times < first, 0), ("Post", times > last, -1)):
            if outside.any():
                rule = self._record.child(f"{name}-Extrapolation")
                inside[outside], offsets[outside] = self._continued(times[outside], rule, side)
        return self._between_keys(inside) + offsets

    def _continued(self, times: Floats, rule: Record, side: int) -> tuple[Any, Any]:
        """For times beyond one end, returns the times inside that they repeat, and what to add."""
        kind, most = rule.value("Type", "C"), rule.value("Repetition", -1)
        kind = kind if isinstance(kind, str) else chr(kind)
        first, length = self.times[0], self.times[-1] - self.times[0]
        if kind == "K":  # keeps its slope
            span = np.diff(self.times)[side]
            near = self.times[side] + np.array([-1e-5, 0] if side else [0, 1e-5]) * span
            slope = np.diff(self._between_keys(near)) / np.diff(near)
            return self.times[side], (times - self.times[side]) * slope
        most = 0 if kind not in ("R", "M", "A") else most if most >= 0 else np.inf
        laps = np.clip(np.floor((times - first) / length), -most, most)
        within = np.clip(times - first - laps * length, 0, length)
        if kind == "M":  # runs back and forth
            within = np.where(laps % 2, length - within, within)
        return first + within, laps * (self.values[-1] - self.values[0]) * (kind == "A")

    def _between_keys(self, times: Floats) -> Floats:
        at = np.searchsorted(self.times, times + 1e-9, side="right") - 1
        at = np.clip(at, 0, len(self.times) - 2)
        span, flags = self.times[at + 1] - self.times[at], self._flags[at]
        a, b = self.values[at], self.values[at + 1]
        t = np.clip((times - self.times[at]) / np.maximum(span, 1e-12), 0, 1)
        jumped = t > np.where(flags & _STEP_AT_ONCE, 1e-6, 1 - 1e-6)
        values: Floats = a + (b - a) * np.where(flags & _STEP, jumped, t)
        # Most animations are baked, with a key at every sample.
        if (cubic := ((flags & _CUBIC) > 0) & (t > 1e-6) & (t < 1 - 1e-6)).any():
            values[cubic] = self._on_bezier(at[cubic], t[cubic])
        return values

    def _on_bezier(self, at: NDArray[np.intp], t: Floats) -> Floats:
        """Returns values at the fractions `t` of the spans that start at these keys."""
        packed = np.ascontiguousarray(self._tangents[:, 2]).view(np.uint32)
        start = np.where(self._flags & _WEIGHTED_START, (packed & 0xFFFF) / 9999, 1 / 3)
        end = np.where(self._flags & _WEIGHTED_END, (packed >> 16) / 9999, 1 / 3)
        leaving, arriving = self._slopes(start, end)
        start, end, span = start[at], end[at], np.diff(self.times)[at]
        if (self._flags[at] & (_WEIGHTED_START | _WEIGHTED_END)).any():
            wanted, t = t, np.full(len(t), 0.5)
            for halving in range(_HALVINGS):  # time is a Bézier curve too, and must be inverted
                t += np.sign(wanted - _bezier(t, 0, start, 1 - end, 1)) / (4 << halving)
        a, b = self.values[at], self.values[at + 1]
        return _bezier(t, a, a + leaving[at] * start * span, b - arriving[at + 1] * end * span, b)

    def _slopes(self, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        """Returns the slopes on leaving and on reaching each key, given its tangents' weights."""
        spans = np.maximum(np.diff(self.times), 1e-12)
        chords = np.diff(self.values) / spans
        before, after = np.append(chords[0], chords), np.append(chords, chords[-1])
        since, until = np.append(spans[0], spans), np.append(spans, spans[-1])
        slopes = (before * since + after * until) / (since + until)
        uneven = (before * until + after * since) / (since + until)
        slopes = np.where(self._flags & _EVEN, slopes, (slopes + uneven) / 2)
        slopes[((self._flags & _FLAT_BESIDE_EQUAL) > 0) & (before * after == 0)] = 0
        reach = np.maximum([np.roll(end, 1), start], 1e-6)
        steepest = np.min(np.abs([before, after]) / reach, axis=0) * (before * after > 0)
        steepest[[0, -1]] = 0
        slopes = np.where(self._flags & _NO_OVERSHOOT, np.clip(slopes, -steepest, steepest), slopes)
        given = (self._flags & (_CUBIC | _GIVEN_SLOPES)) != _CUBIC
        arriving = np.where(given, np.roll(self._tangents[:, 1], 1), slopes)
        return np.where(given, self._tangents[:, 0], slopes), arriving


def _tangents(record: Record) -> NDArray[np.float32]:
    """Returns rows of a span's first slope, last slope, packed weights and packed velocities."""
    data = np.asarray(record.value("KeyAttrDataFloat", np.zeros(0, np.float32)))
    if data.dtype == np.float64 and (data == np.rint(data)).all():
        data = data.astype(np.int64).astype(np.uint32).view(np.float32)  # text holds their bits
    return np.append(data.astype(np.float32), np.zeros(4, np.float32)).reshape(-1, 4)


def _bezier(t: Floats, a: Any, b: Any, c: Any, d: Any) -> Floats:
    values: Floats = (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d
    return values
