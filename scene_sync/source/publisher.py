"""Turns what a source puts into deltas for the scene.

It keeps each entity as it is now, and a queue of those that have changed since they were sent.
A delta takes keys from the front of that queue. An entity that changes again keeps its place, so
a flood of changes never makes the queue longer than the world.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, MutableMapping
from operator import attrgetter
from typing import Any

import numpy as np

from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import (
    COMPONENTS,
    LABELS,
    PLACEMENT,
    Entity,
    WorldInfo,
)
from worldbridge.scene_sync.source.delta import COLUMN_TYPES, ROW, Delta
from worldbridge.scene_sync.source.messages import ConnectionStatus, FromSource, OthersMoved
from worldbridge.scene_sync.source.moves import OthersMoves
from worldbridge.scene_sync.source.outbox import Outbox
from worldbridge.scene_sync.source.packed_entities import PackedEntities
from worldbridge.scene_sync.source.peer_poses import PeerPoses
from worldbridge.scene_sync.source.room_events import RoomEventQueue

_placement, _labels, _components = (attrgetter(*names) for names in (PLACEMENT, LABELS, COMPONENTS))
_NONE = (None,) * len(COMPONENTS)
_FARTHEST = 1e9
# What each kind of change costs the frame process, where moving one entity costs 1.
_NEW_RENDERABLE_COST, _NEW_VALUE_COST, _CHANGE_COST = 70, 30, 4
_MOST_RENDERABLES = 1 << 16
_MOST_UNPACKED = 1 << 17
"""A world with more entities trades a little speed for memory."""


class Publisher:
    """A source's entities, description and messages, until `cut` takes them as a delta."""

    def __init__(self, limits: Limits, warn: Callable[[str], None] = lambda _: None) -> None:
        self.limits, self._warn = limits, warn
        self.entities: MutableMapping[int, Entity] = {}
        self.info = WorldInfo()
        self.on_change: Callable[[], None] = lambda: None
        self.on_report: Callable[[], None] = lambda: None
        """Called for a new status, which should not wait."""
        self.peer_poses = PeerPoses()
        self.others_moves = OthersMoves()
        self.room_events = RoomEventQueue()
        self.superseded: dict[int, Entity | None] = {}
        """For each key in the queue, the entity as it was last sent, if it was."""
        self._sent_info: WorldInfo | None = None
        self._sent_renderables: set[int] = set()
        self._queue: deque[int] = deque()
        self._outbox: Outbox[FromSource] = Outbox()
        self._following: list[tuple[int, FromSource]] = []
        """Messages that follow changes, each with how much of the queue it still waits for."""
        self._reported: ConnectionStatus | None = None
        """The last report, unless the source has called `complete` since."""
        self._wants_complete = False
        self._changes_until_complete: int | None = None
        """How much of the queue a `complete` still waits for, if one does."""

    @property
    def pending(self) -> bool:
        """Whether `cut` has anything to give."""
        waiting = self._outbox or self.peer_poses or self.others_moves or self.room_events
        return bool(waiting) or self._world_changed

    @property
    def _world_changed(self) -> bool:
        described = self.info != (self._sent_info or WorldInfo())
        return bool(self._queue) or self._wants_complete or described

    @property
    def _failed(self) -> bool:
        return self._reported is not None and self._reported.state == "failed"

    def put(self, entity: Entity) -> None:
        """Adds or replaces an entity. Raises LimitError if there would be too many."""
        self._put(entity)

    def _put(self, entity: Entity) -> None:
        if entity.key not in self.entities:
            self.limits.check("entities", len(self.entities) + 1, "the world has {} entities")
        numbers = (*entity.position, *entity.rotation, *entity.scale, *entity.size, *entity.offset)
        if not math.hypot(*numbers, *entity.colour) < _FARTHEST:
            self._warn(f"{entity.name or entity.id} is not shown: its place or size is not finite")
            labels = dict(zip(LABELS, _labels(entity), strict=True))
            entity = Entity(key=entity.key, parent=entity.parent, visible=False, **labels)
        self._enqueue(entity.key)
        self.entities[entity.key] = entity
        if len(self.entities) > _MOST_UNPACKED and isinstance(self.entities, dict):
            self.entities = PackedEntities(self.entities)
        self.on_change()

    def remove(self, key: int) -> None:
        if key in self.entities:
            self._enqueue(key)
            del self.entities[key]
            self.on_change()

    def replace(self, entities: Iterable[Entity]) -> None:
        """Makes these entities the whole world, and calls `complete`."""
        given = {entity.key: entity for entity in entities}
        for key in self.entities.keys() - given.keys():
            self.remove(key)
        for key, entity in given.items():
            if self.entities.get(key) != entity:
                self._put(entity)
        self.complete()

    def describe(self, info: WorldInfo) -> None:
        self.info = info
        self.on_change()

    def complete(self) -> None:
        """Says that every entity has now been put. The world is live once they have arrived."""
        self._wants_complete = True
        if not self._failed:
            self._reported = None
        self.on_change()

    def emit(self, message: FromSource) -> None:
        """Sends a message to the world with the next delta."""
        self._outbox.put(message)
        self.on_change()

    def emit_after_changes(self, message: FromSource) -> None:
        """Sends a message once the changes that are queued now have gone."""
        if self._queue:
            self._following.append((len(self._queue), message))
        else:
            self.emit(message)

    def report(self, status: ConnectionStatus) -> None:
        """Says that the world is not live. A failure is final; the rest hold until `complete`."""
        if not self._failed:
            self._reported = status
            self.emit(status)
            self.on_report()

    def cut(self, cost_limit: int = 1 << 62) -> Delta:
        """Takes every message, and the oldest changes up to the cost of moving so many entities."""
        # Messages alone carry no description: a restarted source's blank one would erase the last.
        delta = self._cut_changes(cost_limit) if self._world_changed else Delta()
        if delta.complete and self._reported is None:
            self._outbox.put(ConnectionStatus("live"))
        delta.messages = self._outbox.take()
        if self.peer_poses:
            delta.messages.append(self.peer_poses.take())
        # A room's events wait for the entities that they name, and its moves wait for both.
        if self.room_events and not self._queue:
            delta.messages.append(self.room_events.take())
        behind = self.room_events.in_use and (self.room_events or self._queue)
        if self.others_moves and not behind:
            delta.messages.append(OthersMoved(self.others_moves.take()))
        return delta

    def _cut_changes(self, cost_left: int) -> Delta:
        # `complete` waits only for the changes that are queued now. A busy source always has more.
        if self._wants_complete and self._changes_until_complete is None:
            self._wants_complete, self._changes_until_complete = False, len(self._queue)
        delta = Delta(info=None if self.info == self._sent_info else self.info)
        self._sent_info = self.info
        rows, done = [], 0
        columns: dict[str, tuple[dict[Any, int], list[int], list[int]]] = {}
        while self._queue and cost_left > 0:
            key, done = self._queue.popleft(), done + 1
            new, old = self.entities.get(key), self.superseded.pop(key)
            if new is None:
                if old:
                    delta.removed.append(key)
                    cost_left -= _CHANGE_COST
                continue
            if old is None or _placement(new) != _placement(old):
                transform = (*new.position, *new.rotation, *new.scale)
                rows.append(
                    (key, new.parent, transform, new.size, new.offset, new.colour, new.visible)
                )
                cost_left -= 1
            if old is None or _labels(new) != _labels(old):
                delta.labels.append((key, new.id, new.name, new.kind))
                cost_left -= _CHANGE_COST
            now, before = _components(new), _components(old) if old else _NONE
            if now != before:
                cost_left -= _NEW_RENDERABLE_COST * self._needs_new_renderable(new)
                for name, value, previous in zip(COMPONENTS, now, before, strict=True):
                    if value != previous:
                        values, keys, picks = columns.setdefault(name, ({}, [], []))
                        cost_left -= _CHANGE_COST if value in values else _NEW_VALUE_COST
                        keys.append(key)
                        picks.append(values.setdefault(value, len(values)))
        if not self._queue:
            self.superseded = {}  # an emptied dictionary keeps its memory
        following, self._following = self._following, []
        for left, message in following:
            if left > done:
                self._following.append((left - done, message))
            else:
                self._outbox.put(message)
        delta.rows = np.array(rows, ROW).tobytes()
        delta.columns = [COLUMN_TYPES[n](list(v), k, p) for n, (v, k, p) in columns.items()]
        if self._changes_until_complete is not None:
            self._changes_until_complete -= done
            if self._changes_until_complete <= 0:
                delta.complete, self._changes_until_complete = True, None
        return delta

    def _needs_new_renderable(self, entity: Entity) -> bool:
        """Guesses whether the scene will have to build a renderable for the entity."""
        if (
            digest := hash((entity.geometry, entity.material, entity.text))
        ) in self._sent_renderables:
            return False
        if len(self._sent_renderables) >= _MOST_RENDERABLES:
            self._sent_renderables.clear()
        self._sent_renderables.add(digest)
        return True

    def _enqueue(self, key: int) -> None:
        """Call it before the entity changes."""
        if key not in self.superseded:
            self.superseded[key] = self.entities.get(key)
            self._queue.append(key)
