"""Reads the entities of an exported world into the form that packets are read into."""

from collections.abc import Callable, Iterator
from typing import Any

from worldbridge.scene_sync.overte.json_properties import hashed_id, read_id, read_properties
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.protocols import protocols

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
_FORMS: dict[str, type] = dict.fromkeys(_GROUPS, dict) | {"collidesWith": str}
"""The keys that stand for other properties, and what each must be."""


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
        identity = read_id(str(source.get("id") or ""))
        if identity is None or identity in used:
            identity = hashed_id(f"entity {number}")
        used.add(identity)
        kind = str(source.get("type", "Unknown"))[:40]
        kind = kinds.get(kind.lower(), kind)
        values, unusable = read_properties(kind, _flattened(source))
        for name in (*unusable, *_malformed(source)):
            label = source.get("name") or source.get("id") or f"entity {number}"
            warn(f"{label}: its {name} is not usable, so the default stands in")
        yield identity, kind, values


def _malformed(source: dict[str, Any]) -> list[str]:
    given = (name for name in _FORMS if source.get(name) is not None)
    return [name for name in given if not isinstance(source[name], _FORMS[name])]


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
