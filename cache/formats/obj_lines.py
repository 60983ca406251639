"""Sorts the lines of an OBJ file by keyword, and parses all the lines of one keyword together."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.text_numbers import (
    leading_number,
    numbers_in,
    word_starts,
    words_per_line,
)

_TABLES = ("v", "vt", "vn")


class Elements(NamedTuple):
    """A file's faces, polylines or lists of points."""

    lines: NDArray[np.intp]
    """The line on which each is written."""
    sizes: NDArray[np.intp]
    """How many corners each has."""
    corners: NDArray[np.int64]
    """(3, corners): the numbers of positions, UVs and normals, from 1; 0 where there is none."""


class ObjLines:
    """The lines of an OBJ file."""

    def __init__(self, data: bytes) -> None:
        text = f"\n{as_lines(data)}\n".encode().replace(b"\t", b" ")
        if b"\\" in text:
            text = text.replace(b"\\\n", b" ") + b"\n"
        self._bytes = np.frombuffer(text, np.uint8)
        self._starts = np.flatnonzero(self._bytes == ord("\n")) + 1
        if (self._bytes[self._starts[:-1]] == ord(" ")).any():
            self._bytes = np.frombuffer(re.sub(rb"\n +", b"\n", text), np.uint8)
            self._starts = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._initials = self._bytes[self._starts[:-1]]

    def names(self, keyword: str) -> dict[int, str]:
        """Returns what follows a keyword, by line. A name may hold `#`, so it has no comment."""
        lines = self._find(keyword)
        rests = self._after(keyword, lines).decode().split("\n")
        return {line: rest.strip() for line, rest in zip(lines.tolist(), rests, strict=False)}

    def table(self, keyword: str, widths: tuple[int, ...], filler: float) -> NDArray[np.float64]:
        """Returns a keyword's numbers, in the greatest of the widths that some line fills.

        A row of zeros comes first, since OBJ counts from 1.
        """
        text = _without_comments(self._after(keyword, self._find(keyword)))
        starts = word_starts(text)
        counts = words_per_line(text, starts)
        values = numbers_in(text, len(starts), np.float64, leading_number)
        width = max((n for n in widths if n <= counts.max(initial=0)), default=min(widths))
        table = np.zeros((len(counts) + 1, width))
        if (counts == width).all():
            table[1:] = values.reshape(-1, width)
        else:
            firsts, values = np.cumsum(counts) - counts, np.append(values, filler)
            for column in range(width):
                table[1:, column] = values[np.where(column < counts, firsts + column, -1)]
        return table

    def elements(self, keyword: str) -> Elements:
        lines = self._find(keyword)
        text = _without_comments(self._after(keyword, lines))
        starts = word_starts(text)
        sizes = words_per_line(text, starts)
        corners = _corners(text, len(starts))
        for numbers, table in zip(corners, _TABLES, strict=True):
            # A negative number counts back from the last one that was written before its line.
            if (relative := numbers < 0).any():
                known = np.repeat(np.searchsorted(self._find(table), lines), sizes)
                numbers[relative] += known[relative] + 1
        return Elements(lines, sizes, corners)

    def _find(self, keyword: str) -> NDArray[np.intp]:
        lines = np.flatnonzero(self._initials == ord(keyword[0]))
        for offset, letter in enumerate(keyword.encode()[1:], 1):
            lines = lines[self._bytes[self._starts[lines] + offset] == letter]
        return lines[self._bytes[self._starts[lines] + len(keyword)] <= ord(" ")]

    def _after(self, keyword: str, lines: NDArray[np.intp]) -> bytes:
        """Joins these lines, with spaces in place of their keyword."""
        if not len(lines):
            return b""
        starts = self._starts[lines[0] : lines[-1] + 2]
        span, lengths = self._bytes[starts[0] : starts[-1]], np.diff(starts)
        if len(lines) == len(lengths):
            joined = span.copy()
        else:
            wanted = np.zeros(len(lengths), bool)
            wanted[lines - lines[0]] = True
            joined, lengths = span[np.repeat(wanted, lengths)], lengths[wanted]
        firsts = np.cumsum(lengths) - lengths
        for offset in range(len(keyword)):
            joined[firsts + offset] = ord(" ")
        return joined.tobytes()


def _without_comments(text: bytes) -> bytes:
    return re.sub(rb"#.*", b"", text) if b"#" in text else text


def _corners(text: bytes, count: int) -> NDArray[np.int64]:
    """Parses words such as `1`, `1/2`, `1//3` and `1/2/3`, in any mixture."""
    corners = np.zeros((3, count), np.int64)
    if b"/" not in text:
        corners[0] = numbers_in(text, count, np.int64, _whole_number)
        return corners
    spaced = text.replace(b"/", b" ")
    starts = word_starts(spaced)
    values = numbers_in(spaced, len(starts), np.int64, _whole_number)
    letters = np.frombuffer(b"  " + text, np.uint8)
    # The slashes before a number say how many places it stands after the last one.
    steps = (letters[1:][starts] == ord("/")).astype(np.int8)
    steps += steps & (letters[starts] == ord("/"))
    firsts = np.flatnonzero(steps == 0)
    if len(firsts) != count:
        raise AssetError("a face refers to a vertex that is not there")
    steps = np.append(steps, np.zeros(2, np.int8))
    corners[0] = values[firsts]
    second, third = steps[firsts + 1], steps[firsts + 2]
    corners[1] = values.take(firsts + 1, mode="clip") * (second == 1)
    has_normal = (second == 2) | ((second == 1) & (third == 1))
    corners[2] = values.take(firsts + 1 + (second == 1), mode="clip") * has_normal
    return corners


def _whole_number(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise AssetError(f"the OBJ file is damaged: a face has the corner {word[:20]!r}") from None
