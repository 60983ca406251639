"""Reads the numbers of a text model all at once, which is many times quicker than line by line."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def word_starts(text: bytes) -> NDArray[np.intp]:
    """Returns the offset of each word."""
    inside = np.frombuffer(b" " + text, np.uint8) > ord(" ")
    return np.flatnonzero(inside[1:] > inside[:-1])


def words_per_line(text: bytes, starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Counts the `starts` in each line. Every line must end in a line feed."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.diff(np.searchsorted(starts, ends), prepend=0)


def numbers_in(
    text: bytes, count: int, dtype: DTypeLike, read_word: Callable[[str], float]
) -> NDArray[Any]:
    """Parses a text of `count` words. If any is not a plain number, `read_word` reads them all."""
    with suppress(ValueError, DeprecationWarning):
        if len(values := np.fromstring(text, dtype, sep=" ")) == count:
            return values
    words = re.finditer(rb"[^\0- ]+", text)
    return np.fromiter((read_word(word[0].decode("latin-1")) for word in words), dtype, count)


def leading_number(word: str) -> float:
    """Reads the number that a word starts with, or NaN. It accepts a decimal comma."""
    found = _NUMBER.match(word.replace(",", "."))
    return float(found[0]) if found else float("nan")


def ranges(starts: NDArray[Any], lengths: NDArray[Any], step: int = 1) -> NDArray[np.int64]:
    """Joins runs of numbers, each of which has its own start and length."""
    before = np.cumsum(lengths) - lengths
    numbers = np.arange(0, int(lengths.sum()) * step, step, dtype=np.int64)
    numbers += np.repeat(starts - before * step, lengths)
    return numbers
