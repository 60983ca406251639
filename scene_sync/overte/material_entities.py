"""Material entities: each lays a material over parts of its parent."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import hifi_material
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import MAP_FIELDS, Material, Projection
from worldbridge.scene_sync.components.visuals import MaterialOverride
from worldbridge.scene_sync.graph.mapping import projected_after
from worldbridge.scene_sync.overte.properties import Properties


class MaterialFile(NamedTuple):
    text: str
    url: str


Lookup = Callable[[str], MaterialFile | None]
"""A material file by its URL, or None while it is loading and if it failed."""

_IN_METRES = Projection((1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0), triplanar=True)
_SMALLEST = 0.001


class MaterialFiles:
    """The material files that entities name, and who waits for each."""

    def __init__(self) -> None:
        self.wanted: list[str] = []
        self._files: dict[str, MaterialFile | None] = {}
        self._waiting: defaultdict[str, set[bytes]] = defaultdict(set)

    def lookup(self, entity: bytes, url: str) -> MaterialFile | None:
        if url not in self._files:
            self._files[url] = None
            self.wanted.append(url)
        if self._files[url] is None:
            self._waiting[url].add(entity)
        return self._files[url]

    def provide(self, url: str, file: MaterialFile) -> set[bytes]:
        """Returns the entities that waited for it."""
        self._files[url] = file
        return self._waiting.pop(url, set())


_parsed = lru_cache(maxsize=512)(hifi_material.parse)


def overrides_of(
    values: Properties, base: str, lookup: Lookup, warn: Callable[[str], None]
) -> Sequence[MaterialOverride]:
    """What a Material entity lays over its parent. One that is not valid gives a warning."""
    url, _, name = values["materialURL"].strip().partition("#")
    if url.partition("?")[0] == "materialData" or not url:
        file = MaterialFile(values["materialData"], base) if values["materialData"] else None
        name = name or url.partition("?")[2]
    else:
        file = lookup(urls.resolve(base, url))
    if file is None:
        return ()
    label = values["name"] or "a Material entity"
    try:
        layer = _parsed(file.text, file.url, unquote(name))
    except AssetError as error:
        warn(f"{label}: {error}")
        return ()
    for warning in layer.warnings:
        warn(f"{label}: {warning}")
    material = _mapped(layer.material, values)
    targets = hifi_material.targets_of(values["parentMaterialName"])
    return [MaterialOverride(target, material, layer.keep) for target in targets]


def fitted(
    overrides: Sequence[MaterialOverride], parent: Properties, size: Vec3
) -> tuple[MaterialOverride, ...]:
    """Makes their projections, which start from the parent's space, start from its unit box."""

    def fit(layer: MaterialOverride) -> MaterialOverride:
        if (projection := layer.material.projection) is None:
            return layer
        # Triplanar maps start at the box's upper corner.
        origin = (1, 1, 1) if projection.triplanar else parent["registrationPoint"]
        middle = np.multiply(parent["dimensions"], np.subtract(0.5, origin))
        material = projected_after(layer.material, np.column_stack([np.diag(size), middle]))
        return structs.replace(layer, material=material)

    return tuple(map(fit, overrides))


def _mapped(material: Material, values: Properties) -> Material:
    (x, y), (wide, high) = values["materialMappingPos"], values["materialMappingScale"]
    angle = math.radians(values["materialMappingRot"])
    cos, sin = math.cos(angle), math.sin(angle)
    transform = (cos * wide, -sin * high, x, sin * wide, cos * high, y)
    mode = values["materialMappingMode"] if values["parentID"] else "uv"
    projection = _IN_METRES if mode == "triplanar" else None
    if mode == "projected":
        projection, transform = _projector(values), (1, 0, 0, 0, 1, 0)
    wrap = ("repeat" if values["materialRepeat"] else "clamp",) * 2
    maps = {
        field: structs.replace(use, transform=transform, wrap=wrap)
        for field in MAP_FIELDS
        if (use := getattr(material, field))
    }
    return structs.replace(material, projection=projection, **maps)


def _projector(values: Properties) -> Projection:
    """The maps fill the Material entity's own box in X and Y, and are cast along its Z."""
    turn = maths.normalised(values["rotation"])
    axes = np.array([maths.rotate(turn, axis) for axis in np.eye(3).tolist()])
    axes /= np.maximum(values["dimensions"], _SMALLEST)[:, None]
    return Projection(
        tuple(np.column_stack([axes, 0.5 - axes @ values["position"]]).ravel().tolist())
    )
