"""What authors opt in to: `ext-worldbridge` in an OWF world, `worldbridge` in Overte's userData."""

import math
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from worldbridge.base.vectors import ZERO
from worldbridge.cache.types.material import MAP_FIELDS, Material
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Environment, Weather
from worldbridge.scene_sync.components.motion import Billboard, PathFollow
from worldbridge.scene_sync.components.physics import Body, Breakable, Grabbable
from worldbridge.scene_sync.components.triggers import Area, Click, Travel, Trigger
from worldbridge.scene_sync.components.visuals import Emitter, Playback, Text
from worldbridge.scene_sync.owf.audio import Find, SoundFile, with_sound_file
from worldbridge.scene_sync.owf.lint import lint_colours
from worldbridge.scene_sync.owf.triggers import box_of, read_triggers, warn_of_unknowns
from worldbridge.scene_sync.owf.values import (
    Amount,
    Colour,
    FormatError,
    Number,
    Vector,
    Warn,
    linear_rgba,
    read,
)

Fraction = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
T = TypeVar("T")
Subject = TypeVar("Subject", Entity, Environment)
Feature = tuple[Any, Callable[[Subject, Any], Subject]]
"""The type of a key's value, and what that value does."""


def apply_extension(entity: Entity, value: Any, find: Find, warn: Warn) -> Entity:
    """The entity with what the author asked for. A bad key is skipped, with a warning."""

    def named(text: str) -> None:
        warn(f"{entity.name or entity.id}: {text}")

    if isinstance(value, dict) and isinstance(triggers := value.get("triggers"), list):
        warn_of_unknowns(triggers, named)
    sound: Feature[Entity] = (SoundFile | str, partial(with_sound_file, find))
    return _apply(entity, value, _ENTITY | {"sound": sound}, named)


def apply_to_environment(environment: Environment, value: Any, warn: Warn) -> Environment:
    return _apply(environment, value, _ENVIRONMENT, lambda text: warn(f"environment: {text}"))


def _apply(
    subject: Subject, value: Any, features: Mapping[str, Feature[Subject]], warn: Warn
) -> Subject:
    if not isinstance(value, dict):
        if value is not None:
            warn("the worldbridge extension is ignored: it must be an object")
        return subject
    for key in value.keys() - features.keys():
        hint = "".join(f" (did you mean {near}?)" for near in get_close_matches(key, features, 1))
        warn(f"the worldbridge extension has no key {key}{hint}")
    for key, (kind, change) in features.items():
        if value.get(key) is not None:
            try:
                subject = change(subject, read(value[key], kind, key))
                lint_colours(value[key], key, warn)
            except FormatError as error:
                warn(f"the worldbridge extension's {key} is ignored: {error}")
    return subject


