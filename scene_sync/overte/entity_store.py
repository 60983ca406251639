"""The entities of a world, in Overte's own terms, and their translation for a publisher."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import IDENTITY, Quat
from worldbridge.cache.errors import AssetError
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.motion import Motion
from worldbridge.scene_sync.components.visuals import MaterialOverride
from worldbridge.scene_sync.overte import material_entities
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties, defaults_of, is_finite
from worldbridge.scene_sync.overte.translate import TranslationContext, key_of, motion_of, translate
from worldbridge.scene_sync.overte.visuals import is_supported
from worldbridge.scene_sync.source.publisher import Publisher


@dataclass(slots=True)
class _Item:
    kind: str
    values: Properties
    key: int
    motion: Motion | None = None
    expires: float | None = None


class EntityStore:
    """Collects changes until `publish`. Times are seconds on the server's clock."""

    def __init__(self, publisher: Publisher, context: TranslationContext) -> None:
        self._publisher, self._context = publisher, context
        self._items: dict[bytes, _Item] = {}
        self._changed: dict[bytes, bool] = {}
        """For each changed entity, whether more than its movement changed."""
        self._children: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """The entities under each parent, which may be a person."""
        self._materials: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """Those of them that are Material entities."""
        self._unconfirmed: set[bytes] = set()
        self._deadlines: list[tuple[float, bytes]] = []
        self._files: dict[str, material_entities.MaterialFile | None] = {}
        self._waiting: defaultdict[str, set[bytes]] = defaultdict(set)
        self.wanted: list[str] = []
        """Material files for the owner to fetch and `provide`. The owner clears the list."""
        self.worn: set[bytes] = set()
        """The entities that came with people, which no entity server will confirm."""
        self.attach: Callable[[bytes, Entity, Properties], Entity] | None = None
        """Attaches a translated entity to the person who wears or holds it, if anyone does."""
        self.on_script: Callable[[bytes, str], None] = lambda identity, script: None
        """Is told when an entity's script is to be loaded anew. An empty one means none."""

    def __contains__(self, identity: bytes) -> bool:
        return identity in self._items

    @property
    def next_expiry(self) -> float | None:
        return self._deadlines[0][0] if self._deadlines else None

    def merge(
        self, identity: bytes, kind: str, given: Properties, created: float, age: float = 0.0
    ) -> None:
        """Takes all or some of an entity's properties. Its movement is `age` seconds old."""
        self._unconfirmed.discard(identity)
        item = self._items.get(identity)
        if item is None or item.kind != kind:
            self.erase(identity)
            self._publisher.limits.check(
                "entities", len(self._items) + 1, "the world has {} entities"
            )
            item = self._items[identity] = _Item(kind, defaults_of(kind).copy(), key_of(identity))
            self._changed[identity] = True
        values = item.values
        changed = {name: value for name, value in given.items() if values[name] != value}
        for name, value in list(changed.items()):
            if not is_finite(value) or (value is None and name != "parentID"):
                changed[name] = default = defaults_of(kind)[name]
                if default is not None:
                    label = given.get("name") or values["name"] or f"a {kind} entity"
                    self._context.warn(
                        f"{label}: its {name} is not finite, so the default stands in"
                    )
                if values[name] == default:
                    del changed[name]
        if not changed:
            return
        if kind == "Material" or "parentID" in changed:
            self._detach(identity, item)
        values |= changed
        if "script" in changed or "scriptTimestamp" in changed:
            self.on_script(identity, values["script"])
        if values["parentID"]:
            self._children[values["parentID"]].add(identity)
        if kind == "Material" and values["parentID"]:
            self._materials[values["parentID"]].add(identity)
            self._changed[values["parentID"]] = True
        if "lifetime" in changed:
            item.expires = created + values["lifetime"] if values["lifetime"] >= 0 else None
            if item.expires is not None:
                heapq.heappush(self._deadlines, (item.expires, identity))
        if not changed.keys().isdisjoint(MOVEMENT):
            item.motion = motion_of(values, age, lambda: self._world_rotation(values["parentID"]))
        only_moved = changed.keys() <= MOVEMENT.keys() and kind != "Zone"  # its sky turns with it
        self._changed[identity] = self._changed.get(identity, False) or not only_moved

    def erase(self, identity: bytes) -> None:
        if item := self._items.pop(identity, None):
            self._detach(identity, item)
            self.worn.discard(identity)
            self.on_script(identity, "")
            self._publisher.remove(item.key)

    def refresh(self, identity: bytes) -> None:
        """Has an entity translated again, because `attach` would now change it."""
        self._changed[identity] = True

    def refresh_children(self, parent: bytes) -> None:
        self._changed |= dict.fromkeys(self._children.get(parent, ()), True)

    def expect_everything_again(self) -> None:
        self._unconfirmed = self._items.keys() - self.worn

    def drop_unconfirmed(self) -> None:
        """Erases whatever has not been merged since `expect_everything_again`."""
        for identity in self._unconfirmed:
            self.erase(identity)
        self._unconfirmed = set()

    def unpublish_absent_entities(self) -> None:
        """Removes from the publisher what an earlier store put there and this one lacks."""
        for key in self._publisher.entities.keys() - {item.key for item in self._items.values()}:
            self._publisher.remove(key)

    def provide(self, url: str, file: material_entities.MaterialFile) -> None:
        self._files[url] = file
        self._changed |= dict.fromkeys(self._waiting.pop(url, ()), True)

    def expire(self, now: float) -> None:
        while self._deadlines and self._deadlines[0][0] <= now:
            when, identity = heapq.heappop(self._deadlines)
            if (item := self._items.get(identity)) and item.expires == when:
                self.erase(identity)

    def publish(self) -> None:
        changed, self._changed = self._changed, {}
        for identity, fully in changed.items():
            if (item := self._items.get(identity)) is None:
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
                overrides = self._overrides(identity, item)
                entity = translate(
                    identity, item.kind, values, item.motion, overrides, self._context
                )
                if self.attach:
                    entity = self.attach(identity, entity, values)
            self._publisher.put(entity)

    def summary(self) -> str | None:
        """A warning that counts the entities which we cannot show, if there are any."""
        kinds = Counter(item.kind for item in self._items.values() if not is_supported(item.kind))
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        return (
            f"some entities are of types that are not shown or heard: {listed}" if kinds else None
        )

    def _detach(self, identity: bytes, item: _Item) -> None:
        parent = item.values["parentID"]
        if identity in self._materials.get(parent, ()):
            self._changed[parent] = True
        for index in (self._children, self._materials):
            index[parent].discard(identity)
            if not index[parent]:
                del index[parent]

    def _overrides(self, identity: bytes, item: _Item) -> list[MaterialOverride]:
        own = item.kind == "Material" and not item.values["parentID"]
        if not own and identity not in self._materials:
            return []

        def lookup(url: str) -> material_entities.MaterialFile | None:
            if url not in self._files:
                self._files[url] = None
                self.wanted.append(url)
            if self._files[url] is None:
                self._waiting[url].add(identity)
            return self._files[url]

        found: list[MaterialOverride] = []
        sources = [identity] if own else sorted(self._materials[identity])
        for values in sorted((self._items[i].values for i in sources), key=lambda v: v["priority"]):
            try:
                found += material_entities.overrides_of(values, self._context.base, lookup)
            except AssetError as error:
                self._context.warn(str(error))
        return found

    def _world_rotation(self, identity: bytes) -> Quat:
        rotation = IDENTITY
        for _ in range(self._publisher.limits.depth):
            if (item := self._items.get(identity)) is None:
                break
            rotation = maths.multiply(maths.normalised(item.values["rotation"]), rotation)
            identity = item.values["parentID"]
        return rotation
