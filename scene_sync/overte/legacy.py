"""Converts the entities of old exports, as Overte does when it reads them."""

import json
from contextlib import suppress
from typing import Any

# The first version of the format with each change.
_ZONE_MODES, _MATERIAL_DATA, _CLONING, _PARTICLE_SPREADS = 82, 87, 88, 91
_GRABBING, _TURNED_BILLBOARDS = 94, 132


def upgraded(listed: list[Any], version: Any) -> list[Any]:
    """Returns the entities in today's form. A file that names no version is taken to be new."""
    if not isinstance(version, int | float) or version >= _TURNED_BILLBOARDS:
        return listed
    return [_upgraded(one, version) if isinstance(one, dict) else one for one in listed]


def _upgraded(source: dict[str, Any], version: float) -> dict[str, Any]:
    entity, kind = dict(source), str(source.get("type")).lower()
    if kind == "zone" and version < _ZONE_MODES:
        entity |= _zone_modes(source)
    in_user_data = str(source.get("materialURL")).startswith("userData")
    if kind == "material" and version < _MATERIAL_DATA and in_user_data:
        entity["materialURL"] = source["materialURL"].replace("userData", "materialData")
        entity["materialData"] = source.get("userData")
    if version < _PARTICLE_SPREADS:  # they had no effect
        entity |= dict.fromkeys(("radiusSpread", "alphaSpread", "colorSpread"))
    if version < _GRABBING:
        entity |= _grab_properties(source, version)
    if source.get("billboardMode") in ("yaw", "full"):  # billboards ignored their rotation
        entity |= {"rotation": [0, 0, 0, 1]}
    return entity


def _zone_modes(source: dict[str, Any]) -> dict[str, Any]:
    image = _member(source, "keyLight", "ambientURL") or _member(source, "skybox", "url")
    return {
        "keyLightMode": "enabled",
        "ambientLightMode": "enabled" if image else "inherit",
        "ambientLight.ambientURL": image,
        "skyboxMode": "enabled" if source.get("backgroundMode") == "skybox" else "inherit",
    }


def _grab_properties(source: dict[str, Any], version: float) -> dict[str, Any]:
    """These were kept in `userData`."""
    given: dict[str, Any] = {}
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        given = dict(json.loads(source["userData"])["grabbableKey"])
    names = {"grabbable": "grab.grabbable"}
    if version < _CLONING:
        names["cloneable"] = "cloneable"
    return {new: given[old] for old, new in names.items() if isinstance(given.get(old), bool)}


def _member(source: dict[str, Any], group: str, name: str) -> Any:
    members = source.get(group)
    return members.get(name) if isinstance(members, dict) else None
