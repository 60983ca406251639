"""A world as its author wrote it, and the edits that change it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeGuard

from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.owf.behaviours import with_references
from worldbridge.scene_sync.owf.values import LARGEST_ID, FormatError, Raw, Warn, variant

NEWEST_VERSION = 3
_MOST_FIELDS = 1000
"""The most that an edited entity or header may have, since each edit copies them all."""
_SETTERS = {
    "SetEnvironment": ("env", "environment"),
    "SetCamera": ("camera", "camera"),
    "SetAmbience": ("ambience", "ambience"),
}


class Changes(NamedTuple):
    ids: set[int]
    """Entities that came, went or changed."""
    header: bool


def is_id(value: Any) -> TypeGuard[int]:
    return type(value) is int and 0 <= value <= LARGEST_ID


def is_manifest(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("version", "meta", "entities"))


def read_entities(values: Any, limits: Limits, warn: Warn) -> dict[int, Raw]:
    """The entities by id, parents first. Any that would break the tree is mended or left out."""
    if not isinstance(values, list):
        raise FormatError("its entities are not a list")
    limits.check("entities", len(values), "the world has {} entities")
    entities: dict[int, Raw] = {}
    for index, value in enumerate(values):
        if not isinstance(value, dict) or not is_id(value.get("id")):
            warn(f"entity number {index + 1} in the list is left out: it has no whole-number id")
        elif value["id"] in entities:
            warn(f"{value.get('name')} is left out: another entity has the id {value['id']}")
        else:
            if not isinstance(value.get("name"), str | None):
                warn(f"entity {value['id']}: its name is ignored, because it is not text")
            entities[value["id"]] = _normalised(value)
    depths = depths_of(entities, warn)
    limits.check("depth", max(depths.values(), default=0), "the hierarchy is {} levels deep")
    return {id_: entities[id_] for id_ in depths}


def depths_of(entities: dict[int, Raw], warn: Warn) -> dict[int, int]:
    """Each entity's depth, parents first. A missing or cyclic parent is removed from its child."""
    depths: dict[int, int] = {}
    for id_ in entities:
        chain: dict[int, None] = {}
        depth = depths.get(id_, 0)
        while not depth:
            chain[id_] = None
            entity = entities[id_]
            parent = entity.get("parent")
            if parent is None:
                break
            if not is_id(parent) or parent not in entities or parent in chain:
                cycle = is_id(parent) and parent in chain
                fault = "its parents form a cycle" if cycle else f"its parent {parent} is missing"
                warn(f"{entity['name']} is shown without a parent: {fault}")
                entities[id_] = {key: value for key, value in entity.items() if key != "parent"}
                break
            id_, depth = parent, depths.get(parent, 0)
        for link in reversed(chain):
            depth = depths[link] = depth + 1
    return depths


def _normalised(entity: Raw) -> Raw:
    if None in entity.values():
        entity = {key: value for key, value in entity.items() if value is not None}
    name = entity.get("name")
    if not isinstance(name, str) or not name.strip():
        entity = entity | {"name": f"entity {entity['id']}"}
    return entity


