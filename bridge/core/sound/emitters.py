"""Chooses which entities' sounds are played: the loudest, where the listener is.

All are ranked as arrays a few times a second. A frame reads only the places of those chosen.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.audio import Audio
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.graph.audible import Playing
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene

MOST_PLAYING = 64
_MOST_CANDIDATES = 4 * MOST_PLAYING
"""Some of the loudest may have no file yet."""
_RANKING_INTERVAL = 0.1
_PLAYING_BONUS = 1.25
"""A sound that is playing keeps its turn until another is clearly louder."""
_ROW = np.dtype(
    [
        ("slot", np.int32),
        ("sound", object),
        ("volume", float),
        ("near", float),
        ("range", float),
        ("while_hidden", bool),
        ("ended", bool),
        ("started", float),  # NaN while it is hidden
    ],
    align=True,
)
_EVERYWHERE = 1e30


class Emitters:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._edited = scene, scene.track(Topic.SOUND)
        self._rows = np.zeros(0, _ROW)
        self._slots: Slots = NO_SLOTS
        self._ranked_until = 0.0
        self.playing: tuple[Playing, ...] = ()
        """It stays the same object while nothing in it changes."""

    def update(self, time: float, listener: Vec3) -> None:
        if self._edited.batches:
            self._take_changes()
        if time >= self._ranked_until and (len(self._rows) or self.playing):
            self._ranked_until = time + _RANKING_INTERVAL
            chosen = islice(self._ready(self._loudest(time, listener), time), MOST_PLAYING)
            playing = tuple(sorted(chosen, key=lambda one: one.key))
            if playing != self.playing:
                self.playing, self._slots = playing, as_slots([one.key for one in playing])

    def positions(self) -> NDArray[np.float64]:
        """Returns where each of `playing` comes from: the middle of its entity's box."""
        world, offsets = self._scene.world[self._slots], self._scene.offset[self._slots]
        return np.asarray(world[:, :, 3] + np.einsum("nij,nj->ni", world[:, :, :3], offsets))

    def _take_changes(self) -> None:
        slots = self._edited.take()
        sounds = self._scene.values["sound"][slots]
        has_one = sounds.astype(bool)
        edited = np.isin(self._rows["slot"], slots, kind="table")
        if not (has_one.any() or edited.any()):
            return
        old = self._rows[edited][["slot", "sound", "started"]].tolist()
        starts = {(slot, _samples_played(sound)): started for slot, sound, started in old}
        new = [
            _row(slot, sound, starts.get((slot, _samples_played(sound)), np.nan))
            for slot, sound in zip(slots[has_one].tolist(), sounds[has_one], strict=True)
        ]
        self._rows = np.concatenate([self._rows[~edited], np.array(new, _ROW)])
        self._ranked_until = 0.0

    def _loudest(self, time: float, listener: Vec3) -> list[int]:
        """Starts and stops sounds as they are shown and hidden. Returns those in range, by row."""
        scene, rows = self._scene, self._rows
        slots = rows["slot"].astype(np.intp)
        on = np.where(rows["while_hidden"], scene.placed[slots], scene.shown[slots])
        rows["started"] = np.where(on, np.fmin(rows["started"], time), np.nan)
        rows["ended"] &= on
        away = scene.world[:, :, 3][slots] - listener
        distances = np.sqrt(np.einsum("ni,ni->n", away, away))
        heard = np.flatnonzero(on & ~rows["ended"] & (distances < rows["range"]))
        if len(heard) <= MOST_PLAYING:
            return list(heard.tolist())
        near = rows["near"][heard]
        loudness = rows["volume"][heard] * near / np.maximum(distances[heard], near)
        loudness[np.isin(slots[heard], self._slots, kind="table")] *= _PLAYING_BONUS
        best = np.argpartition(-loudness, min(_MOST_CANDIDATES, len(heard) - 1))[:_MOST_CANDIDATES]
        return list(heard[best[np.argsort(-loudness[best])]].tolist())

    def _ready(self, candidates: list[int], time: float) -> Iterator[Playing]:
        """Leaves out those that have ended. One whose file is still loading waits to start."""
        rows, assets = self._rows, self._scene.assets
        for row, (slot, sound, *_, started) in zip(
            candidates, rows[candidates].tolist(), strict=True
        ):
            playing = Playing(slot, sound, started)
            if not sound.file:
                yield playing
            elif not isinstance(audio := assets.get(sound.file), Audio):
                rows["started"][row] = np.nan
            elif sound.loop or playing.seconds_in(time) < audio.duration:
                yield playing
            else:
                rows["ended"][row] = True


def _row(slot: int, sound: Sound, started: float) -> tuple[object, ...]:
    near, range_ = (sound.near, sound.range) if sound.positional else (_EVERYWHERE, _EVERYWHERE)
    return slot, sound, sound.volume, max(near, 1e-3), range_, sound.while_hidden, False, started


def _samples_played(sound: Sound) -> tuple[object, ...]:
    """A change to any of these starts a sound again. A change of volume does not."""
    return sound.file, sound.recipe, sound.pitch, sound.loop, sound.offset
