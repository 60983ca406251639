"""Reads an entity's properties from JSON, as exports and scripts give them."""

import hashlib
import uuid
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from worldbridge.scene_sync.overte.properties import Properties, defaults_of
from worldbridge.scene_sync.overte.protocols import ENUMS, Property, protocols

_COMPONENT_NAMES = (("x", "y", "z"), ("red", "green", "blue"), ("r", "g", "b"), ("u", "v"))

Numbers = tuple[float, ...] | None
"""None means unset: JSON has no NaN, so Overte writes null for it."""


def read_properties(kind: str, given: dict[str, Any]) -> tuple[Properties, list[str]]:
    """The properties that we act on, and the names of those that are unusable."""
    values, unusable, known = {}, [], known_properties(kind)
    for name in given.keys() & known.keys():
        try:
            values[name] = _read(given[name], known[name])
        except (TypeError, ValueError, LookupError, OverflowError):
            unusable.append(name)
    return values, sorted(unusable)


@lru_cache
def known_properties(kind: str) -> dict[str, Property]:
    lists = protocols()[0].properties
    return {p.name: p for p in lists.get(kind, lists["Empty"]) if p.name in defaults_of(kind)}


def named_colours() -> dict[str, tuple[int, ...]]:
    """The names that may stand for a colour, which are those of CSS."""
    from PIL import ImageColor  # slow to import, and few worlds name a colour

    return {name: ImageColor.getrgb(name) for name in list(ImageColor.colormap)}


def read_id(text: str) -> bytes | None:
    """The 16 bytes of an ID. Hand-written files use any text as one, which is hashed."""
    try:
        parsed = uuid.UUID(text)
    except ValueError:
        return hashed_id(text) if text else None
    return parsed.bytes if parsed.int else None


def hashed_id(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _read(value: Any, described: Property) -> Any:
    if described.enum:
        if (word := _text(value).lower()) not in ENUMS[described.enum]:
            raise ValueError
        return word
    item, is_list, _ = described.encoding.partition("[]")
    if not is_list:
        return _READERS[item](value)
    if not isinstance(value, list):
        raise TypeError
    return tuple(found for each in value if (found := _READERS[item](each)) is not None)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value.encode(errors="replace").decode()


def _flag(value: Any) -> bool:
    return bool((False, True).index(value))


def _numbers(value: Any, count: int) -> Numbers:
    if not isinstance(value, list) or len(value) != count:
        raise TypeError
    return None if None in value else tuple(map(float, value))


def _vector(value: Any, count: int) -> Numbers:
    """As in Overte, one number stands for all, and a component that is left out is 0."""
    if isinstance(value, dict):
        value = _components(value, count)
    elif type(value) in (int, float):
        value = [value] * count
    return _numbers(value, count)


def _components(value: dict[str, Any], count: int) -> list[Any]:
    for names in _COMPONENT_NAMES:
        if not value.keys().isdisjoint(names):
            return [value.get(name, 0) for name in names[:count]]
    raise ValueError


def _vector_or_colour(value: Any) -> Numbers:
    """Some colours, such as a particle's first and last, are vectors."""
    if isinstance(value, str):
        from PIL import ImageColor

        return _numbers(list(ImageColor.getrgb(value)), 3)
    return _vector(value, 3)


def _colour(value: Any) -> tuple[int, ...] | None:
    """A channel is one byte. Real files hold larger numbers, of which the low byte is kept."""
    if isinstance(value, list) and value[3:] in ([1], [255]):  # an alpha that changes nothing
        value = value[:3]
    if (channels := _vector_or_colour(value)) is None:
        return None
    if 0 < max(channels) <= 1 and not all(channel.is_integer() for channel in channels):
        raise ValueError  # fractions of white, which would be black
    return tuple(int(channel) % 256 for channel in channels)


def _rotation(value: Any) -> Numbers:
    """An object with no `w` holds angles, which Overte does not take either."""
    if isinstance(value, dict):
        value = [*(value.get(name, 0) for name in "xyz"), value["w"]]
    return _numbers(value, 4)


def _rectangle(value: Any) -> tuple[int, ...]:
    names = "x", "y", "width", "height"
    if isinstance(value, dict) and value.keys() <= set(names):
        value = [value.get(name, 0) for name in names]
    if not isinstance(value, list) or len(value) != 4:
        raise TypeError
    return tuple(min(max(int(number), -(2**31)), 2**31 - 1) for number in value)


_READERS: dict[str, Callable[[Any], Any]] = {
    "bool": _flag,
    "u16": int,
    "u32": int,
    "u64": int,
    "f32": float,
    "vec2": partial(_vector, count=2),
    "vec3": _vector_or_colour,
    "color": _colour,
    "quat": _rotation,
    "rect": _rectangle,
    "string": _text,
    "uuid": lambda value: read_id(_text(value)),
}
