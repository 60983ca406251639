"""Instances: copies of a creation's parts, as ordinary entities."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec import json

from worldbridge.scene_sync.owf.behaviours import with_references
from worldbridge.scene_sync.owf.document import WorldDocument, depths_of, is_id, read_entities
from worldbridge.scene_sync.owf.values import FormatError, Id, Raw, Schema, Warn, read

_FIXED = ("id", "name", "parent", "instance_of")


class _Override(Schema, frozen=True, gc=False):
    part: str | int
    removed: bool = False
    patch: dict[str, Any] | None = None


class _Instance(Schema, frozen=True, gc=False):
    creation: Id
    overrides: tuple[_Override, ...] = ()


class _Creation:
    def __init__(self, id_: int, parts: Any, document: WorldDocument, warn: Warn) -> None:
        self.id = id_
        by_id = read_entities(parts, document.limits, warn)
        listed = (part.get("id") for part in parts if isinstance(part, dict))
        self.parts = {id_: by_id[id_] for id_ in listed if is_id(id_)}
        self.ids: dict[int | str, int] = {part["name"]: id_ for id_, part in self.parts.items()}
        self.ids |= {id_: id_ for id_ in self.parts}
        self.sizes = {id_: len(json.encode(part)) for id_, part in self.parts.items()}
        self._order = {id_: index for index, id_ in enumerate(self.parts)}
        self._children: defaultdict[int | None, list[int]] = defaultdict(list)
        for id_, part in self.parts.items():
            self._children[part.get("parent")].append(id_)
        self._kept: dict[frozenset[int | None], list[Raw]] = {}

    def kept_by(self, instance: _Instance) -> list[Raw]:
        """The parts that it does not remove, in the order of their definition."""
        removed = frozenset(self.ids.get(o.part) for o in instance.overrides if o.removed) - {None}
        if removed not in self._kept:
            # It goes down from the roots, so that what hangs from a removed part costs nothing.
            kept = [id_ for id_ in self._children[None] if id_ not in removed]
            for parent in kept:
                kept += (id_ for id_ in self._children[parent] if id_ not in removed)
            kept.sort(key=self._order.__getitem__)
            self._kept[removed] = [self.parts[id_] for id_ in kept]
        return self._kept[removed]


class Expander:
    """Numbers parts as the format does, and then keeps their ids while the world is edited."""

    def __init__(self) -> None:
        self._ids: dict[tuple[int, int], int] = {}

    def expand(self, document: WorldDocument, warn: Warn) -> dict[int, Raw]:
        """The document's entities and the parts of its instances."""
        plans = self._plans(document, warn)
        entities, known, self._ids = dict(document.entities), self._ids, {}
        if not plans:
            return entities
        suggested = document.header.get("next_entity_id")
        taken = max(max(entities), *known.values(), 0)
        fresh = count(max(taken + 1, suggested if is_id(suggested) else 0))
        for owner, instance, creation in plans:
            ids: dict[int, int] = {}
            for part in creation.kept_by(instance):
                key = owner["id"], part["id"]
                id_ = known.get(key)
                unusable = id_ is None or id_ in document.entities
                ids[part["id"]] = self._ids[key] = next(fresh) if unusable else known[key]
            for copy in _copies(owner, instance, creation, ids, document):
                entities[copy["id"]] = copy
        deepest = max(depths_of(entities, warn).values())
        document.limits.check(
            "depth", deepest, "with its instances the hierarchy is {} levels deep"
        )
        return entities

    def _plans(self, document: WorldDocument, warn: Warn) -> list[tuple[Raw, _Instance, _Creation]]:
        """Counts the parts first, so that too many are refused before any is made."""
        listed = document.header.get("creations")
        definitions = {
            definition["id"]: definition.get("parts") or []
            for definition in (listed if isinstance(listed, list) else ())
            if isinstance(definition, dict) and is_id(definition.get("id"))
        }
        creations: dict[int, _Creation] = {}
        plans, total, size = [], len(document.entities), 0
        for id_, owner in document.entities.items():
            if "instance_of" not in owner:
                continue
            try:
                instance: _Instance = read(owner["instance_of"], _Instance, "instance_of")
                wanted = instance.creation
                children = (document.entities[child] for child in document.children.get(id_, ()))
                if any(child.get("creation_id") == wanted for child in children):
                    continue
                if wanted not in definitions:
                    raise FormatError(f"there is no creation {wanted}")
                if wanted not in creations:
                    creations[wanted] = _Creation(wanted, definitions[wanted], document, warn)
            except FormatError as error:
                warn(f"{owner['name']} is an empty instance: {error}")
                continue
            for override in instance.overrides:
                if override.part not in creations[wanted].ids:
                    warn(f"{owner['name']}: creation {wanted} has no part {override.part}")
            kept, sizes = creations[wanted].kept_by(instance), creations[wanted].sizes
            total += len(kept)
            document.limits.check("entities", total, "its instances make at least {} entities")
            size += sum(sizes[part["id"]] for part in kept) + len(owner["name"]) * len(kept)
            document.limits.check("download_bytes", size, "its instances make at least {} bytes")
            plans.append((owner, instance, creations[wanted]))
        return plans


def _copies(
    owner: Raw,
    instance: _Instance,
    creation: _Creation,
    ids: dict[int, int],
    document: WorldDocument,
) -> Iterator[Raw]:
    def rebind(target: int | str) -> int | str:
        """A sibling part if there is one, or else something in the world."""
        if (sibling := creation.ids.get(target)) in ids:
            return ids[sibling]
        return document.names.get(target, target) if isinstance(target, str) else target

    patches: dict[int | None, Raw] = {}
    for override in instance.overrides:
        patches.setdefault(creation.ids.get(override.part), {}).update(override.patch or {})
    for part in creation.kept_by(instance):
        patched = part | patches.get(part["id"], {})
        copy = {k: v for k, v in patched.items() if v is not None and k not in _FIXED}
        copy["id"], copy["name"] = ids[part["id"]], f"{owner['name']}/{part['name']}"
        copy["parent"] = ids.get(part.get("parent", -1), owner["id"])
        copy["creation_id"] = creation.id
        yield with_references(copy, rebind)
