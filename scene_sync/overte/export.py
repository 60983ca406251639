"""Reads the entities of an exported world into the form that packets are read into."""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from worldbridge.scene_sync.overte.properties import Properties, defaults_of
from worldbridge.scene_sync.overte.protocols import Property, protocols

_OLD_NAMES = {
    "localPosition": "position",
    "localRotation": "rotation",
    "localDimensions": "dimensions",
    "ignoreForCollisions": "collisionless",
    "collisionsWillMove": "dynamic",
}
_GROUPS = (
    *("animation", "grab", "keyLight", "ambientLight", "skybox"),
    *("haze", "audio", "bloom", "tonemapping"),
)
_COLLISION_GROUPS = ("dynamic", "static", "kinematic", "myAvatar", "otherAvatar")
_COMPONENT_NAMES = ("xyzw", ("red", "green", "blue"), "rgb", "uv")


def entities_of(
    listed: list[Any], warn: Callable[[str], None]
) -> Iterator[tuple[bytes, str, Properties]]:
    """Yields each entity's ID, type and properties. A bad value gives way to its default."""
    kinds = {kind.lower(): kind for kind in protocols()[0].types}
    used: set[bytes] = set()
    for number, source in enumerate(listed):
        if not isinstance(source, dict):
            warn(f"entity {number} of the file is not an object, and was left out")
            continue
        identity = _uuid(str(source.get("id") or ""))
        if identity is None or identity in used:
            identity = _made_up(f"entity {number}")
        used.add(identity)
        kind = str(source.get("type", "Unknown"))[:40]
        kind = kinds.get(kind.lower(), kind)
        values, unusable = read_properties(kind, _flattened(source))
        for name in unusable:
            label = source.get("name") or source.get("id") or f"entity {number}"
            warn(f"{label}: its {name} is not usable, so the default stands in")
        yield identity, kind, values


def read_properties(kind: str, given: dict[str, Any]) -> tuple[Properties, list[str]]:
    """The properties that we act on, from their JSON, and the names of those that are unusable."""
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


def _flattened(source: dict[str, Any]) -> dict[str, Any]:
    given = {new: source[old] for old, new in _OLD_NAMES.items() if old in source} | source
    for group in _GROUPS:
        if isinstance(members := source.get(group), dict):
            given |= {f"{group}.{name}": value for name, value in members.items()}
    if isinstance(groups := source.get("collidesWith"), str):
        mask = sum(1 << bit for bit, name in enumerate(_COLLISION_GROUPS) if name in groups)
        given.setdefault("collisionMask", mask)
    if source.get("faceCamera") is True or source.get("isFacingAvatar") is True:
        given.setdefault("billboardMode", "full" if source.get("type") != "PolyLine" else "none")
    return {name: value for name, value in given.items() if value is not None}


def _read(value: Any, described: Property) -> Any:
    if described.enum:
        return _text(value).lower()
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


def _numbers(count: int) -> Callable[[Any], tuple[float, ...] | None]:
    def read(value: Any) -> tuple[float, ...] | None:
        if isinstance(value, dict):
            names = next((names for names in _COMPONENT_NAMES if names[0] in value), "xyzw")
            value = [value.get(name, 0) for name in names]
        if not isinstance(value, list) or len(value) < count:
            raise TypeError
        # A NaN, which means unset, is written as null.
        return None if None in value[:count] else tuple(map(float, value[:count]))

    return read


def _colour(value: Any) -> tuple[int, ...] | None:
    """A channel is one byte. Real files hold larger numbers, of which the low byte is kept."""
    channels = _numbers(3)(value)
    return tuple(int(channel) % 256 for channel in channels) if channels else None


def _rectangle(value: Any) -> tuple[int, ...]:
    if isinstance(value, dict):
        value = [value.get(name, 0) for name in ("x", "y", "width", "height")]
    if not isinstance(value, list) or len(value) != 4:
        raise TypeError
    return tuple(min(max(int(number), -(2**31)), 2**31 - 1) for number in value)


def _uuid(text: str) -> bytes | None:
    """The 16 bytes of an ID. Hand-written files use any text as one, which is hashed."""
    try:
        parsed = uuid.UUID(text)
    except ValueError:
        return _made_up(text) if text else None
    return parsed.bytes if parsed.int else None


def _made_up(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


_READERS: dict[str, Callable[[Any], Any]] = {
    "bool": _flag,
    "u16": int,
    "u32": int,
    "u64": int,
    "f32": float,
    "vec2": _numbers(2),
    "vec3": _numbers(3),
    "color": _colour,
    "quat": _numbers(4),
    "rect": _rectangle,
    "string": _text,
    "uuid": lambda value: _uuid(_text(value)),
}
