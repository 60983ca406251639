"""What a manifest says about the world as a whole: its name, environment, views and sounds."""

import math
from functools import partial
from typing import Annotated, Any, TypeVar

from msgspec import Meta, field

from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.maths import add, looking, scaled, subtract
from worldbridge.base.vectors import ZERO
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.entity import Viewpoint, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Fog, Sky
from worldbridge.scene_sync.owf.audio import read_layer, read_soundtrack
from worldbridge.scene_sync.owf.entities import FILE_VERSIONS, Locate, finder
from worldbridge.scene_sync.owf.extension import apply_to_environment
from worldbridge.scene_sync.owf.lint import lint_colours
from worldbridge.scene_sync.owf.tours import read_tour
from worldbridge.scene_sync.owf.values import (
    Amount,
    Colour,
    FormatError,
    Number,
    Raw,
    Schema,
    Vector,
    Warn,
    attempt,
    linear_rgba,
    read,
    read_each,
)

AMBIENT_UNIT = 0.0012
"""One unit of `ambient_intensity`, in the proportion to a lux that the three.js viewer gives it."""
_ON_THE_GROUND = 0.5
_MOST_LAYERS, _MOST_TOURS = 16, 100

R = TypeVar("R", bound=Schema)


class _Meta(Schema, frozen=True, gc=False):
    name: str = ""


class _Physics(Schema, frozen=True, gc=False):
    gravity: Vector = (0.0, -9.81, 0.0)


class _Environment(Schema, frozen=True, gc=False):
    background_color: Colour | None = None
    ambient_color: Colour = (1.0, 1.0, 1.0)
    ambient_intensity: Amount = 80.0
    fog_density: Amount = 0.0
    fog_color: Colour | None = None
    physics: _Physics = field(default=_Physics(), name="ext-physics")
    extension: Any = field(default=None, name="ext-worldbridge")


class _Camera(Schema, frozen=True, gc=False):
    position: Vector = (5.0, 5.0, 5.0)
    look_at: Vector = ZERO
    fov_degrees: Annotated[float, Meta(gt=0, lt=180)] = 45.0


class _Avatar(Schema, frozen=True, gc=False):
    spawn_position: Vector = (0.0, 0.0, 5.0)
    spawn_look_at: Vector = ZERO
    movement_speed: Number | None = None


def name_of(header: Raw) -> str:
    return _section(header, "meta", _Meta, lambda _: None).name


def describe(header: Raw, locate: Locate, origin: Origin, warn: Warn) -> WorldInfo:
    environment = _section(header, "environment", _Environment, warn)
    lint_colours(header.get("environment"), "environment", warn)
    camera = _section(header, "camera", _Camera, warn)
    avatar = _section(header, "avatar", _Avatar, warn)
    rotation = looking(subtract(camera.look_at, camera.position))
    view = Viewpoint(camera.position, rotation, math.radians(camera.fov_degrees))
    versions = attempt(_read_versions, header.get(FILE_VERSIONS), FILE_VERSIONS, warn)
    find = finder(locate, versions, warn)
    layer, track = partial(read_layer, find=find), partial(read_soundtrack, find=find)
    return WorldInfo(
        name=_section(header, "meta", _Meta, warn).name,
        origin=origin,
        environment=_environment(environment, warn),
        camera=view if "camera" in header or "avatar" not in header else None,
        spawn=_spawn(avatar) if "avatar" in header else None,
        gravity=environment.physics.gravity,
        walking_speed=speed if (speed := avatar.movement_speed) and speed > 0 else None,
        ambience=read_each(layer, header.get("ambience"), "ambience", _MOST_LAYERS, warn),
        soundtrack=attempt(track, header.get("soundtrack"), "the soundtrack", warn),
        tours=read_each(read_tour, header.get("tours"), "tours", _MOST_TOURS, warn),
    )


def _read_versions(value: Any) -> dict[str, str]:
    return read(value, dict[str, str])


def _section(header: Raw, key: str, kind: type[R], warn: Warn) -> R:
    try:
        return read(header.get(key, {}), kind, key)
    except FormatError as error:
        warn(f"the world's {key} is ignored: {error}")
        return kind()


def _spawn(avatar: _Avatar) -> Viewpoint:
    """The spawn point. A position near the ground means the feet, and any other the eyes."""
    position = avatar.spawn_position
    lift = STANDING_EYE_HEIGHT if abs(position[1]) < _ON_THE_GROUND else 0.0
    rotation = looking(subtract(avatar.spawn_look_at, position))
    return Viewpoint(add(position, (0.0, lift, 0.0)), rotation)


def _environment(given: _Environment, warn: Warn) -> Environment:
    fog_colour = given.fog_color or given.background_color or (1.0, 1.0, 1.0)
    environment = Environment(
        sky=Sky(linear_rgba(given.background_color or (0.0, 0.0, 0.0))[:3]),
        ambient=Ambient(
            scaled(linear_rgba(given.ambient_color), given.ambient_intensity * AMBIENT_UNIT)
        ),
        fog=Fog(linear_rgba(fog_colour)[:3], given.fog_density),
        tone_map="aces",
    )
    return apply_to_environment(environment, given.extension, warn)
