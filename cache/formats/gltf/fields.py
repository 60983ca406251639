"""Reads the fields of glTF objects leniently, so that a bad value costs only a warning."""

from collections.abc import Callable
from typing import Any

from worldbridge.cache.formats.gltf.document import Document

_LARGEST = 1e30


class Fields:
    """One glTF object, with a default for each field. It is false if the object is missing."""

    def __init__(self, document: Document, path: str, values: Any) -> None:
        self._document, self.path = document, path
        self._present = isinstance(values, dict)
        self._values: dict[str, Any] = values if self._present else {}

    @classmethod
    def at(cls, document: Document, kind: str, index: Any) -> "Fields":
        listed = document.all(kind)
        values = listed[index] if isinstance(index, int) and 0 <= index < len(listed) else None
        if index is not None and not isinstance(values, dict):
            document.context.warn(f"it refers to {kind}[{index}], which is not there")
        return cls(document, f"{kind}[{index}]", values)

    def __bool__(self) -> bool:
        return self._present

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def part(self, key: str) -> "Fields":
        values = self._checked(key, None, lambda value: isinstance(value, dict))
        return Fields(self._document, f"{self.path}.{key}", values)

    def extension(self, name: str) -> "Fields":
        return self.part("extensions").part(name)

    def follow(self, key: str, kind: str) -> "Fields":
        """Returns the object of that kind whose index is under the key."""
        return self.at(self._document, kind, self.get(key))

    def text(self, key: str) -> str:
        return str(self._checked(key, "", lambda value: isinstance(value, str)))

    def whole(self, key: str, default: int) -> int:
        return int(self._checked(key, default, lambda v: isinstance(v, int) and 0 <= v < 1 << 31))

    def number(self, key: str, default: float) -> float:
        return float(self._checked(key, default, _is_number))

    def numbers(self, key: str, *default: float) -> list[float]:
        def fits(row: Any) -> bool:
            return isinstance(row, list) and len(row) == len(default) and all(map(_is_number, row))

        return [float(value) for value in self._checked(key, default, fits)]

    def _checked(self, key: str, default: Any, fits: Callable[[Any], bool]) -> Any:
        if (value := self.get(key)) is None:
            return default
        if fits(value):
            return value
        self._document.context.warn(f"{self.path}.{key} is not valid, and was left out")
        return default


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < _LARGEST
