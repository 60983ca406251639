"""The format's sounds: an entity's audio, and a world's ambience and soundtrack."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.modulation import Soundtrack, Stem
from worldbridge.scene_sync.components.recipe import Loop, Recipe
from worldbridge.scene_sync.components.sound import Category, Sound
from worldbridge.scene_sync.owf.abc_notation import read_tune
from worldbridge.scene_sync.owf.values import Amount, FormatError, Number, Schema, read, variant

Find = Callable[[str], AssetRef | None]
"""Turns a path into a reference. For a forbidden path it warns, and gives None."""
_Volume = Annotated[float, Meta(ge=0, le=10)]
_Radius = Annotated[float, Meta(gt=0, le=1e9)]
_Hertz = Annotated[float, Meta(ge=1, le=24_000)]

_NATURE: dict[str, tuple[Loop, str, str]] = {
    "Wind": ("wind", "speed", "gustiness"),
    "Rain": ("rain", "intensity", ""),
    "Forest": ("forest", "bird_density", "wind"),
    "Ocean": ("ocean", "wave_size", ""),
    "Cave": ("cave", "drip_rate", "resonance"),
    "Stream": ("stream", "flow_rate", ""),
    "Water": ("water", "turbulence", ""),
    "Fire": ("fire", "intensity", "crackle"),
}
"""For each source: its recipe, and the keys that give the recipe's strength and detail."""
_CATEGORIES: dict[str, Category] = {"ambient": "music", "sfx": "world", "music": "music"}
_WHISTLE_PITCH = 500.0
_STEPS = 20
"""Parameters are rounded to this many steps, so that sounds which are alike share samples."""


class _Layer(Schema, frozen=True, gc=False):
    source: Any
    volume: _Volume = 1.0


class _Audio(_Layer, frozen=True, gc=False):
    kind: Literal["ambient", "sfx", "music"] = "ambient"
    radius: _Radius | None = None
    rolloff: Literal["inverse_square", "linear", "exponential"] = "inverse_square"


class _File(Schema, frozen=True, gc=False):
    path: str
    looping: bool = True


class _Hum(Schema, frozen=True, gc=False):
    frequency: _Hertz = 220.0
    warmth: Number = 0.5


class _Whistle(Schema, frozen=True, gc=False):
    pitch: Annotated[float, Meta(ge=0.01, le=40)] = 1.0


class _Custom(Schema, frozen=True, gc=False):
    waveform: Literal["sine", "saw", "square", "white_noise", "pink_noise", "brown_noise"] = "sine"
    filter_type: Literal["lowpass", "highpass", "bandpass"] = "lowpass"
    filter_cutoff: _Hertz = 1000.0


class _Tune(Schema, frozen=True, gc=False):
    notation: str


_Curve = Annotated[tuple[Number, ...], Meta(max_length=86_400)]


class _Soundtrack(Schema, frozen=True, gc=False):
    path: str | None = None
    duration: Amount = 0.0
    bpm: Amount = 0.0
    beat_offset: Number = 0.0
    energy: _Curve = ()
    stems: dict[Stem, _Curve] | None = None


class SoundFile(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The `sound` key of our extension."""

    path: str
    volume: _Volume = 1.0
    loop: bool = True
    radius: _Radius = 30.0


def with_sound_file(find: Find, entity: Entity, given: SoundFile | str) -> Entity:
    given = SoundFile(given) if isinstance(given, str) else given
    if (file := _file(given.path, find)) is None:
        return entity
    sound = Sound(file, volume=given.volume, loop=given.loop)
    return replace(entity, sound=_within(sound, given.radius))


def read_audio(value: Any, id_: int, find: Find) -> Sound | None:
    """An entity's sound, or None for silence. Raises FormatError."""
    given = read(value, _Audio)
    if (sound := _sound(given, find)) is None:
        return None
    sound = replace(sound, category=_CATEGORIES[given.kind])
    if sound.recipe and not sound.recipe.notes:
        # Two fires share their samples, and must not crackle in step.
        sound = replace(sound, offset=id_ * 37 % 240 / 10)
    if given.radius is None:
        return sound
    sound = _within(sound, given.radius)
    if given.rolloff == "inverse_square":
        return sound
    return replace(sound, near=given.radius / 100, falloff=given.rolloff)


def _within(sound: Sound, radius: float) -> Sound:
    """Places the sound. As on the format's own curve, it halves by a third of the radius."""
    return replace(sound, positional=True, near=radius / 6, range=radius)


def read_layer(value: Any, find: Find) -> Sound | None:
    """One layer of ambience, or None for silence. Raises FormatError."""
    return _sound(read(value, _Layer), find)


def read_soundtrack(value: Any, find: Find) -> Soundtrack:
    given = read(value, _Soundtrack)
    file = _file(given.path, find) if given.path else None
    stems = tuple((given.stems or {}).items())
    return Soundtrack(file, given.duration, given.bpm, given.beat_offset, given.energy, stems)


def _file(path: str, find: Find) -> AssetRef | None:
    return replace(ref, kind="sound") if (ref := find(path)) else None


def _sound(given: _Layer, find: Find) -> Sound | None:
    name, body = variant(given.source)
    sound = Sound(volume=given.volume, positional=False, category="music")
    if name == "Silence":
        return None
    if name != "File":
        return replace(sound, recipe=_recipe(name, body))
    named = read(body, _File, name)
    file = _file(named.path, find)
    return replace(sound, file=file, loop=named.looping) if file else None


def _recipe(name: str, body: Any) -> Recipe:
    if name in _NATURE:
        kind, *keys = _NATURE[name]
        numbers = read(body, dict[str, Any], name)
        strength, detail = (
            0.5 if numbers.get(key) is None else _rounded(read(numbers[key], float, key))
            for key in keys
        )
        return Recipe(kind, strength, detail)
    match name:
        case "Hum":
            hum = read(body, _Hum, name)
            return Recipe("hum", detail=_rounded(hum.warmth), frequency=hum.frequency)
        case "WindEmitter":
            return Recipe("whistle", frequency=_WHISTLE_PITCH * read(body, _Whistle, name).pitch)
        case "Custom":
            wave = read(body, _Custom, name)
            return Recipe(wave.waveform, frequency=wave.filter_cutoff, filter=wave.filter_type)
        case "Abc":
            return Recipe("tune", notes=read_tune(read(body, _Tune, name).notation))
    raise FormatError(f"there is no source called {name}" if name else "it names no source")


def _rounded(fraction: float) -> float:
    return round(min(fraction, 1.0) * _STEPS) / _STEPS if fraction > 0 else 0.0
