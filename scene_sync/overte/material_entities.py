"""Material entities: each lays a material over parts of its parent."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import structs

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import hifi_material
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import MAP_FIELDS, Material
from worldbridge.scene_sync.components.visuals import MaterialOverride
from worldbridge.scene_sync.overte.properties import Properties


class MaterialFile(NamedTuple):
    text: str
    url: str


Lookup = Callable[[str], MaterialFile | None]
"""A material file by its URL, or None while it is loading and if it failed."""

_parsed = lru_cache(maxsize=512)(hifi_material.parse)


def overrides_of(values: Properties, base: str, lookup: Lookup) -> Sequence[MaterialOverride]:
    """Raises AssetError if the entity's material is not valid."""
    url, _, name = values["materialURL"].strip().partition("#")
    if url.partition("?")[0] == "materialData" or not url:
        file = MaterialFile(values["materialData"], base) if values["materialData"] else None
        name = name or url.partition("?")[2]
    else:
        file = lookup(urls.resolve(base, url))
    if file is None:
        return ()
    try:
        layer = _parsed(file.text, file.url, unquote(name))
    except AssetError as error:
        raise AssetError(f"{values['name'] or 'a Material entity'}: {error}") from None
    material = _mapped(layer.material, values)
    targets = hifi_material.targets_of(values["parentMaterialName"])
    return [MaterialOverride(target, material, layer.keep) for target in targets]


def _mapped(material: Material, values: Properties) -> Material:
    (x, y), (wide, high) = values["materialMappingPos"], values["materialMappingScale"]
    angle = math.radians(values["materialMappingRot"])
    cos, sin = math.cos(angle), math.sin(angle)
    transform = (cos * wide, -sin * high, x, sin * wide, cos * high, y)
    wrap = ("repeat" if values["materialRepeat"] else "clamp",) * 2
    maps = {
        field: structs.replace(use, transform=transform, wrap=wrap)
        for field in MAP_FIELDS
        if (use := getattr(material, field))
    }
    return structs.replace(material, **maps)
