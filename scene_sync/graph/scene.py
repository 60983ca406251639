"""The scene graph: what the server has sent, with local changes laid over it.

`apply` takes in the server's changes, and `write` makes local ones. The server's last value of each
field is remembered, so a local value gives way only when the server sends a different one. Both
mark slots as dirty, and `update` then derives world matrices, boxes and visibility.
"""

import itertools
import sys
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.parallel import in_parallel
from worldbridge.base.vectors import Vec3
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.model import Model
from worldbridge.scene_sync.components.entity import COMPONENTS, LABELS, Entity, WorldInfo
from worldbridge.scene_sync.components.environment import Environment
from worldbridge.scene_sync.graph import hierarchy
from worldbridge.scene_sync.graph.assets import SceneAssets, Use
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import Columns, as_slots
from worldbridge.scene_sync.graph.component_assets import ComponentAssets, images_of, sounds_of
from worldbridge.scene_sync.graph.component_layers import COMPONENT_TOPICS, ComponentLayers
from worldbridge.scene_sync.graph.emissions import Emissions
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.parents import Parents
from worldbridge.scene_sync.graph.poses import Poses
from worldbridge.scene_sync.graph.renderables import Renderables
from worldbridge.scene_sync.graph.rows import write_rows
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, ROW, SCALE, Delta

_TRANSFORM_COLUMNS = {
    "position": POSITION,
    "rotation": ROTATION,
    "scale": SCALE,
    "transform": slice(None),
}
_ARRAY_TOPICS = {
    "visible": Topic.LOCAL,
    "size": Topic.FIT,
    "offset": Topic.FIT,
    "colour": None,
    "pose": None,
    "masked": None,
    "glow": None,
}
"""The other arrays that `write` accepts, each with the topic that it notifies besides MOVED."""
_MOVERS = ("behaviours", "motion")
"""The components that move an entity in every frame."""


