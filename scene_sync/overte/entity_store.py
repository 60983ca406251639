"""The entities of a world, in Overte's own terms, and their translation for a publisher."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import IDENTITY, Quat
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import MaterialOverride
from worldbridge.scene_sync.overte import material_entities
from worldbridge.scene_sync.overte.grab.rules import mark_of
from worldbridge.scene_sync.overte.item import Item
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties, defaults_of, is_finite
from worldbridge.scene_sync.overte.translate import TranslationContext, key_of, motion_of, translate
from worldbridge.scene_sync.overte.visuals import is_supported
from worldbridge.scene_sync.source.publisher import Publisher

_RARELY_USED = ("density", "gravity", "cloneLifetime")
"""These matter only once an entity is thrown or cloned, so a bad value is worth no warning."""


class EntityStore:
    """Collects changes until `publish`. Times are seconds on the server's clock."""

    def __init__(self, publisher: Publisher, context: TranslationContext) -> None:
        self._publisher, self._context = publisher, context
        self.items: dict[bytes, Item] = {}
        self._changed: dict[bytes, bool] = {}
        """For each changed entity, whether more than its movement changed."""
        self._children: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """The entities under each parent, which may be a person."""
        self._materials: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """Those of them that are Material entities."""
        self._unconfirmed: set[bytes] = set()
        self._deadlines: list[tuple[float, bytes]] = []
        self._files = material_entities.MaterialFiles()
        self.wanted = self._files.wanted
        """Material files for the owner to fetch and `provide`. The owner clears the list."""
        self.worn: set[bytes] = set()
        """The entities that came with people, which no entity server will confirm."""
        self.attach: Callable[[bytes, Entity, Properties], Entity] | None = None
        """Attaches a translated entity to the person who wears or holds it, if anyone does."""
        self.on_script: Callable[[bytes, str], None] = lambda identity, script: None
        """Is told when an entity's script is to be loaded anew. An empty one means none."""
        self.deleted: set[bytes] = set()
        """The server's entities that scripts have deleted. A resync does not bring them back."""
        self.watchers: list[Callable[[bytes, Iterable[str] | None], None]] = []
        """Each is told which properties changed, or None when an entity comes or goes."""
        self.now = 0.0
        """The time of the last `expire`."""

    def __contains__(self, identity: bytes) -> bool:
        return identity in self.items

    @property
    def next_expiry(self) -> float | None:
        return self._deadlines[0][0] if self._deadlines else None

    def merge(
        self, identity: bytes, kind: str, given: Properties, created: float, age: float = 0.0
    ) -> None:
        """Takes all or some of a server's properties. The movement is `age` seconds old."""
        self._unconfirmed.discard(identity)
        if identity in self.deleted:
            return
        item = self.items.get(identity)
        if item is None or item.kind != kind or item.added:
            item = self.create(identity, kind, created)
        elif item.served:
            self.refresh(identity)
        could_be_taken, given = item.can_be_taken, item.accept(given)
        self._refresh_grabbing(identity, could_be_taken)
        if "lifetime" in self.write(identity, given, age):
            lifetime = item.values["lifetime"]
            item.expires = created + lifetime if lifetime >= 0 else None
            if item.expires is not None:
                heapq.heappush(self._deadlines, (item.expires, identity))

    def create(self, identity: bytes, kind: str, created: float) -> Item:
        """Makes an entity with default properties. Raises LimitError if there are too many."""
        self.erase(identity)
        self._publisher.limits.check("entities", len(self.items) + 1, "the world has {} entities")
        item = Item(kind, defaults_of(kind).copy(), key_of(identity), created)
        self.items[identity], self._changed[identity] = item, True
        self.refresh_children(identity)
        for watcher in self.watchers:
            watcher(identity, None)
        return item

    def write(self, identity: bytes, given: Properties, age: float = 0.0) -> Properties:
        """Sets properties, whoever gave them. Returns those that changed."""
        item = self.items[identity]
        kind, values = item.kind, item.values
        changed = {name: value for name, value in given.items() if values[name] != value}
        for name, value in list(changed.items()):
            if value is None or not is_finite(value):
                changed[name] = default = defaults_of(kind)[name]
                if default is not None and name not in _RARELY_USED:
                    label = given.get("name") or values["name"] or f"a {kind} entity"
                    self._context.warn(
                        f"{label}: its {name} is not finite, so the default stands in"
                    )
                if values[name] == default:
                    del changed[name]
        if not changed:
            return changed
        if kind == "Material" or "parentID" in changed:
            self._detach(identity, item)
        could_be_taken = item.can_be_taken
        values |= changed
        self._refresh_grabbing(identity, could_be_taken)
        if "script" in changed or "scriptTimestamp" in changed:
            self.on_script(identity, values["script"])
        if values["parentID"]:
            self._children[values["parentID"]].add(identity)
        if kind == "Material" and values["parentID"]:
            self._materials[values["parentID"]].add(identity)
            self._changed[values["parentID"]] = True
        if not changed.keys().isdisjoint(MOVEMENT):
            item.motion = motion_of(values, age, lambda: self._world_rotation(values["parentID"]))
        only_moved = changed.keys() <= MOVEMENT.keys() and kind != "Zone"  # its sky turns with it
        self._changed[identity] = self._changed.get(identity, False) or not only_moved
        for watcher in self.watchers:
            watcher(identity, changed)
        return changed

    def erase(self, identity: bytes) -> None:
        """Removes an entity, with whatever scripts have added under it."""
        self.deleted.discard(identity)
        removed = [identity]
        for one in removed:
            if item := self.items.pop(one, None):
                removed += (child for child in self.children_of(one) if self._is_added(child))
                self._detach(one, item)
                self.refresh_children(one)
                self.worn.discard(one)
                self.on_script(one, "")
                self._publisher.remove(item.key)
                for watcher in self.watchers:
                    watcher(one, None)

    def children_of(self, parent: bytes) -> list[bytes]:
        return sorted(self._children.get(parent, ()))

    def refresh(self, identity: bytes) -> None:
        """Has an entity translated again, because `attach` would now change it."""
        self._changed[identity] = True

    def refresh_children(self, parent: bytes) -> None:
        self._changed |= dict.fromkeys(self._children.get(parent, ()), True)

    def expect_everything_again(self) -> None:
        served = {identity for identity, item in self.items.items() if not item.added}
        self._unconfirmed = (served | self.deleted) - self.worn

    def drop_unconfirmed(self) -> None:
        """Erases whatever has not been merged since `expect_everything_again`."""
        for identity in self._unconfirmed:
            self.erase(identity)
        self._unconfirmed = set()

    def unpublish_absent_entities(self) -> None:
        """Removes from the publisher what an earlier store put there and this one lacks."""
        for key in self._publisher.entities.keys() - {item.key for item in self.items.values()}:
            self._publisher.remove(key)

    def provide(self, url: str, file: material_entities.MaterialFile) -> None:
        self._changed |= dict.fromkeys(self._files.provide(url, file), True)

    def expire(self, now: float) -> None:
        self.now = now
        while self._deadlines and self._deadlines[0][0] <= now:
            when, identity = heapq.heappop(self._deadlines)
            if (item := self.items.get(identity)) and item.expires == when:
                self.erase(identity)

    def publish(self) -> None:
        changed, self._changed = self._changed, {}
        for identity, fully in changed.items():
            if (item := self.items.get(identity)) is None or (item.taken_at and not fully):
                continue
            values = item.values
            # The publisher blanks and hides an entity that strays too far, so that one is redone.
            old = None if fully else self._publisher.entities[item.key]
            if old and old.visible and not old.attachment:
                rotation = maths.normalised(values["rotation"])
                entity = structs.replace(
                    old, position=values["position"], rotation=rotation, motion=item.motion
                )
            else:
                entity = self._translated(identity, item)
            self._publisher.put(entity)

    def summary(self) -> str | None:
        """A warning that counts the entities which we cannot show, if there are any."""
        kinds = Counter(item.kind for item in self.items.values() if not is_supported(item.kind))
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        return (
            f"some entities are of types that are not shown or heard: {listed}" if kinds else None
        )

    def _translated(self, identity: bytes, item: Item) -> Entity:
        values, local = item.values, item.added or bool(item.served)
        # Our extension's triggers act on the host and travel unasked, so no script may write it.
        if item.added:
            values = values | {"userData": "", "localOnly": True}  # no server mixes its sound
        elif item.served and "userData" in item.served:
            values = values | {"userData": item.served["userData"]}
        overrides = self._overrides(identity, item)
        parent = self.items.get(values["parentID"])
        grabbable = item.can_be_taken
        mark = mark_of(
            values, grabbable=grabbable, parent_grabbable=bool(parent and parent.can_be_taken)
        )
        ours = bool(item.taken_at) or (grabbable and self._context.simulates and not item.added)
        values, motion = (values | item.taken_at, None) if item.taken_at else (values, item.motion)
        entity = translate(
            identity, item.kind, values, motion, overrides, self._context, grabbable=mark, ours=ours
        )
        if item.added and entity.zone:  # in Overte, only a domain's own zones rule on flying
            entity = structs.replace(entity, zone=structs.replace(entity.zone, flight=None))
        if local:
            entity = structs.replace(entity, scripted=True)
        return self.attach(identity, entity, values) if self.attach else entity

    def _refresh_grabbing(self, identity: bytes, could_be_taken: bool) -> None:
        if self.items[identity].can_be_taken != could_be_taken:
            self.refresh(identity)
            self.refresh_children(identity)

    def _is_added(self, identity: bytes) -> bool:
        return identity in self.items and self.items[identity].added

    def _detach(self, identity: bytes, item: Item) -> None:
        parent = item.values["parentID"]
        if identity in self._materials.get(parent, ()):
            self._changed[parent] = True
        for index in (self._children, self._materials):
            index[parent].discard(identity)
            if not index[parent]:
                del index[parent]

    def _overrides(self, identity: bytes, item: Item) -> list[MaterialOverride]:
        own = item.kind == "Material" and not item.values["parentID"]
        if not own and identity not in self._materials:
            return []
        context, lookup = self._context, partial(self._files.lookup, identity)
        found: list[MaterialOverride] = []
        sources = [identity] if own else sorted(self._materials[identity])
        for values in sorted((self.items[i].values for i in sources), key=lambda v: v["priority"]):
            found += material_entities.overrides_of(values, context.base, lookup, context.warn)
        return found

    def _world_rotation(self, identity: bytes) -> Quat:
        rotation = IDENTITY
        for _ in range(self._publisher.limits.depth):
            if (item := self.items.get(identity)) is None:
                break
            rotation = maths.multiply(maths.normalised(item.values["rotation"]), rotation)
            identity = item.values["parentID"]
        return rotation
