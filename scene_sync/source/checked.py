"""The publisher for a user's source, whose values may be of any type."""

import operator
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, get_type_hints

import msgspec
from msgspec import msgpack, structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.components.entity import COMPONENTS, NO_PARENT, Entity, WorldInfo
from worldbridge.scene_sync.source.encoding import encode
from worldbridge.scene_sync.source.publisher import Publisher

_LAST_KEY = (1 << 63) - 1
_components = operator.attrgetter(*COMPONENTS)
_UNUSABLE = (msgspec.MsgspecError, TypeError, ValueError, OverflowError, RecursionError)


class CheckedPublisher(Publisher):
    """Copies what it is given into plain Python values, or raises a WorldbridgeError."""

    def put(self, entity: Entity) -> None:
        super().put(_checked(entity))

    def remove(self, key: int) -> None:
        super().remove(operator.index(key))

    def replace(self, entities: Iterable[Entity]) -> None:
        super().replace(map(_checked, entities))

    def describe(self, info: WorldInfo) -> None:
        super().describe(checked(info, WorldInfo, "the world's description"))


def checked(value: object, kind: Any, what: str) -> Any:
    """A copy of the value as that type, with NumPy's numbers and arrays made plain."""
    try:
        return msgpack.decode(encode(value), type=kind)
    except _UNUSABLE as error:
        raise WorldbridgeError(f"{what} is not valid: {error}") from None


_decode_entity = msgpack.Decoder(Entity, strict=False).decode  # so that `visible` may be 0 or 1
_DECODERS = {name: msgpack.Decoder(get_type_hints(Entity)[name]) for name in COMPONENTS}


def _checked(entity: Entity) -> Entity:
    if not isinstance(entity, Entity):
        raise WorldbridgeError(f"the source gave a {type(entity).__name__}, not an Entity")
    given = zip(COMPONENTS, _components(entity), strict=True)
    part, components = "", {name: value for name, value in given if value is not None}
    try:
        copy = _plain_entity(structs.replace(entity, **dict.fromkeys(components)))
        for part, value in components.items():
            components[part] = _component(part, value)
    except _UNUSABLE as error:
        raise _refusal(entity, f"{part}: {error}" if part else str(error)) from None
    # Negative keys belong to local entities, such as debris.
    if not 0 <= copy.key <= _LAST_KEY:
        raise _refusal(entity, "a key must be from 0 to 2**63 - 1")
    if not NO_PARENT <= copy.parent <= _LAST_KEY:
        raise _refusal(entity, "its parent must be a key, or -1 for none")
    return structs.replace(copy, **components)


def _plain_entity(entity: Entity) -> Entity:
    """Keeps one that is plain already. A copy would not share its default values with others."""
    try:
        copy = _decode_entity(msgpack.encode(entity))
    except TypeError:  # it holds NumPy values
        return _decode_entity(encode(entity))
    return entity if copy == entity else copy


def _refusal(entity: Entity, reason: str) -> WorldbridgeError:
    return WorldbridgeError(f"the entity with key {entity.key} is not valid: {reason}")


def _component(name: str, value: object) -> object:
    try:
        return _shared_copy(name, value)
    except TypeError:  # it holds a list or an array, so it has no hash
        return _copy(name, value)


def _copy(name: str, value: object) -> object:
    return _DECODERS[name].decode(encode(value))


_shared_copy = lru_cache(256)(_copy)
"""Equal components share one copy, so a mesh that many entities use is in memory once."""
