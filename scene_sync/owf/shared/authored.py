"""A revision as the host checks requests against it. Each check raises why it fails."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import DecodeError, json

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.triggers import Action, Host, Trigger
from worldbridge.scene_sync.owf.entities import translate
from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.triggers import follow_acts
from worldbridge.scene_sync.owf.values import FormatError
from worldbridge.scene_sync.source.sharing import FractureArgs

_MARGIN = 10_000.0
"""The metres beyond its entities that count as the world. The host knows no model's size."""


class RequestError(WorldbridgeError):
    """The room refuses a guest's request."""


class AuthoredWorld:
    """Entities are translated when first asked for, so a save costs little however large."""

    def __init__(self, revision: Revision) -> None:
        self._raw = revision.entities
        self._entities: dict[int, Entity] = {}

    def __contains__(self, key: int) -> bool:
        return key in self._raw

    def changed_in(self, revision: Revision) -> list[int]:
        """The entities that another revision changes or removes."""
        return [key for key, raw in self._raw.items() if revision.entities.get(key) != raw]

    def entity(self, key: int) -> Entity:
        if key not in self._entities:
            if key not in self._raw:
                raise RequestError("there is no such entity")
            self._entities[key] = translate(self._raw[key], AssetRef, lambda _: None)
        return self._entities[key]

    def named(self, name: str) -> int:
        if name not in self._names:
            raise RequestError(f"no entity is called '{name}'")
        return self._names[name]

    def lineage(self, key: int) -> Iterator[Entity]:
        """The entity, and then its ancestors."""
        yield self.entity(key)
        while (key := self._raw[key].get("parent", -1)) in self._raw:
            yield self.entity(key)

    def subtrees(self, keys: Iterable[int]) -> list[int]:
        """The entities and their descendants."""
        found = list(keys)
        for key in found:
            found += self._children.get(key, ())
        return list(dict.fromkeys(found))

    def trigger(self, key: int, index: int) -> Trigger:
        triggers = self.entity(key).triggers or ()
        if not 0 <= index < len(triggers):
            raise RequestError("the entity has no such trigger")
        return triggers[index]

    def resolve(self, key: int, action: Action) -> tuple[int, Action]:
        """The entity that an action works on, and the action that an `act` stands for."""
        try:
            names, action = follow_acts(action)
        except FormatError as error:
            raise RequestError(f"its act action is not valid: {error}") from None
        return [key, *map(self.named, names)][-1], action

    def fracture(self, key: int, action: Host) -> tuple[int, FractureArgs]:
        """The entity that a `fracture` action breaks, and how."""
        try:
            args = json.decode(action.args, type=FractureArgs)
        except DecodeError as error:
            raise RequestError(f"its fracture action is not valid: {error}") from None
        return key if args.entity is None else self.named(args.entity), args

    def check_movable(self, key: int, *, by_hand: bool) -> None:
        """What is dynamic can be pushed even if it cannot be picked up."""
        entity = self.entity(key)
        dynamic = entity.body is not None and entity.body.kind == "dynamic"
        grabbable = entity.grabbable.allowed if entity.grabbable else dynamic
        if not (grabbable or (dynamic and not by_hand)):
            raise RequestError("it is not grabbable")

    def check_breakable(self, key: int) -> None:
        if not any(entity.breakable for entity in self.lineage(key)):
            raise RequestError("it is not breakable")

    def check_inside(self, point: Vec3, child: int = -1) -> None:
        """The point is in world space or, with `child`, in the frame of that entity's parent."""
        distance = math.hypot(*point)
        if distance > self._radius and child >= 0:
            _, *ancestors = self.lineage(child)
            distance *= math.prod(min(map(abs, entity.scale)) for entity in ancestors)
        if not distance <= self._radius:
            raise RequestError("that is outside the world")

    @cached_property
    def _radius(self) -> float:
        places = (raw.get("transform", {}).get("position", ()) for raw in self._raw.values())
        return _MARGIN + 2 * max((math.hypot(*(place or ())) for place in places), default=0.0)

    @cached_property
    def _names(self) -> dict[str, int]:
        return {raw["name"]: key for key, raw in self._raw.items()}

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        children = defaultdict(list)
        for key, raw in self._raw.items():
            children[raw.get("parent")].append(key)
        return children
