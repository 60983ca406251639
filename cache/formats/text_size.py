"""Checks the size of a text model before it is parsed, when each word would take tens of bytes."""

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.settings import Limits

_BLOCK = 1 << 18
_SPACE = ord(" ")


def check_words(data: bytes, limits: Limits) -> None:
    """Raises LimitError if there are too many words. Spaces and commas divide them."""
    if len(data) <= limits.model_values:
        return
    words = 0
    for start in range(0, len(data), _BLOCK):
        block = _bytes_of(data[max(start - 1, 0) : start + _BLOCK])
        inside = (block > _SPACE) & (block != ord(","))
        words += int(np.count_nonzero(inside[1:] > inside[:-1]))
        limits.check("model_values", words, "it has at least {} values")


def check_obj(data: bytes, limits: Limits) -> None:
    """Raises LimitError if an OBJ file's faces or points are sure to be over the limit."""
    if len(data) <= limits.triangles:
        return
    triangles, points, opening = 0, 0, b"\n"
    for start in range(0, len(data), _BLOCK):
        block = _bytes_of(opening + data[start : start + _BLOCK] + b" ")
        inside, ends = block > _SPACE, (block == ord("\n")) | (block == ord("\r"))
        # A mark is a word's first byte, a comment's, or the end of a line.
        marks = np.flatnonzero(ends | (block == ord("#")) | (inside > np.roll(inside, 1)))
        ended = ends[marks]
        stops = np.flatnonzero(ended | (block[marks] == ord("#")))
        lengths = np.diff(stops, append=len(marks)) - 1
        lines = ended[stops] & (lengths > 0)
        firsts = marks[stops[lines] + 1]
        kinds = np.where(inside[firsts + 1] | (firsts == len(block) - 2), 0, block[firsts])
        triangles += int(np.maximum(lengths[lines][kinds == ord("f")] - 3, 0).sum())
        points += int(np.count_nonzero(kinds == ord("v")))
        limits.check("triangles", max(triangles, points // 3), "it has at least {} triangles")
        # A face may go on into the next block, perhaps in the middle of a word.
        opening = b"\nf " if lines[-1] and kinds[-1] == ord("f") else b"\n_"


def _bytes_of(text: bytes) -> NDArray[np.uint8]:
    """Returns the bytes without zeros, so that UTF-16 is counted like UTF-8."""
    return np.frombuffer(text.replace(b"\0", b""), np.uint8)
