"""Parses a PLY file, binary or text, into its header and the values of its elements."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.ply_rows import CUT_OFF, DOUBLE, Columns, Element, Rows
from worldbridge.cache.formats.text_numbers import numbers_in, word_starts, words_per_line
from worldbridge.cache.formats.text_size import check_words

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}


class PlyFile:
    """A PLY file. Only its header is parsed at first, so that its counts can be checked."""

    def __init__(self, data: bytes, context: LoadContext) -> None:
        # After a header whose lines end in CR alone, a line feed is the first byte of the data.
        line_end = rb"[\r\n]" if re.match(rb"[^\r\n]*\r[^\n]", data) else rb"(\r?\n|\r)"
        end = re.search(rb"end_header[ \t]*" + line_end, data)
        if end is None:
            raise AssetError(CUT_OFF)
        check_words(data[: end.start()], context.limits)
        self.header = as_lines(data[: end.start()])
        self._is_text = "format ascii" in self.header
        if self._is_text:
            check_words(data, context.limits)
        self.elements = _elements(self.header)
        self._body = memoryview(data)[end.end() :]
        self._context = context

    def read(self) -> dict[str, Columns]:
        """Returns the values of each element that has any."""
        elements = {name: e for name, e in self.elements.items() if e.count and e.properties}
        if self._is_text:
            return self._read_text(elements)
        order: Literal["<", ">"] = ">" if "format binary_big_endian" in self.header else "<"
        return self._read_in_turn(Rows(self._body, order), elements)

    def _read_text(self, elements: dict[str, Element]) -> dict[str, Columns]:
        text = bytes(self._body).replace(b"\r", b"\n") + b"\n"
        starts = word_starts(text)
        counts = words_per_line(text, starts)
        counts = counts[counts > 0]
        if "vertex" in elements and len(counts):
            _forget_missing_lists(elements["vertex"], counts[0])
        rows = Rows(numbers_in(text, len(starts), DOUBLE, _number).view(np.uint8).data, None)
        # A row should be a line, but some files wrap their rows or run them together.
        by_line = self._read_by_line(rows, elements, counts)
        return self._read_in_turn(rows, elements) if by_line is None else by_line

    def _read_by_line(
        self, rows: Rows, elements: dict[str, Element], counts: NDArray[np.intp]
    ) -> dict[str, Columns] | None:
        """Reads a row from each line, or returns None if the lines do not hold the rows."""
        if len(counts) < sum(element.count for element in elements.values()):
            return None
        edges = np.append(0, np.cumsum(counts)) * DOUBLE.itemsize
        tables, long = {}, []
        for name, element in elements.items():
            starts, ends = edges[: element.count], edges[1 : element.count + 1]
            if (found := rows.gather(element, starts, ends)) is None:
                return None
            tables[name], reached = found
            if (reached < ends).any():
                long.append(name)
            edges = edges[element.count :]
        for name in long:
            self._context.warn(f"its '{name}' lines have surplus values, which were left out")
        self._warn_of_surplus(rows.data[edges[0] :])
        return tables

    def _read_in_turn(self, rows: Rows, elements: dict[str, Element]) -> dict[str, Columns]:
        tables, at = {}, 0
        for name, element in elements.items():
            tables[name], at = rows.read(element, at)
        self._warn_of_surplus(rows.data[at:])
        return tables

    def _warn_of_surplus(self, rest: memoryview) -> None:
        if bytes(rest).strip(b"\0\t\n\r "):
            self._context.warn("it holds more than its header declares, and may be shown wrongly")


def _elements(header: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for line in header.splitlines():
        match line.split():
            case ["element", name, count] if count.isdecimal():
                current = elements[name] = Element(int(count))
            case ["property", *kinds, name] if elements and kinds:
                listed = kinds[1:3] if kinds[0] == "list" else kinds[:1]
                if listed:
                    current.properties[name] = [np.dtype(_TYPES.get(k, k)) for k in listed]
    return elements


def _forget_missing_lists(vertex: Element, values_on_first_line: int) -> None:
    """Drops the vertex lists that some exporters declare but never write."""
    single = {name: kinds for name, kinds in vertex.properties.items() if len(kinds) == 1}
    if values_on_first_line == len(single):
        vertex.properties = single


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        raise AssetError(f"the PLY file is damaged: {word[:20]!r} is not a number") from None