class WorldDocument:
    """A manifest. Its entities form a tree, and refer to each other by id if they can."""

    def __init__(self, header: Raw, entities: Iterable[Raw], limits: Limits) -> None:
        self.header = header
        """Every key of the manifest but `entities`."""
        self.limits = limits
        self.entities: dict[int, Raw] = {}
        self.names: dict[str, int] = {}
        self.children: defaultdict[int | None, set[int]] = defaultdict(set)
        self._before: dict[int, Raw | None] = {}
        for entity in entities:
            self._store(entity["id"], entity)
        for id_, entity in self.entities.items():
            if "behaviors" in entity:
                self.entities[id_] = self._with_ids(entity)

    @classmethod
    def read(cls, manifest: Any, limits: Limits, warn: Warn) -> Self:
        if not is_manifest(manifest):
            raise FormatError("it is not a world manifest: it has no version, meta or entities")
        version = manifest.get("version")
        if type(version) is not int:
            raise FormatError("its manifest has no whole-number version")
        if version > NEWEST_VERSION:
            raise FormatError(
                f"its manifest is version {version}, and Worldbridge reads up to {NEWEST_VERSION}"
            )
        listed = manifest.get("entities")
        entities = read_entities([] if listed is None else listed, limits, warn)
        header = {k: v for k, v in manifest.items() if k != "entities" and v is not None}
        document = cls(header, entities.values(), limits)
        if len(document.names) < len(entities):
            for id_, entity in entities.items():
                if document.names[entity["name"]] != id_:
                    warn(f"more than one entity is called {entity['name']}")
        return document

    def apply(self, ops: Any) -> Changes:
        """Applies all of the edits, or raises and applies none. Other ops change nothing."""
        header, self._before = self.header, {}
        try:
            self._apply_all(ops)
        except BaseException as error:
            self.header = header
            for id_ in self._before:
                self._store(id_, None)
            for id_, entity in self._before.items():
                self._store(id_, entity)
            if isinstance(error, RecursionError):
                raise FormatError("its batches are nested too deeply") from None
            raise
        return Changes(set(self._before), self.header is not header)

    def _apply_all(self, ops: Any) -> None:
        if not isinstance(ops, list):
            raise FormatError("its ops are not a list")
        for op in ops:
            name, body = variant(op)
            match name, body:
                case "SpawnEntity", {"entity": {"id": id_} as entity} if is_id(id_):
                    if id_ in self.entities:
                        raise FormatError(f"SpawnEntity: the id {id_} is taken")
                    self.limits.check(
                        "entities", len(self.entities) + 1, "the world has {} entities"
                    )
                    self._put(dict(entity))
                case "DeleteEntity", {"id": id_}:
                    self._delete(self._find(id_)["id"])
                case "ModifyEntity", {"id": id_, "patch": dict(patch)}:
                    self._put(self._find(id_) | patch | {"id": id_})
                case "SpawnAudioEmitter" | "RemoveAudioEmitter", {"name": str(owner)}:
                    audio = body.get("audio") if name == "SpawnAudioEmitter" else None
                    self._put(self._find(self.names.get(owner, owner)) | {"audio": audio})
                case "ModifyWorld", {"patch": dict(patch)}:
                    self._describe(patch)
                case "Batch", {"ops": inner}:
                    self._apply_all(inner)
                case _, dict() if name in _SETTERS:
                    source, target = _SETTERS[name]
                    self._describe({target: body.get(source)})
                case "SpawnEntity" | "DeleteEntity" | "ModifyEntity" | "ModifyWorld" | "Batch", _:
                    raise FormatError(f"{name} is malformed")

    def _describe(self, patch: Mapping[str, Any]) -> None:
        merged = {**self.header, **patch, "entities": None}
        if len(merged) > _MOST_FIELDS:
            raise FormatError(f"the world has over {_MOST_FIELDS:,} top-level keys")
        self.header = {key: value for key, value in merged.items() if value is not None}

    def _find(self, id_: Any) -> Raw:
        if not is_id(id_) or id_ not in self.entities:
            raise FormatError(f"there is no entity {id_}")
        return self.entities[id_]

    def _put(self, entity: Raw) -> None:
        entity = _normalised(entity)
        id_, name = entity["id"], entity["name"]
        behaviours = entity.get("behaviors")
        if len(entity) + (len(behaviours) if isinstance(behaviours, list) else 0) > _MOST_FIELDS:
            raise FormatError(f"{name} has over {_MOST_FIELDS:,} keys and behaviours")
        old = self.entities.get(id_, {})
        if name != old.get("name") and name in self.names:
            raise FormatError(f"the name {name} is taken")
        if (ancestor := entity.get("parent")) != old.get("parent"):
            depth = 1
            while ancestor is not None:
                if ancestor == id_:
                    raise FormatError(f"{name} would be its own ancestor")
                ancestor, depth = self._find(ancestor).get("parent"), depth + 1
            self.limits.check("depth", depth, "the hierarchy is {} levels deep")
        self._change(id_, self._with_ids(entity))

    def _delete(self, root: int) -> None:
        subtree = [root]
        for id_ in subtree:
            subtree.extend(self.children.get(id_, ()))
        for id_ in subtree:
            self._change(id_, None)

    def _with_ids(self, entity: Raw) -> Raw:
        return with_references(
            entity,
            lambda target: self.names.get(target, target) if isinstance(target, str) else target,
        )

    def _change(self, id_: int, entity: Raw | None) -> None:
        self._before.setdefault(id_, self.entities.get(id_))
        self._store(id_, entity)

    def _store(self, id_: int, entity: Raw | None) -> None:
        if old := self.entities.get(id_):
            if self.names.get(old["name"]) == id_:
                del self.names[old["name"]]
            siblings = self.children[old.get("parent")]
            siblings.discard(id_)
            if not siblings:
                del self.children[old.get("parent")]
        if entity is None:
            self.entities.pop(id_, None)
        else:
            self.entities[id_] = entity
            self.names.setdefault(entity["name"], id_)
            self.children[entity.get("parent")].add(id_)
