"""What each emitter has emitted lately, from which its living particles follow.

No particle is stored. An emitter numbers its particles as they are born, and a particle's place is
a function of its number and its age. Its past is a few spans of time, each with the way that it
launched particles then, and where it was at the span's two ends. One that stays still has a single
span. Moving or editing it starts another, so the particles in the air carry on as they were.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns
from worldbridge.scene_sync.graph.emitter_rows import LAUNCH, LOOK, launch_of, look_of

_SPANS_IN_A_LIFE = 32
_LONG_AGO, _STILL_OPEN = -1e9, np.inf
_OPENING_SECONDS = 5.0
"""Emitters that appear this soon are part of the scenery, and have been running all along."""
_JUST_BEFORE = 1e-6
FOLLOWS = {"pose": 0, "position": 1, "nothing": 2}

SPAN = np.dtype(
    [
        *((name, "<i4") for name in ("slot", "texture", "follows")),
        ("edited", "?"),  # `next` waits for a span of its own
        *((name, "<f8") for name in ("began", "ended", "moved")),
        ("phase", "<f8"),  # phase + rate × time particles have been born
        ("burst", "<f8"),  # when they are all born, or NaN
        ("poses", "<f8", (2, 3, 4)),  # at `began` and at `moved`
        ("launch", LAUNCH),
        ("next", LAUNCH),
        ("look", LOOK),
    ],
    align=True,
)


class Emissions:
    def __init__(self, columns: Columns) -> None:
        self._changes = columns.track(Topic.EMITTER)
        self._known: dict[int, tuple[int, Emitter, float]] = {}
        """For each slot: its key, its emitter, and when that appeared."""
        self._opened: float | None = None
        self._time = 0.0
        self._resting: tuple[NDArray[np.int32], bytes] | None = None
        """The slots and their matrices, while every span is open and none has been edited."""
        self.spans: NDArray[Any] = np.zeros(0, SPAN)
        self.textures: list[AssetRef | None] = []
        """Those that the spans refer to by index."""

    def advance(self, scene: Columns, time: float) -> None:
        """Notes the emitters as they are at this world time."""
        if self._opened is None:
            self._opened = self._time = time
        if self._changes:
            self._read(scene, time, settled=time - self._opened > _OPENING_SECONDS)
        if len(self.spans) and time > self._time and not self._is_resting(scene):
            self._extend(scene, time)
        self._time = time

    def replay_times(self, scene: Columns, time: float) -> list[float]:
        """The times to advance through before a jump to this one, so that trails are whole."""
        self.advance(scene, self._time)
        survivals = self.spans["launch"]["survival"][self.spans["follows"] != FOLLOWS["pose"]]
        if time <= self._time or not len(survivals):
            return []
        # Each size of lifetime needs steps of its own size.
        reaches = np.unique(np.exp2(np.ceil(np.log2(np.maximum(survivals, 1.0)))))
        times = time - np.unique(np.outer(reaches, np.linspace(1, 0, _SPANS_IN_A_LIFE, False)))
        return [float(earlier) for earlier in times[::-1] if earlier > self._time]

    def _is_resting(self, scene: Columns) -> bool:
        resting = self._resting
        return resting is not None and scene.world.take(resting[0], 0).tobytes() == resting[1]

    def _read(self, scene: Columns, time: float, *, settled: bool) -> None:
        slots, emitters = self._changes.take(), scene.values["emitter"]
        present = slots[emitters[slots].astype(bool)].tolist()
        gone = list((self._known.keys() & slots.tolist()) - set(present)) if self._known else []
        if not (present or gone):
            return
        self._resting = None
        for slot in gone:
            del self._known[slot]
        added = []
        for slot in present:
            key, emitter = int(scene.key[slot]), emitters[slot]
            old_key, old, appeared = self._known.get(slot, (None, emitter, time))
            steady = emitter.burst_at is None and old.burst_at is None
            if key == old_key and steady and appeared < time:
                self._edit(slot, key, emitter)
            else:
                gone.append(slot)
                span = first_span(emitter, key, time if settled else _LONG_AGO)
                span["slot"], span["poses"] = slot, scene.world[slot]
                span["texture"], appeared = self._texture_number(emitter), time
                added.append(span)
            self._known[slot] = key, emitter, appeared
        if gone:
            kept = np.ones(scene.count, np.bool_)
            kept[gone] = False
            self.spans = _joined(self.spans[kept[self.spans["slot"]]], *added)
        if len(self.textures) > 1 or not len(self.spans):
            used, self.spans["texture"] = np.unique(self.spans["texture"], return_inverse=True)
            self.textures = [self.textures[number] for number in used.tolist()]

    def _edit(self, slot: int, key: int, emitter: Emitter) -> None:
        """A new look shows on every particle at once. A new launch is for those yet to be born."""
        spans, launch = self.spans, launch_of(emitter)
        own = np.flatnonzero(spans["slot"] == slot)
        spans["look"][own] = look_of(emitter, key)
        spans["texture"][own] = self._texture_number(emitter)
        spans["follows"][own] = FOLLOWS[emitter.follows]
        latest = own[-1]
        spans["next"][latest] = launch
        spans["edited"][latest] = launch.tobytes() != spans["launch"][latest].tobytes()

    def _texture_number(self, emitter: Emitter) -> int:
        if emitter.texture not in self.textures:
            self.textures.append(emitter.texture)
        return self.textures.index(emitter.texture)

    def _extend(self, scene: Columns, time: float) -> None:
        """Brings the open spans up to this time, and starts new ones where something changed."""
        spans, before = self.spans, self._time
        rows = np.flatnonzero(spans["ended"] == _STILL_OPEN)
        now, follows = scene.world[spans["slot"][rows]], spans["follows"][rows]
        differs = now != spans["poses"][rows, 1]
        moved = differs[:, :, :3].any(axis=(1, 2)) & (follows != FOLLOWS["pose"])
        moved |= differs[:, :, 3].any(axis=1) & (follows == FOLLOWS["nothing"])
        if (changed := moved | spans["edited"][rows]).any():
            lasted = before - spans["began"][rows]
            ending = changed & (lasted * _SPANS_IN_A_LIFE >= spans["launch"]["survival"][rows])
            if ending.any():
                following = _following(spans[rows[ending]], before)
                spans["ended"][rows[ending]] = before
                rows[ending] = len(spans) + np.arange(len(following))
                spans = _joined(spans, following)
            spans["moved"][rows[moved]] = time
        spans["poses"][rows, 1] = now
        if (
            len(rows) < len(spans)
            and (dead := spans["ended"] + spans["launch"]["survival"] < time).any()
        ):
            spans = spans[~dead]
        self.spans, resting = spans, len(rows) == len(spans) and not changed.any()
        self._resting = (spans["slot"].copy(), now.tobytes()) if resting else None


def first_span(emitter: Emitter, key: int, began: float = _LONG_AGO) -> NDArray[Any]:
    span = np.zeros(1, SPAN)
    span["launch"] = span["next"] = launch_of(emitter)
    span["look"], span["follows"] = look_of(emitter, key), FOLLOWS[emitter.follows]
    span["began"], span["moved"], span["ended"] = began, began, _STILL_OPEN
    span["burst"] = np.nan if emitter.burst_at is None else emitter.burst_at
    if began != _LONG_AGO:
        span["phase"] = -began * span["launch"]["rate"].astype(float) - _JUST_BEFORE
    return span


def _following(spans: NDArray[Any], time: float) -> NDArray[Any]:
    """Turns copies of spans that end at this time into those that carry on from them."""
    rate = spans["launch"]["rate"].astype(float)
    born = spans["phase"] + rate * time
    # One that was switched off emits as soon as it is switched on.
    born = np.where(rate > 0, born, np.floor(born) + 1 - _JUST_BEFORE)
    spans["launch"], spans["edited"] = spans["next"], False
    spans["phase"] = born - spans["launch"]["rate"].astype(float) * time
    spans["began"] = spans["moved"] = time
    spans["poses"][:, 0] = spans["poses"][:, 1]
    return spans


def _joined(*spans: NDArray[Any]) -> NDArray[Any]:
    """Joins them as bytes, which is far quicker than field by field."""
    return np.concatenate([part.view(np.uint8) for part in spans]).view(SPAN)
