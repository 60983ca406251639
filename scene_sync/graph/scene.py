"""The scene graph: what the server says, with what happened here laid over it."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.model import Model
from worldbridge.scene_sync.components.entity import (
    COMPONENTS,
    LABELS,
    NO_PARENT,
    Entity,
    WorldInfo,
)
from worldbridge.scene_sync.components.environment import Environment
from worldbridge.scene_sync.graph import hierarchy
from worldbridge.scene_sync.graph.columns import ChangeTracker, Columns
from worldbridge.scene_sync.graph.hierarchy import FIRST_CHILD, MISSING, NEXT, ROOT, Slots
from worldbridge.scene_sync.graph.renderables import Renderables
from worldbridge.scene_sync.graph.rows import write_rows
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, ROW, SCALE, Delta


def as_slots(slots: ArrayLike) -> Slots:
    return np.asarray(slots, np.int32).reshape(-1)


class Scene(Columns):
    """Methods take one slot, or an array that holds none twice. `update` derives the rest."""

    def __init__(self, limits: Limits | None = None) -> None:
        super().__init__()
        self.limits = limits or Limits()
        self.info = WorldInfo()
        self.environment: Environment = self.info.environment
        """The world's own, or as zones change it around the viewer."""
        self.complete = False
        """The whole world has arrived, at least once."""
        self.slots: dict[int, int] = {}
        """By key."""
        self.renderables = Renderables(self)
        self.warnings: list[str] = []
        """New ones; whoever shows them clears the list."""
        self._said_too_deep = False
        self._dirty = ChangeTracker([])
        self._orphans: defaultdict[int, set[int]] = defaultdict(set)
        self._unconfirmed: set[int] = set()
        self._local_keys = itertools.count(-2, -1)
        self._local_count = 0

    def __len__(self) -> int:
        """The world's own entities, without local ones."""
        return len(self.slots) - self._local_count

    def find(self, name: str) -> int | None:
        found = np.flatnonzero(self.values["name"][: self.count] == name)
        return int(found[self.key[found].argmin()]) if len(found) else None

    def served_slots(self) -> Slots:
        """Those of the world's own entities, in key order."""
        slots = as_slots(np.flatnonzero(self.alive & (self.key >= 0)))
        return slots[np.argsort(self.key[slots])]

    def children(self, slot: int) -> list[int]:
        found, child = [], int(self.links[slot, FIRST_CHILD])
        while child >= 0:
            found.append(child)
            child = int(self.links[child, NEXT])
        return found

    def position(self, slot: int) -> Vec3:
        """Of its origin, in world space."""
        x, y, z = self.world[slot, :, 3].tolist()
        return x, y, z

    def model_matrix(self, slot: int) -> NDArray[np.float64]:
        """(3, 4): from its form's model to world space."""
        linear, (scale, shift) = self.world[slot, :, :3], self.fit[slot]
        return np.column_stack([linear * scale, linear @ shift + self.world[slot, :, 3]])

    def expect_everything_again(self) -> None:
        """A new source is starting. What it has not sent when it completes is gone."""
        self._unconfirmed = {key for key in self.slots if key >= 0}

    def apply(self, delta: Delta) -> None:
        if delta.info is not None:
            if delta.info.environment != self.info.environment:
                self.environment = delta.info.environment
            self.info = delta.info
        self._remove(delta.removed)
        keys = self._write_rows(delta.rows) if delta.rows else []
        if delta.labels:
            labelled, *labels = zip(*delta.labels, strict=True)
            slots = [self.slots[key] for key in labelled]
            for name, column in zip(LABELS, labels, strict=True):
                self.values[name][slots] = column
        if self._unconfirmed:
            self._confirm(keys, delta)
        for column in delta.columns:
            values = np.fromiter(column.values, object, len(column.values))[column.picks]
            self._assign(type(column).__name__, [self.slots[key] for key in column.keys], values)
        if delta.complete:
            self._remove(list(self._unconfirmed))
            self._unconfirmed, self.complete = set(), True

    def override(
        self,
        slots: ArrayLike,
        *,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        visible: ArrayLike | None = None,
    ) -> None:
        """Writes the local layer. Each field holds until the server changes its own value."""
        slots = as_slots(slots)
        for columns, value in ((POSITION, position), (ROTATION, rotation), (SCALE, scale)):
            if value is not None:
                self.local[slots, columns] = self.pose[slots, columns] = value
        if visible is not None:
            self.visible[slots] = visible
        self.notify("local", slots)
        self.mark_dirty(slots)

    def mark_dirty(self, slots: ArrayLike) -> None:
        """Call after writing `pose`, `colour` or `masked` in place."""
        if len(slots := as_slots(slots)):
            self._dirty.note(slots)

    def add_local(
        self, entity: Entity, model: Model | None = None, *, tangible: bool = False
    ) -> int:
        """Adds something that no server knows, with a key of its own. `model` is its geometry."""
        self._local_count += 1
        key = next(self._local_keys)
        transform = (*entity.position, *entity.rotation, *entity.scale)
        row = (
            key,
            entity.parent,
            transform,
            entity.size,
            entity.offset,
            entity.colour,
            entity.visible,
        )
        self._write_rows(np.array([row], ROW).tobytes())
        slot = self.slots[key]
        self.tangible[slot] = tangible
        given = {
            name: value
            for name in LABELS + COMPONENTS
            if (value := getattr(entity, name)) is not None
        }
        self.change_local(slot, **(given | {"geometry": model} if model else given))
        return slot

    def change_local(self, slot: int, **fields: Any) -> None:
        """Sets a local entity's components, `size`, `offset` or `colour`."""
        slots = as_slots(slot)
        for name, value in fields.items():
            if name in self.values:
                self.values[name][slot] = value
                self.notify(name, slots)
            else:
                getattr(self, name)[slot] = value
                self.notify("fit" if name != "colour" else name, slots)
                self.mark_dirty(slots)

    def remove_local(self, slot: int) -> None:
        self._local_count -= 1
        self._remove([int(self.key[slot])])

    def update(self) -> None:
        """Brings forms, world matrices, boxes and visibility up to date."""
        self.renderables.update()
        if not self._dirty:
            return
        count = hierarchy.propagate(
            self._dirty.take(),
            self.links,
            self.pose,
            self.visible,
            self.own_visibility,
            self.world,
            self.shown,
            self.placed,
            self._marks,
            self.limits.depth,
            self._changed,
            self._depths,
            (self.fit, self.renderable, self.renderables.bounds, self.boxes),
        )
        self.notify("moved", self._changed[:count].copy())
        if not self._said_too_deep and self._depths[:count].max(initial=0) > self.limits.depth:
            self._said_too_deep = True
            self.warnings.append(
                "some entities are not shown: their parents form a cycle, or a chain "
                f"over the limit of {self.limits.depth:,} levels (limits.depth)"
            )

    def _write_rows(self, packed: bytes) -> list[int]:
        """Returns their keys."""
        rows = np.frombuffer(packed, ROW)
        keys: list[int] = rows["key"].tolist()
        if new := [key for key in keys if key not in self.slots]:
            self.slots.update(zip(new, self._allocate(len(new)).tolist(), strict=True))
        slots = as_slots([self.slots[key] for key in keys])
        resized, reparented = np.empty_like(slots), np.empty_like(slots)
        resizes, reparentings = write_rows(
            rows,
            slots,
            self.key,
            self.parent_key,
            (self.served, self.local, self.pose),
            (self.served_visible, self.visible),
            (self.size, self.offset, self.colour),
            resized,
            reparented,
        )
        adopted = [slot for key in new for slot in self._orphans.pop(key, ())]
        if (moved := reparented[:reparentings].tolist()) or adopted:
            self._forget_orphans(moved)
            self.parent_key[slots] = rows["parent"]
            self._relink(list({*moved, *adopted}))
        self.notify("fit", resized[:resizes])
        self.notify("served", slots)
        self.notify("local", slots)
        self.mark_dirty(slots)
        return keys

    def _relink(self, slots: list[int]) -> None:
        parents = []
        for slot, key in zip(slots, self.parent_key[slots].tolist(), strict=True):
            parents.append(ROOT if key == NO_PARENT else self.slots.get(key, MISSING))
            if parents[-1] == MISSING:
                self._orphans[key].add(slot)
        hierarchy.relink(self.links, as_slots(slots), as_slots(parents))
        self.notify("parent", as_slots(slots))
        self.mark_dirty(slots)

    def _forget_orphans(self, slots: list[int]) -> None:
        for slot, key in zip(slots, self.parent_key[slots].tolist(), strict=True):
            if key in self._orphans:
                self._orphans[key].discard(slot)
                if not self._orphans[key]:
                    del self._orphans[key]

    def _remove(self, keys: list[int]) -> None:
        slots = [self.slots.pop(key) for key in keys if key in self.slots]
        if slots:
            self._forget_orphans(slots)
            self.parent_key[slots] = NO_PARENT
            self._relink(slots)
            self._relink([child for slot in slots for child in self.children(slot)])
            self._release(as_slots(slots))

    def _assign(self, name: str, slots: list[int], values: NDArray[Any]) -> None:
        """An identical value is no news, so that a resync re-arms and restarts nothing."""
        changed = self.values[name][slots] != values
        self.values[name][slots] = values
        self.notify(name, as_slots(slots)[changed])
        if name == "own_visibility":
            self.own_visibility[slots] = values.astype(bool)
            self.mark_dirty(slots)

    def _confirm(self, keys: list[int], delta: Delta) -> None:
        """A new source does not know of components that were taken away while there was none."""
        again = self._unconfirmed.intersection(keys)
        self._unconfirmed -= again
        sent = {type(column).__name__: column.keys for column in delta.columns}
        for name in COMPONENTS:
            slots = [self.slots[key] for key in again.difference(sent.get(name, ()))]
            self._assign(name, slots, np.empty(len(slots), object))
