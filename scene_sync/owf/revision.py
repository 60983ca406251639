"""A world as a room serves it.

LocalGPT's clients lose a whole message over one value that they do not know, and expand no
instances, so a revision holds only what every client can read.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from msgspec import json

from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.owf import triggers
from worldbridge.scene_sync.owf.audio import read_audio, read_layer, read_soundtrack
from worldbridge.scene_sync.owf.behaviours import BEHAVIOURS, read_behaviours
from worldbridge.scene_sync.owf.document import NEWEST_VERSION, WorldDocument, depths_of
from worldbridge.scene_sync.owf.entities import FILE_VERSIONS, Locate, read_entity
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.lint import LIGHT_TYPES
from worldbridge.scene_sync.owf.modulations import read_modulation
from worldbridge.scene_sync.owf.shapes import SHAPES
from worldbridge.scene_sync.owf.tours import read_tour
from worldbridge.scene_sync.owf.values import (
    FormatError,
    Raw,
    Warn,
    nesting_of,
    variant,
    without_nulls,
)
from worldbridge.scene_sync.owf.world_info import describe, name_of

_NOT_SERVED = ("creations", "next_entity_id")
_DEEPEST_VALUE = 256
_COLOURS = ("color", "emissive", "background_color", "ambient_color", "fog_color")


@dataclass(frozen=True)
class Revision:
    header: Raw
    entities: dict[int, Raw]
    """By id, parents first."""

    @property
    def name(self) -> str:
        return name_of(self.header)

    def manifest(self) -> Raw:
        next_id = max(self.entities, default=0) + 1
        return self.header | {"entities": list(self.entities.values()), "next_entity_id": next_id}

    @cached_property
    def encoded(self) -> bytes:
        """The manifest as JSON. It is made once, however often guests ask for it."""
        return json.encode(self.manifest())


def revision_of(
    document: WorldDocument, expander: Expander, locate: Locate, warn: Warn
) -> Revision:
    nesting = nesting_of([*document.header.values(), *document.entities.values()])
    if nesting > _DEEPEST_VALUE:
        raise FormatError(
            f"its JSON is nested {nesting:,} deep, over the limit of {_DEEPEST_VALUE}"
        )
    header = {key: value for key, value in document.header.items() if key not in _NOT_SERVED}
    header["version"] = NEWEST_VERSION
    header["environment"] = _with_alphas(header.get("environment", {}))
    if not name_of(header).strip():
        header["meta"] = {"name": "Untitled world"}
    header = _portable_header(header, locate, warn)
    expanded = expander.expand(document, warn)
    entities, names = {}, set()
    for id_ in depths_of(expanded, warn):
        entity = entities[id_] = _portable(expanded[id_], locate, warn)
        while entity["name"] in names:
            entity["name"] += f" #{id_}"
        names.add(entity["name"])
    return Revision(header, entities)


def _portable_header(header: Raw, locate: Locate, warn: Warn) -> Raw:
    versions: dict[str, str] = {}
    describe(header, _noting(locate, versions), Origin(), warn)
    header = dict(header)
    _keep_readable(header, "ambience", partial(read_layer, find=_no_file))
    _keep_readable(header, "tours", read_tour)
    if not _is_readable(partial(read_soundtrack, find=_no_file), header.get("soundtrack")):
        header.pop("soundtrack", None)
    return header | {FILE_VERSIONS: versions} if versions else header


def _noting(locate: Locate, versions: dict[str, str]) -> Locate:
    """Locates files, and notes the version of each."""

    def noting(path: str) -> AssetRef:
        ref = locate(path)
        versions[path] = ref.version
        return ref

    return noting


def _no_file(_path: str) -> None:
    return None


def _is_readable(reader: Callable[[Any], object], value: Any) -> bool:
    try:
        reader(value)
    except FormatError:
        return False
    return True


def _keep_readable(owner: Raw, key: str, reader: Callable[[Any], object]) -> None:
    if key in owner:
        values = owner[key] if isinstance(owner[key], list) else []
        owner[key] = [without_nulls(value) for value in values if _is_readable(reader, value)]


def _portable(raw: Raw, locate: Locate, warn: Warn) -> Raw:
    versions: dict[str, str] = {}
    try:
        read_entity(raw, _noting(locate, versions), warn)
    except FormatError as error:
        warn(f"{raw['name']} is served empty: {error}")
        bare: Raw = {key: raw[key] for key in ("id", "name", "parent") if key in raw}
        placed = bare | {"transform": raw.get("transform", {})}
        with suppress(FormatError):
            read_entity(placed, locate, warn)
            return placed
        return bare
    entity = {key: value for key, value in raw.items() if key != "instance_of"}
    if variant(entity.get("shape"))[0] not in SHAPES:
        entity.pop("shape", None)
    for key in entity.keys() & ("transform", "material", "light", "mesh_asset"):
        entity[key] = _with_alphas(without_nulls(entity[key]))
    if entity.get("light", {}).get("light_type", LIGHT_TYPES[0]) not in LIGHT_TYPES:
        del entity["light"]
    if "behaviors" in entity:
        known = (value for value in entity["behaviors"] if variant(value)[0] in BEHAVIOURS)
        entity["behaviors"] = [value for value in known if read_behaviours([value])]
    if "triggers" in entity:
        entity["triggers"] = list(filter(triggers.is_known, entity["triggers"]))
    _keep_readable(entity, "modulations", read_modulation)
    if "audio" in entity and not _is_readable(
        partial(read_audio, id_=0, find=_no_file), entity["audio"]
    ):
        del entity["audio"]
    if versions:
        entity[FILE_VERSIONS] = versions
    return entity


def _with_alphas(value: Any) -> Any:
    if not isinstance(value, dict):
        return {}
    short = (
        k for k in value.keys() & _COLOURS if isinstance(value[k], list) and len(value[k]) == 3
    )
    value = value | {key: [*value[key], 1.0] for key in short}
    if isinstance(nodes := value.get("node_overrides"), list):
        value["node_overrides"] = [_with_alphas(node) for node in nodes]
    return value
