"""The scene's storage: an array for each field, indexed by slot."""

from collections import defaultdict
from collections.abc import Container
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.scene_sync.components.entity import COMPONENTS, LABELS
from worldbridge.scene_sync.graph.changes import ChangeTracker, Topic
from worldbridge.scene_sync.graph.hierarchy import FIRST_CHILD, NEXT, Slots
from worldbridge.scene_sync.graph.slot_pool import SlotPool

T = TypeVar("T", bound=np.generic)
NO_SLOTS: Slots = np.empty(0, np.int32)
_FIRST_CAPACITY = 16_384  # growing copies every column, which costs a frame several milliseconds
_PREPARED_AT_ONCE = 3


def as_slots(slots: ArrayLike) -> Slots:
    return np.asarray(slots, np.int32).reshape(-1)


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


def _all_none(length: int) -> NDArray[Any]:
    """Returns a read-only column that takes no memory."""
    return np.broadcast_to(np.array(None), length)


def _grown_column(name: str, array: NDArray[Any], length: int) -> NDArray[Any]:
    if not array.flags.writeable:
        return array if len(array) >= length else _all_none(max(length, 2 * len(array)))
    return grown(array, length, None if array.dtype == object else -1 if name == "links" else 0)


class Columns:
    """An array for each field. Growth replaces the arrays, so look them up in each frame."""

    def __init__(self) -> None:
        self.count = 0
        """Every slot in use is below this."""
        self.slots: dict[int, int] = {}
        """Each entity's slot, by its key."""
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

        self.values = {n: np.empty(0, object) for n in LABELS} | {
            n: _all_none(0) for n in COMPONENTS
        }
        """Each label and component, by its name in `Entity`. Most worlds use few components, so a
        column is replaced by a real one when it is first written."""
        self._prepared: list[NDArray[Any]] = []
        self._pool = SlotPool()
        self._dirty = ChangeTracker([])
        self._trackers: defaultdict[Topic, list[ChangeTracker]] = defaultdict(list)

    def children(self, slot: int) -> list[int]:
        found, child = [], int(self.links[slot, FIRST_CHILD])
        while child >= 0:
            found.append(child)
            child = int(self.links[child, NEXT])
        return found

    def writable(self, component: str) -> NDArray[Any]:
        """Returns the component's column, to store values in. Other code uses `Scene.write`."""
        if not self.values[component].flags.writeable:
            self.values[component] = np.empty(len(self.alive), object)
        return self.values[component]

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

    def _allocate(self, keys: list[int], moving: Container[int]) -> None:
        """Gives each key a slot. `moving` has the keys of those that move by themselves."""
        taken = self._pool.take(key in moving for key in keys)
        self.slots.update(zip(keys, taken, strict=True))
        slots, self.count = as_slots(taken), self._pool.end
        if self.count > len(self.alive):
            self._grow()
        self.alive[slots] = self.tangible[slots] = True
        self.served[slots] = self.served_appearance[slots] = np.nan
        self.parent_key[slots] = -1
        self.glow[slots] = 1
        self.served_visible[slots] = self.visible[slots] = True

    def _release(self, slots: Slots) -> None:
        for flags in (self.alive, self.visible, self.own_visibility, self.shown, self.masked):
            flags[slots] = False
        self.worn[slots] = False
        for array in self.values.values():
            if array.flags.writeable:
                array[slots] = None
        self.generation[slots] += 1
        self._pool.give_back(slots.tolist())
        self.notify(Topic.REMOVED, slots)