class Scene(Columns):
    """The entities of one world. Methods take one slot, or an array that holds none twice."""

    def __init__(self, limits: Limits | None = None) -> None:
        super().__init__()
        self.limits = limits or Limits()
        self.info = WorldInfo()
        self.environment: Environment = self.info.environment
        """The world's environment, as the zones around the viewer change it."""
        self.complete = False
        """Whether the whole world has arrived at least once."""
        self.assets = SceneAssets()
        self.renderables = Renderables(self, self.assets)
        self.poses: Poses | None = None
        """None until an entity is first posed."""
        self.emissions = Emissions(self)
        self._component_assets = ComponentAssets(self, self.assets)
        self.warnings: list[str] = []
        """New warnings. Whoever shows them clears the list."""
        self._parents, self._components = Parents(self), ComponentLayers(self)
        self._said_too_deep = False
        self._unconfirmed: set[int] = set()
        self._local_keys = itertools.count(-2, -1)
        self._local_count = 0
        self._claims: dict[int, str] = {}
        """The owner of each claimed slot."""

    def __len__(self) -> int:
        """Counts the world's own entities, without the local ones."""
        return len(self.slots) - self._local_count

    @property
    def settled(self) -> bool:
        """Whether every renderable is up to date, and every need for an asset has been taken up."""
        changed = self.assets.changed or self._component_assets.changes
        return not changed and self.renderables.settled

    def find(self, name: str) -> int | None:
        found = np.flatnonzero(self.values["name"][: self.count] == name)
        return int(found[self.key[found].argmin()]) if len(found) else None

    def served_slots(self) -> Slots:
        """Returns the slots of the world's own entities in key order, without what people wear."""
        own, worn = self.alive & (self.key >= 0), np.flatnonzero(self.worn).tolist()
        for slot in worn:
            if own[slot]:
                own[slot] = False
                worn += self.children(slot)
        slots = as_slots(np.flatnonzero(own))
        return slots[np.argsort(self.key[slots])]

    def position(self, slot: int) -> Vec3:
        """Returns the entity's origin in world space."""
        x, y, z = self.world[slot, :, 3].tolist()
        return x, y, z

    def model_matrix(
        self, slot: int, world: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """Returns the 3 × 4 matrix from the entity's model to world space, or through `world`."""
        world = self.world[slot] if world is None else world
        linear, (scale, shift) = world[:, :3], self.fit[slot]
        return np.column_stack([linear * scale, linear @ shift + world[:, 3]])

    def expect_everything_again(self) -> None:
        """Starts a resync. Whatever the new source has not sent when it completes is removed."""
        self._unconfirmed = {key for key in self.slots if key >= 0}

    def apply(self, delta: Delta) -> None:
        if delta.info is not None:
            if delta.info.environment != self.info.environment:
                self.environment = delta.info.environment
                self.assets.require(Use("environment"), images_of(self.environment))
            self.assets.require(Use("ambience"), sounds_of(delta.info))
            self.info = delta.info
        self._remove(delta.removed)
        columns = {type(column).__name__: column for column in delta.columns}
        moving = {key for name in _MOVERS if name in columns for key in columns[name].keys}
        keys = self._write_rows(delta.rows, moving) if delta.rows else []
        if delta.labels:
            labelled, ids, names, kinds = zip(*delta.labels, strict=True)
            slots = as_slots([self.slots[key] for key in labelled])
            self.values["id"][slots], self.values["name"][slots] = ids, names
            self.values["kind"][slots] = list(map(sys.intern, kinds))
        if self._unconfirmed:
            self._confirm(keys, {name: column.keys for name, column in columns.items()})
        for name, column in columns.items():
            values = np.fromiter(column.values, object, len(column.values))[column.picks]
            self._components.write_served(name, [self.slots[key] for key in column.keys], values)
        if delta.complete:
            self._remove(list(self._unconfirmed))
            self._unconfirmed, self.complete = set(), True

    def write(self, slots: ArrayLike, **fields: Any) -> None:
        """Changes entities in the local layer. Each field holds until the server changes it.

        These take one value for all the slots, or one for each:
        - `position`, `rotation` and `scale`, or all ten numbers at once as `transform`;
        - `visible`, `size`, `offset` and `colour`;
        - `pose`, `masked` and `glow`, which only affect drawing and which no server knows.

        A component, named as in `Entity`, takes one value for all. None takes it away.
        """
        slots = as_slots(slots)
        placed = dirty = False
        for name, value in fields.items():
            if columns := _TRANSFORM_COLUMNS.get(name):
                # A slice indexes much faster than an array.
                rows = slice(one := slots.item(), one + 1) if len(slots) == 1 else slots
                self.local[rows, columns] = self.pose[rows, columns] = value
                placed = True
            elif name in COMPONENT_TOPICS:
                self._components.write_local(name, slots, value)
            elif name in _ARRAY_TOPICS:
                getattr(self, name)[slots] = value
                dirty = True
                if topic := _ARRAY_TOPICS[name]:
                    self.notify(topic, slots)
            else:
                raise TypeError(f"{name} is not a field that can be written to the scene")
        if placed:
            self.notify(Topic.LOCAL, slots)
        if placed or dirty:
            self.mark_dirty(slots)

    def set_joints(
        self, slots: ArrayLike, rotations: ArrayLike, hips: ArrayLike = 0, mouths: ArrayLike = 0
    ) -> NDArray[np.float32]:
        """Poses entities until their models change, and returns where their joints then are.

        Each has a row of each argument, for the skeleton of `renderables.of(slot).model`:
        - `rotations`, (entities, joints, 4): absolute, like `Skeleton.rotations`. A joint that is
          given zeros, or is past the row's end, turns with its parent. Spare columns are ignored.
        - `hips`, (entities, 3): how far the hips are from rest, in the model's frame.
        - `mouths`: how far each is open, from 0 to 1.

        The result is (entities, joints, 3), in each model's frame; zeros where it has no skeleton.
        """
        slots = as_slots(slots)
        self.poses = self.poses or Poses(self, self.renderables)
        return self.poses.set(slots, rotations, hips, mouths)

    def claim(self, slot: int, owner: str) -> None:
        """Holds off the server's changes to the transform, while `owner` moves the entity.

        It takes over any earlier claim, as when a thing passes from one hand to the other.
        """
        self._claims[slot], self.claimed[slot] = owner, True

    def end_claim(self, slot: int, owner: str) -> None:
        """Applies the latest value of each field that the server changed during the claim.

        It does nothing if another owner has taken over, or the entity has been removed.
        """
        if self._claims.get(slot) == owner:
            fields = itertools.compress(("position", "rotation", "scale"), self.deferred[slot])
            if latest := {name: self.served[slot, _TRANSFORM_COLUMNS[name]] for name in fields}:
                self.write(slot, **latest)
                self.notify(Topic.SERVED, as_slots(slot))
            self._drop_claim(slot)

    def add_local(
        self, entity: Entity, model: Model | None = None, *, tangible: bool = False
    ) -> int:
        """Adds an entity that no server knows, and returns its slot. `model` is its geometry."""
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
        for name in LABELS:
            self.values[name][slot] = getattr(entity, name)
        given = {name: value for name in COMPONENTS if (value := getattr(entity, name)) is not None}
        self.write(slot, **(given | {"geometry": model} if model else given))
        return slot

    def remove_local(self, slot: int) -> None:
        self._local_count -= 1
        self._remove([int(self.key[slot])])

    def update(self) -> None:
        """Brings renderables, world matrices, boxes and visibility up to date."""
        self.renderables.update()
        if self._component_assets.changes.batches:
            self._component_assets.update()
        if self._dirty.batches:
            self._propagate(self._dirty.take())

    def _propagate(self, dirty: Slots) -> None:
        extents = self.fit, self.renderable, self.renderables.bounds, self.boxes
        columns = self.links, self.pose, self.visible, self.world, self.shown, self.placed, extents
        linked = in_parallel(len(dirty), lambda part: hierarchy.place_lone(dirty[part], *columns))
        relinked, self._parents.relinked = self._parents.relinked, False
        if any(linked):
            count = hierarchy.propagate(
                dirty,
                *columns,
                self.own_visibility,
                self.limits.depth,
                self._marks,
                self._changed,
                self._depths,
            )
            dirty = self._changed[:count]
            if relinked:
                self._warn_if_too_deep(self._depths[:count].max(initial=0))
        self.notify(Topic.MOVED, dirty.copy())

    def _warn_if_too_deep(self, depth: int) -> None:
        if depth > self.limits.depth and not self._said_too_deep:
            self._said_too_deep = True
            self.warnings.append(
                "some entities are not shown: their parents form a cycle, or a chain "
                f"over the limit of {self.limits.depth:,} levels (limits.depth)"
            )

    def _write_rows(self, packed: bytes, moving: Container[int] = ()) -> list[int]:
        """Stores packed rows, creating entities as needed, and returns their keys."""
        rows = np.frombuffer(packed, ROW)
        keys: list[int] = rows["key"].tolist()
        if new := [key for key in keys if key not in self.slots]:
            self._allocate(new, moving)
        slots = as_slots([self.slots[key] for key in keys])
        resized, reparented = np.empty_like(slots), np.empty_like(slots)
        resizes, reparentings = write_rows(
            rows,
            slots,
            self.key,
            self.parent_key,
            (self.served, self.local, self.pose),
            (self.served_visible, self.visible),
            (self.served_appearance, self.size, self.offset, self.colour),
            (self.claimed, self.deferred),
            resized,
            reparented,
        )
        if reparentings:
            changed = reparented[:reparentings]
            self._parents.change(slots[changed].tolist(), rows["parent"][changed].tolist())
        self._parents.adopt_orphans(new)
        self.notify(Topic.FIT, resized[:resizes])
        unclaimed = slots[~self.claimed[slots]] if self._claims else slots
        self.notify(Topic.SERVED, unclaimed)
        self.notify(Topic.LOCAL, unclaimed)
        self.mark_dirty(slots)
        return keys

    def _remove(self, keys: list[int]) -> None:
        slots = [self.slots.pop(key) for key in keys if key in self.slots]
        if slots:
            self._parents.unlink(slots)
            for slot in self._claims.keys() & slots if self._claims else ():
                self._drop_claim(slot)
            self._components.forget(slots)
            self._release(as_slots(slots))

    def _drop_claim(self, slot: int) -> None:
        del self._claims[slot]
        self.claimed[slot] = self.deferred[slot] = False

    def _confirm(self, keys: list[int], sent: dict[str, list[int]]) -> None:
        """Notes the entities that a resync has sent, and clears the components that it left out.

        A new source cannot report a component that was removed before it started.
        """
        again = self._unconfirmed.intersection(keys)
        self._unconfirmed -= again
        for name in COMPONENTS:
            slots = [self.slots[key] for key in again.difference(sent.get(name, ()))]
            self._components.write_served(name, slots, np.empty(len(slots), object))
