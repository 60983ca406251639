"""The scene's storage: arrays indexed by slot, and trackers that collect the slots that change."""

from collections import defaultdict
from enum import StrEnum, auto
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.components.entity import COMPONENTS, LABELS
from worldbridge.scene_sync.graph.hierarchy import Slots

T = TypeVar("T", bound=np.generic)
NO_SLOTS: Slots = np.empty(0, np.int32)
_FIRST_CAPACITY = 16_384  # growing copies every column, which costs a frame several milliseconds
_PREPARED_AT_ONCE = 3


def grown(array: NDArray[T], length: int, fill: Any = 0) -> NDArray[T]:
    """Returns the array if it is long enough, or else a longer copy with room to spare."""
    if len(array) >= length:
        return array
    shape = (max(length, 2 * len(array)), *array.shape[1:])
    larger = np.empty(shape, object) if fill is None else np.zeros(shape, array.dtype)
    if fill:
        larger[len(array) :] = fill
    larger[: len(array)] = array
    return larger


def _grown_column(name: str, array: NDArray[Any], length: int) -> NDArray[Any]:
    return grown(array, length, None if array.dtype == object else -1 if name == "links" else 0)


def distinct(batches: list[Slots]) -> Slots:
    """Returns the union of batches, each of which holds no slot twice."""
    if len(batches) < 2:
        return batches[0] if batches else NO_SLOTS
    slots = np.sort(np.concatenate(batches))
    return slots.compress(np.concatenate([[True], slots[1:] != slots[:-1]]))


class Topic(StrEnum):
    """A kind of change that a tracker can follow."""

    SERVED = auto()
    """A row arrived from the source."""
    LOCAL = auto()
    """The local transform or visibility was written, or a row may have replaced it."""
    FIT = auto()
    """The size or offset changed."""
    RENDERABLE = auto()
    """What the entity draws changed, or how that is fitted to its box."""
    MOVED = auto()
    """The world matrix, colour or fit changed, or whether the entity is drawn."""
    REMOVED = auto()

    # One for each component of `Entity`.
    GEOMETRY = auto()
    MATERIAL = auto()
    PLAYBACK = auto()
    TEXT = auto()
    LIGHT = auto()
    EMITTER = auto()
    SOUND = auto()
    ZONE = auto()
    ONLY_IN_ZONES = auto()
    OWN_VISIBILITY = auto()
    NO_SHADOW = auto()
    BILLBOARD = auto()
    MOTION = auto()
    BEHAVIOURS = auto()
    MODULATIONS = auto()
    TRIGGERS = auto()
    BODY = auto()
    BREAKABLE = auto()
    GRABBABLE = auto()
    SURFACE = auto()
    ATTACHMENT = auto()
    SCRIPTED = auto()


class ChangeTracker:
    """Collects the slots that change, until its owner takes them."""

    def __init__(self, batches: list[Slots]) -> None:
        self.batches = batches
        """Code that runs several times a frame tests this, which is faster than `__bool__`."""

    def __bool__(self) -> bool:
        return bool(self.batches)

    def note(self, slots: Slots) -> None:
        self.batches.append(slots)
        if len(self.batches) > 64:
            self.batches = [distinct(self.batches)]

    def clear(self) -> bool:
        """Forgets the changes, and returns whether there were any. It is cheaper than `take`."""
        batches, self.batches = self.batches, []
        return bool(batches)

    def take(self) -> Slots:
        batches, self.batches = self.batches, []
        return distinct(batches)


