"""Keeps a row for each modulation, and applies them all as arrays."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from worldbridge.core.modulation.signals import SIGNALS, signals_at
from worldbridge.scene_sync.components.modulation import Target
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import SCALE

_TARGETS = get_args(Target)
_EMISSIVE, _LIGHT, _OPACITY, _SCALE, _OFFSET = range(len(_TARGETS))
_OSCILLATOR, _CONSTANT = SIGNALS.index("oscillator"), SIGNALS.index("constant")
_ROW = np.dtype(
    [
        *((name, np.intp) for name in ("slot", "target", "signal")),
        *((name, float) for name in ("parameter", "low", "high", "smoothing", "level")),
    ]
)
"""`level` is the smoothed signal, which is NaN while the signal has no source."""
_LARGEST_FACTOR = 1e6
_SERVED_ALPHA = 9


class Modulations:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._edited = scene.track(Topic.MODULATIONS, Topic.BEHAVIOURS, Topic.MOTION)
        self._rows = np.zeros(0, _ROW)
        self._slots: Slots = NO_SLOTS
        self._owners = np.zeros(0, np.intp)
        """For each row, its entity's place in `_slots`."""
        self._unposed: Slots = NO_SLOTS
        """Those whose pose no behaviour sets afresh in each frame."""
        self._time = 0.0

    def apply(self, time: float) -> None:
        """Call it after the behaviours have been posed, each time."""
        if self._edited.batches:
            self._take_changes()
        if not len(slots := self._slots):
            return
        scene, factors = self._scene, self._factors(self._levels(time))
        scene.pose[self._unposed] = scene.local[self._unposed]
        scene.pose[slots, SCALE] *= factors[:, _SCALE, None]
        scene.pose[slots, 1] += factors[:, _OFFSET]
        alpha = scene.served_appearance[slots, _SERVED_ALPHA] * factors[:, _OPACITY]
        scene.colour[slots, 3] = alpha.clip(0, 1)
        scene.write(slots, glow=np.maximum(factors[:, (_EMISSIVE, _LIGHT)], 0))

    def _levels(self, time: float) -> NDArray[np.float64]:
        rows, elapsed, self._time = self._rows, abs(time - self._time), time
        signals, parameters = rows["signal"], rows["parameter"]
        raw = np.array(signals_at(self._scene, time))[signals]
        raw = np.where(signals == _OSCILLATOR, (1 + np.sin(2 * np.pi * time * parameters)) / 2, raw)
        raw = np.where(signals == _CONSTANT, parameters, raw).clip(0, 1)
        old, smoothing = rows["level"], rows["smoothing"]
        eased = old + (raw - old) * (elapsed / np.maximum(smoothing, 1e-9))
        rows["level"] = levels = np.where(np.isnan(old) | (smoothing <= elapsed), raw, eased)
        return levels

    def _factors(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """Returns a value for each entity and target. Factors multiply, and offsets add."""
        rows, count = self._rows, len(self._slots)
        values = rows["low"] + (rows["high"] - rows["low"]) * levels
        active, adds = ~np.isnan(levels), rows["target"] == _OFFSET
        factors = np.ones(count * len(_TARGETS))
        places = self._owners * len(_TARGETS) + rows["target"]
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply.at(factors, places, np.where(active & ~adds, values, 1))
        table = np.fmin(np.fmax(factors, -_LARGEST_FACTOR), _LARGEST_FACTOR).reshape(count, -1)
        table[:, _OFFSET] = np.bincount(self._owners, np.where(active & adds, values, 0), count)
        return table

    def _take_changes(self) -> None:
        scene, edited = self._scene, self._edited.take()
        lists = scene.values["modulations"][edited]
        has_some = lists.astype(bool)
        if not (has_some.any() or len(self._slots)):
            return
        released = np.intersect1d(self._slots, edited[~has_some])
        scene.colour[released, 3] = scene.served_appearance[released, _SERVED_ALPHA]
        still = self._without_behaviours(released)
        scene.write(still, pose=scene.local[still])
        scene.write(released, glow=1.0)
        new = [
            (
                slot,
                _TARGETS.index(one.target),
                SIGNALS.index(one.signal),
                one.parameter,
                *one.range,
                one.smoothing,
                np.nan,
            )
            for slot, modulations in zip(edited[has_some].tolist(), lists[has_some], strict=True)
            for one in modulations
        ]
        kept = self._rows[~np.isin(self._rows["slot"], edited)]
        self._rows = np.concatenate([kept, np.array(new, _ROW)])
        slots, self._owners = np.unique(self._rows["slot"], return_inverse=True)
        self._slots = as_slots(slots)
        self._unposed = self._without_behaviours(self._slots)

    def _without_behaviours(self, slots: Slots) -> Slots:
        values = self._scene.values
        posed = values["behaviours"][slots].astype(bool) | values["motion"][slots].astype(bool)
        return as_slots(slots[~posed])
