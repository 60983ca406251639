"""JSON as authors and hosts write it, and the checked values that are read from it."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.text import as_text
from worldbridge.cache.types.material import Rgba, linear_rgb

Raw = dict[str, Any]
"""A JSON object. It is never changed in place, so documents can share it."""
Warn = Callable[[str], None]

LARGEST_ID = 2**53 - 1
Id = Annotated[int, Meta(ge=0, le=LARGEST_ID)]
Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Vector = tuple[Number, Number, Number]
Colour = Annotated[tuple[Number, ...], Meta(min_length=3, max_length=4)]
"""sRGB, with or without alpha."""

T = TypeVar("T")


class FormatError(WorldbridgeError):
    """A world, an edit or a message is not what the format allows."""


class Schema(Struct, frozen=True, gc=False):
    """The base of the structs that describe the format's objects. Unknown keys are ignored."""


def parse_json(data: bytes | str) -> Any:
    """Parses JSON in any encoding. NaN is let through, so it spoils only its own entity."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pass
    try:
        value = json.loads(data if isinstance(data, str) else as_text(data), strict=False)
        # Half of a surrogate pair is legal JSON, and cannot be encoded again.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise FormatError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"it is not valid JSON: {error}") from None


def read(value: Any, kind: type[T], where: str = "") -> T:
    """Converts a JSON value to a type, or raises a FormatError. A null counts as an absent key."""
    try:
        try:
            result = msgspec.convert(value, kind)
        except msgspec.ValidationError:
            result = msgspec.convert(without_nulls(value), kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).replace("`", "").partition(" - at $")
        place = (where + path).lstrip(".")
        problem = problem[0].lower() + problem[1:]
        raise FormatError(f"{place}: {problem}" if place else problem) from None
    except RecursionError:
        raise FormatError("its JSON is nested too deeply") from None
    return result


def attempt(reader: Callable[[Any], T], value: Any, what: str, warn: Warn) -> T | None:
    """Reads an optional part. One that is invalid gives a warning, and costs only itself."""
    try:
        return None if value is None else reader(value)
    except FormatError as error:
        warn(f"{what} is ignored: {error}")
        return None


def read_each(
    reader: Callable[[Any], T | None], values: Any, what: str, most: int, warn: Warn
) -> tuple[T, ...]:
    """Reads an optional list, leaving out each item that is invalid."""
    items = attempt(lambda value: read(value, list[Any]), values, what, warn) or []
    if len(items) > most:
        warn(f"{what} has {len(items):,} items, and those over the limit of {most} are ignored")
    found = (attempt(reader, item, f"{what}[{n}]", warn) for n, item in enumerate(items[:most]))
    return tuple(item for item in found if item is not None)


def nesting_of(values: list[Any]) -> int:
    """How many lists and objects lie inside one another, at most."""
    depth = 0
    while level := [value for value in values if type(value) is dict or type(value) is list]:
        values, depth = [], depth + 1
        for value in level:
            values += value.values() if type(value) is dict else value
    return depth


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def variant(value: Any) -> tuple[str, Any]:
    """The name and body of a one-key object, as shapes, behaviours and edits are written."""
    if isinstance(value, str):
        return value, {}
    if not isinstance(value, dict) or len(value) != 1:
        return "", {}
    ((name, body),) = value.items()
    return name, {} if body is None else body


def opacity(colour: Colour) -> float:
    return min(max(colour[3], 0.0), 1.0) if len(colour) > 3 else 1.0


def linear_rgba(colour: Colour) -> Rgba:
    return (*linear_rgb([min(channel, 100.0) for channel in colour]), opacity(colour))