class Columns:
    """An array for each field. Growth replaces the arrays, so look them up in each frame."""

    def __init__(self) -> None:
        self.count = 0
        """Every slot in use is below this."""
        self.alive = np.zeros(0, np.bool_)
        self.generation = np.zeros(0, np.int32)
        """A number that rises when the slot is emptied, so that its reuse can be noticed."""
        self.key = np.zeros(0, np.int64)
        """The entity's key, which is below -1 for a local entity."""
        self.parent_key = np.zeros(0, np.int64)
        self.links = np.zeros((0, 4), np.int32)

        # A transform has three layers: as the server sent it, as written here, and as animated.
        self.served = np.zeros((0, 10))
        self.local = np.zeros((0, 10))
        self.pose = np.zeros((0, 10))
        self.served_visible = np.zeros(0, np.bool_)
        self.visible = np.zeros(0, np.bool_)
        self.served_appearance = np.zeros((0, 10), np.float32)
        """The size, offset and colour that the server last sent."""
        self.claimed = np.zeros(0, np.bool_)
        self.deferred = np.zeros((0, 3), np.bool_)
        """Whether the server has changed the position, rotation and scale during a claim."""
        self.own_visibility = np.zeros(0, np.bool_)
        self.size = np.zeros((0, 3), np.float32)
        self.offset = np.zeros((0, 3), np.float32)
        self.colour = np.zeros((0, 4), np.float32)
        self.glow = np.zeros((0, 2), np.float32)
        """Factors for the light that its materials emit, and for the intensity of its light."""
        self.tangible = np.zeros(0, np.bool_)
        """False for pointers, captions and the like, which rays and bodies pass through."""
        self.worn = np.zeros(0, np.bool_)
        """True for what a person wears, which is no part of the world."""
        self.masked = np.zeros(0, np.bool_)
        """True where a zone keeps a shown entity from being drawn. Children do not inherit it."""

        # Derived by `Scene.update`.
        self.world = np.zeros((0, 3, 4))
        self.placed = np.zeros(0, np.bool_)
        self.shown = np.zeros(0, np.bool_)
        self.renderable = np.zeros(0, np.int32)
        """An index into `Scene.renderables`; 0 draws nothing."""
        self.fit = np.zeros((0, 2, 3), np.float32)
        """A point p of its model lies at p × fit[0] + fit[1] in the entity's frame."""
        self.boxes = np.zeros((0, 2, 3))
        """The least and greatest corner of what it draws, in world space."""
        self._marks = np.zeros(0, np.uint8)
        self._changed, self._depths = np.zeros(0, np.int32), np.zeros(0, np.int32)

        self.values: dict[str, NDArray[Any]] = {n: np.empty(0, object) for n in LABELS + COMPONENTS}
        """Each label and component, by its name in `Entity`."""
        self._prepared: list[NDArray[Any]] = []
        self._free: list[int] = []
        self._dirty = ChangeTracker([])
        self._trackers: defaultdict[Topic, list[ChangeTracker]] = defaultdict(list)

    def track(self, *topics: Topic) -> ChangeTracker:
        """Returns a tracker that starts with every slot in use. Removals always reach it."""
        in_use = np.flatnonzero(self.alive).astype(np.int32)
        tracker = ChangeTracker([in_use] if len(in_use) else [])
        for topic in (*topics, Topic.REMOVED):
            self._trackers[topic].append(tracker)
        return tracker

    def untrack(self, tracker: ChangeTracker) -> None:
        for trackers in self._trackers.values():
            trackers[:] = [other for other in trackers if other is not tracker]

    def notify(self, topic: Topic, slots: Slots) -> None:
        if len(slots):
            for tracker in self._trackers[topic]:
                tracker.note(slots)

    def mark_dirty(self, slots: Slots) -> None:
        """Reports slots whose `pose` or `fit` a kernel wrote in place. Other code uses `write`."""
        if len(slots):
            self._dirty.note(slots)

    def allocate_spare_capacity(self) -> bool:
        """Allocates a few columns ahead of need, and returns whether any were left to allocate.

        Allocating all at once would take half a frame.
        """
        unmade = [] if len(self.alive) else self._columns()[len(self._prepared) :]
        for owner, name in unmade[:_PREPARED_AT_ONCE]:
            self._prepared.append(_grown_column(name, owner[name], _FIRST_CAPACITY))
        return bool(unmade)

    def _columns(self) -> list[tuple[dict[str, Any], str]]:
        places = ((owner, name) for owner in (vars(self), self.values) for name in owner)
        return [(owner, name) for owner, name in places if isinstance(owner[name], np.ndarray)]

    def _grow(self) -> None:
        for owner, name in self._columns():
            array = self._prepared.pop(0) if self._prepared else owner[name]
            owner[name] = _grown_column(name, array, max(self.count, _FIRST_CAPACITY))

    def _allocate(self, count: int) -> Slots:
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        start, self.count = self.count, self.count + count - len(reused)
        if self.count > len(self.alive):
            self._grow()
        slots = np.array([*reused, *range(start, self.count)], np.int32)
        self.alive[slots] = self.tangible[slots] = True
        self.served[slots] = self.served_appearance[slots] = np.nan
        self.parent_key[slots] = -1
        self.glow[slots] = 1
        self.served_visible[slots] = self.visible[slots] = True
        return slots

    def _release(self, slots: Slots) -> None:
        for flags in (self.alive, self.visible, self.own_visibility, self.shown, self.masked):
            flags[slots] = False
        self.worn[slots] = False
        for array in self.values.values():
            array[slots] = None
        self.generation[slots] += 1
        self._free += slots.tolist()
        self.notify(Topic.REMOVED, slots)
