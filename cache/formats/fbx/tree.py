"""Parses an FBX file, binary or text, into a tree of named records."""

import re
import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.settings import Limits

_SCALARS = {"Z": "b", "Y": "h", "C": "B", "B": "B", "I": "i", "F": "f", "D": "d", "L": "q"}
_ARRAYS = {"f": "f4", "d": "f8", "l": "i8", "i": "i4", "b": "u1", "c": "u1"}
_TOKEN = re.compile(
    r';[^\n]*|"(?P<text>[^"]*)"|\*\d+\s*\{\s*a:(?P<array>[^}]*)\}'
    r'|(?P<key>[\w|-]+):|(?P<brace>[{}])|(?P<word>[^\s,{}"]+)'
)
_DEEPEST = 32
_BYTES = ("DracoMesh", "Content")
"""The records that hold bytes, even where a binary file calls them a string."""


@dataclass(slots=True)
class Record:
    name: str = ""
    values: list[Any] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)

    def all(self, name: str) -> list["Record"]:
        return [child for child in self.children if child.name == name]

    def child(self, name: str) -> "Record":
        """Returns the first child of that name, or an empty record."""
        return next((child for child in self.children if child.name == name), Record())

    def value(self, name: str, default: Any = None) -> Any:
        return next(iter(self.child(name).values), default)

    def properties(self) -> dict[str, list[Any]]:
        return {p.values[0]: p.values[4:] for p in self.child("Properties70").children}


def parse(data: bytes, limits: Limits) -> Record:
    binary = data.startswith(b"Kaydara FBX Binary")
    if not binary:
        check_words(data, limits)
    try:
        reader = _Binary(data, limits) if binary else None
        root = reader.root() if reader else _text(as_lines(data))
    except (struct.error, zlib.error, IndexError) as error:
        raise AssetError(f"the FBX file is damaged or cut off: {error}") from None
    version = root.child("FBXHeaderExtension").value(
        "FBXVersion", reader.version if reader else 7400
    )
    if version < 7000:
        raise AssetError(f"it is FBX {version / 1000:g}; export it again as FBX 2011 or later")
    return root


@dataclass(slots=True)
class _Deflated:
    packed: bytes
    kind: str
    count: int

    def unpacked(self) -> Any:
        size = self.count * np.dtype(self.kind).itemsize
        raw = zlib.decompressobj().decompress(self.packed, size)
        return np.frombuffer(raw, self.kind, self.count)


class _Binary:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data, self._limits = data, limits
        self._order = ">" if data[22:23] == b"\1" else "<"
        self._at = 23
        self.version: int = self._unpack("I")[0]
        self._head = "QQQB" if self.version >= 7500 else "IIIB"
        self._unpacked = self._values = 0
        self._with_arrays: list[list[Any]] = []

    def root(self) -> Record:
        root = Record(children=self._records(len(self._data), 0))
        # Only now is it known that the arrays together are within the limit.
        for values in self._with_arrays:
            values[:] = [v.unpacked() if isinstance(v, _Deflated) else v for v in values]
        return root

    def _records(self, limit: int, depth: int) -> list[Record]:
        records = []
        while self._at < limit:
            end, count, _, length = self._unpack(self._head)
            if not end:
                break
            if depth > _DEEPEST or not self._at <= end <= limit:
                raise AssetError("the FBX file is damaged or cut off")
            name = self._take(length).decode("latin-1")
            self._values += 1 + count
            self._limits.check("model_values", self._values, "it has at least {} values")
            before = self._unpacked
            values = [self._value(name in _BYTES) for _ in range(count)]
            if self._unpacked > before:
                self._with_arrays.append(values)
            if name:  # Overte's old baker ends each list with a nameless record
                records.append(Record(name, values, self._records(end, depth + 1)))
            self._at = end
        return records

    def _value(self, as_bytes: bool) -> Any:
        kind = chr(self._take(1)[0])
        if kind in _SCALARS:
            return self._unpack(_SCALARS[kind])[0]
        if kind in "SR":
            raw = self._take(self._unpack("I")[0])
            return raw if kind == "R" or as_bytes else raw.decode(errors="replace")
        if kind not in _ARRAYS:
            raise AssetError("the FBX file is damaged: it has a value of no known type")
        count, compressed, length = self._unpack("III")
        size = count * np.dtype(_ARRAYS[kind]).itemsize
        self._unpacked += size
        self._limits.check("download_bytes", self._unpacked, "its arrays unpack to {} bytes")
        raw = self._take(length)
        if compressed and size:
            return _Deflated(raw, self._order + _ARRAYS[kind], count)
        return np.frombuffer(raw, self._order + _ARRAYS[kind], count)

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(
            self._order + layout, self._take(struct.calcsize(self._order + layout))
        )

    def _take(self, length: int) -> bytes:
        self._at += length
        return self._data[self._at - length : self._at]


def _text(text: str) -> Record:
    stack = [Record()]
    current = Record()
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "key":
                current = Record(token["key"])
                stack[-1].children.append(current)
            case "brace":
                stack = [*stack, current] if token["brace"] == "{" else stack[:-1] or stack
                if len(stack) > _DEEPEST + 2:
                    raise AssetError(f"the FBX file is damaged: it nests over {_DEEPEST} deep")
            case "text":
                current.values.append(token["text"])
            case "array":
                current.values.append(_array(token["array"]))
            case "word":
                current.values.append(_number(token["word"]))
    if len(stack) > 1:
        raise AssetError("the FBX file is cut off")
    return stack[0]


def _array(text: str) -> NDArray[np.float64]:
    text = re.sub(r"\s", "", re.sub(r";.*", "", text))
    if "#" in text:  # how Windows prints what is not finite, such as -1.#IND
        text = re.sub(r"\d\.#[^,]*", "nan", text)
    words = text.strip(",").split(",")
    try:
        return np.array(words if words[0] else [], np.float64)
    except ValueError as error:
        raise AssetError(f"the FBX file is damaged: {str(error)[:100]}") from None


def _number(word: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return word