class _Options(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    pass


class _Breakable(_Options, frozen=True, gc=False):
    material: str = "stone"
    pieces: Annotated[int, Meta(ge=1, le=100_000)] | None = None


def _breakable(entity: Entity, given: _Breakable | str | bool) -> Entity:
    if isinstance(given, _Breakable):
        return replace(entity, breakable=Breakable(given.material, given.pieces))
    if isinstance(given, str):
        return replace(entity, breakable=Breakable(given))
    return replace(entity, breakable=Breakable() if given else None)


class _Water(_Options, frozen=True, gc=False):
    waves: Positive = 1.0


def _water(entity: Entity, given: _Water | bool) -> Entity:
    if not given:
        return entity
    waves = given.waves if isinstance(given, _Water) else 1.0
    material = replace(entity.material or Material(), waves=waves, roughness=0.06)
    return replace(entity, material=material, body=entity.body or Body(collider="none"))


class _Text(_Options, frozen=True, gc=False):
    text: str
    size: tuple[Positive, Positive] = (2.0, 1.0)
    line_height: Positive = 0.15
    color: Colour = (1.0, 1.0, 1.0)
    background: Colour = (0.0, 0.0, 0.0, 0.0)
    align: Literal["left", "center", "right"] = "center"


def _text(entity: Entity, given: _Text | str) -> Entity:
    given = _Text(given) if isinstance(given, str) else given
    margin = given.line_height / 4
    text = Text(
        given.text,
        given.line_height,
        linear_rgba(given.background),
        "centre" if given.align == "center" else given.align,
        "centre",
        (margin, margin, margin, margin),
    )
    size, colour = (*given.size, 0.01), linear_rgba(given.color)
    return replace(entity, kind="text", text=text, geometry=None, size=size, colour=colour)


class _Particles(_Options, frozen=True, gc=False):
    count: Annotated[int, Meta(ge=1, le=100_000)] = 100
    lifetime: Positive = 3.0
    extent: Vector = ZERO
    spread: Annotated[float, Meta(ge=0, le=180)] = 15.0
    speed: Number = 1.0
    acceleration: Vector = ZERO
    drag: Amount = 0.0
    # Not a tuple of three: msgspec corrupts memory over one in a union with a bounded number.
    radius: Amount | tuple[Amount, ...] = 0.025
    colors: Annotated[tuple[Colour, ...], Meta(min_length=1, max_length=3)] = ((1.0, 1.0, 1.0),)
    streak: Amount = 0.0
    glow: bool = False


def _over_life(values: Sequence[T]) -> tuple[T, T, T]:
    return values[0], values[(len(values) - 1) // 2], values[-1]


def _particles(entity: Entity, given: _Particles) -> Entity:
    radii = given.radius if isinstance(given.radius, tuple) else (given.radius,)
    if not 1 <= len(radii) <= 3:
        raise FormatError("particles.radius: expected one, two or three numbers")
    emitter = Emitter(
        count=given.count,
        lifetime=given.lifetime,
        extent=(given.extent[0], given.extent[2], given.extent[1]),  # an emitter's Z is up
        polar=(0.0, math.radians(given.spread)),
        speed=given.speed,
        speed_spread=abs(given.speed) / 4,
        acceleration=given.acceleration,
        drag=given.drag,
        radii=_over_life(radii),
        colours=_over_life([linear_rgba(colour) for colour in given.colors]),
        streak=given.streak,
        additive=given.glow,
    )
    return replace(entity, emitter=emitter)


class _Animation(_Options, frozen=True, gc=False):
    clip: str | Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    speed: Number = 1.0
    start: Number = 0.0
    loop: bool = True


def _animation(entity: Entity, given: _Animation | str | bool) -> Entity:
    if isinstance(given, _Animation):
        return replace(entity, playback=Playback(given.clip, given.speed, given.start, given.loop))
    if isinstance(given, str):
        return replace(entity, playback=Playback(given))
    return replace(entity, playback=Playback() if given else None)


class _Link(_Options, frozen=True, gc=False):
    address: Annotated[str, Meta(min_length=1)]
    on: Literal["click", "enter"] = "click"
    prompt: str | None = None


def _link(entity: Entity, given: _Link | str) -> Entity:
    given = _Link(given) if isinstance(given, str) else given
    click = Click(prompt=given.prompt or f"Go to {given.address}")
    on = click if given.on == "click" else Area("enter", box_of(entity))
    return replace(entity, triggers=(*(entity.triggers or ()), Trigger(on, Travel(given.address))))


def _triggers(entity: Entity, given: list[Any]) -> Entity:
    triggers = (*(entity.triggers or ()), *read_triggers(given, entity))
    return replace(entity, triggers=triggers or None)


def _solid(entity: Entity, solid: bool) -> Entity:
    return replace(
        entity, body=replace(entity.body or Body(), collider="drawn" if solid else "none")
    )


def _smooth_path(entity: Entity, smooth: bool) -> Entity:
    behaviours = tuple(
        replace(behaviour, smooth=smooth) if isinstance(behaviour, PathFollow) else behaviour
        for behaviour in entity.behaviours or ()
    )
    return replace(entity, behaviours=behaviours or None)


def _texture_repeat(entity: Entity, times: tuple[float, float]) -> Entity:
    if entity.material is None:
        return entity
    maps: dict[str, Any] = {
        name: replace(use, transform=(times[0], 0.0, 0.0, 0.0, times[1], 0.0))
        for name in MAP_FIELDS
        if (use := getattr(entity.material, name))
    }
    return replace(entity, material=replace(entity.material, **maps))


_ENTITY: dict[str, Feature[Entity]] = {
    "surface": (str, lambda entity, surface: replace(entity, surface=surface)),
    "breakable": (_Breakable | str | bool, _breakable),
    "grabbable": (bool, lambda entity, allowed: replace(entity, grabbable=Grabbable(allowed))),
    "water": (_Water | bool, _water),
    "text": (_Text | str, _text),
    "particles": (_Particles, _particles),
    "animation": (_Animation | str | bool, _animation),
    "triggers": (list[Any], _triggers),
    "link": (_Link | str, _link),
    "billboard": (Billboard, lambda entity, mode: replace(entity, billboard=mode)),
    "shadow": (bool, lambda entity, casts: replace(entity, no_shadow=None if casts else True)),
    "solid": (bool, _solid),
    "smooth_path": (bool, _smooth_path),
    "texture_repeat": (tuple[Number, Number], _texture_repeat),
}


class _Sky(_Options, frozen=True, gc=False):
    hour: Annotated[float, Meta(ge=0, le=24)] = 10.0
    day_length: Amount = 0.0
    clouds: Fraction = 0.0
    light: Amount = 1.0


def _sky(environment: Environment, given: _Sky) -> Environment:
    sky = replace(
        environment.sky, hour=given.hour, day_length=given.day_length, clouds=given.clouds
    )
    return replace(environment, sky=sky, ambient=replace(environment.ambient, from_sky=given.light))


class _Weather(_Options, frozen=True, gc=False):
    kind: Literal["rain", "snow"]
    intensity: Fraction = 0.5


_ENVIRONMENT: dict[str, Feature[Environment]] = {
    "sky": (_Sky, _sky),
    "weather": (_Weather, lambda env, it: replace(env, weather=Weather(it.kind, it.intensity))),
    "exposure": (Positive, lambda env, exposure: replace(env, exposure=exposure)),
    "tone_map": (Literal["aces", "neutral", "none"], lambda env, it: replace(env, tone_map=it)),
}
