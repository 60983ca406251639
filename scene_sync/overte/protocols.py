"""The protocols that we speak. Each is a file in `tables/`, so a new release is a new file."""

import base64
import hashlib
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_MODES = ("inherit", "disabled", "enabled")
_AXIAL = tuple(f"{shape}-{axis}" for shape in ("capsule", "cylinder") for axis in "xyz")
ENUMS: dict[str, tuple[str, ...]] = {
    "BillboardMode": ("none", "yaw", "full"),
    "ComponentMode": _MODES,
    "EntityShape": (
        *("triangle", "quad", "hexagon", "octagon", "circle", "cube", "sphere", "tetrahedron"),
        *("octahedron", "dodecahedron", "icosahedron", "torus", "cone", "cylinder"),
    ),
    "MaterialMappingMode": ("uv", "projected", "triplanar"),
    "RenderLayer": ("world", "front", "hud"),
    "ShapeType": (
        *("none", "box", "sphere", *_AXIAL, "hull", "plane", "compound", "simple-hull"),
        *("simple-compound", "static-mesh", "ellipsoid", "circle", "multisphere"),
    ),
    "TextAlignment": ("left", "center", "right"),
    "TextEffect": ("none", "outline", "outline fill", "shadow"),
    "TextVerticalAlignment": ("top", "bottom", "center"),
    "TonemappingCurve": ("rgb", "srgb", "reinhard", "filmic"),
}
"""The names of the values, as exports spell them, of those enums that we act on."""


class Property(NamedTuple):
    name: str
    id: int
    encoding: str
    enum: str = ""


@dataclass(frozen=True, eq=False)
class Protocol:
    number: int
    versions: bytes
    """The version of each packet type."""
    types: tuple[str, ...]
    """Entity types, by number."""
    properties: dict[str, tuple[Property, ...]]
    """For each entity type, all that a server sends, in wire order."""

    @property
    def signature(self) -> bytes:
        table = bytes([len(self.versions)]) + self.versions
        return hashlib.md5(table, usedforsecurity=False).digest()


@cache
def protocols() -> tuple[Protocol, ...]:
    """Every protocol that we speak, newest first."""
    tables = (file.read_text() for file in files(__package__).joinpath("tables").iterdir())
    return tuple(sorted(map(_read, tables), key=lambda protocol: -protocol.number))


def with_signature(text: str) -> Protocol | None:
    """The protocol that a directory means by a base64 signature."""
    return next((p for p in protocols() if base64.b64encode(p.signature).decode() == text), None)


def _read(text: str) -> Protocol:
    table = tomllib.loads(text)
    lists = {
        kind: tuple(Property(name, *row) for name, row in rows.items())
        for kind, rows in table["properties"].items()
    }
    lists["Box"] = lists["Sphere"] = lists["Shape"]
    properties = {kind: lists["base"] + lists[kind] for kind in table["types"] if kind in lists}
    return Protocol(table["number"], bytes(table["versions"]), tuple(table["types"]), properties)
