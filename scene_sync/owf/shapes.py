"""The format's twelve shapes, as our unit shapes and the sizes that they stretch to."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.visuals import Shape, ShapeKind
from worldbridge.scene_sync.owf.values import Amount, Schema, read, variant

FEWEST_SIDES, MOST_SIDES = 3, 8
"""Of a prism."""


class _Sides(Schema, frozen=True, gc=False):
    x: Amount = 1.0
    y: Amount = 1.0
    z: Amount = 1.0


class _Plane(Schema, frozen=True, gc=False):
    x: Amount = 10.0
    z: Amount = 10.0


class _Round(Schema, frozen=True, gc=False):
    radius: Amount = 0.5
    height: Amount = 1.0
    half_length: Amount = 0.5
    sides: Annotated[int, Meta(ge=0, le=1000)] = 6


class _Torus(Schema, frozen=True, gc=False):
    major_radius: Amount = 1.0
    minor_radius: Amount = 0.25


class _Pyramid(Schema, frozen=True, gc=False):
    base_x: Amount = 1.0
    base_z: Amount = 1.0
    height: Amount = 1.0


class _Inscribed(Schema, frozen=True, gc=False):
    radius: Amount = 1.0


Solid = tuple[Shape, Vec3]


@lru_cache(maxsize=4096)
def _shape(kind: ShapeKind, sides: int = 0, ratio: float = 0.0) -> Shape:
    return Shape(kind, sides, ratio)


def _ball(kind: ShapeKind, radius: float) -> Solid:
    return _shape(kind), (2 * radius,) * 3


def _upright(kind: ShapeKind, body: _Round, sides: int = 0) -> Solid:
    return _shape(kind, sides), (2 * body.radius, body.height, 2 * body.radius)


def _prism(body: _Round) -> Solid:
    return _upright("prism", body, min(max(body.sides, FEWEST_SIDES), MOST_SIDES))


def _capsule(body: _Round) -> Solid:
    width, height = 2 * body.radius, 2 * (body.radius + body.half_length)
    return _shape("capsule", ratio=width / (height or 1)), (width, height, width)


def _torus(body: _Torus) -> Solid:
    width, height = 2 * (body.major_radius + body.minor_radius), 2 * body.minor_radius
    return _shape("torus", ratio=height / (width or 1)), (width, height, width)


SHAPES: dict[str, tuple[type[Schema], Callable[[Any], Solid]]] = {
    "Cuboid": (_Sides, lambda s: (_shape("box"), (s.x, s.y, s.z))),
    "Wedge": (_Sides, lambda s: (_shape("wedge"), (s.x, s.y, s.z))),
    "Plane": (_Plane, lambda s: (_shape("plane"), (s.x, 0.0, s.z))),
    "Pyramid": (_Pyramid, lambda s: (_shape("pyramid"), (s.base_x, s.height, s.base_z))),
    "Sphere": (_Round, lambda s: _ball("sphere", s.radius)),
    "Tetrahedron": (_Inscribed, lambda s: _ball("tetrahedron", s.radius)),
    "Icosahedron": (_Inscribed, lambda s: _ball("icosahedron", s.radius)),
    "Cylinder": (_Round, lambda s: _upright("cylinder", s)),
    "Cone": (_Round, lambda s: _upright("cone", s)),
    "Prism": (_Round, _prism),
    "Capsule": (_Round, _capsule),
    "Torus": (_Torus, _torus),
}


def read_shape(value: Any) -> Solid | None:
    """None for a shape that we do not know."""
    name, body = variant(value)
    if name not in SHAPES:
        return None
    schema, build = SHAPES[name]
    return build(read(body, schema, f"shape.{name}"))
