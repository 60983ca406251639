"""Measures JSON before it is parsed, since three bytes of it can become seventy in memory."""

import re

import numpy as np

from worldbridge.cache.settings import Limits

_BLOCK = 1 << 20
_OPENING = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*[{\[][\s\0]*["{\[]')
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1
_SHORT_LIST = 100_000
"""A list this long is cheap to parse, and whoever reads it then knows what it is a list of."""


def opens_as_json(head: bytes) -> bool:
    return _OPENING.match(head) is not None


def check_json(data: bytes, limits: Limits) -> None:
    """Raises LimitError if the text has too many values, or too many entities."""
    if len(data) > min(_SHORT_LIST, limits.json_values):
        meter = JsonMeter(limits)
        for start in range(0, len(data), _BLOCK):
            meter.feed(data[start : start + _BLOCK])


class JsonMeter:
    """Counts a text's values, and the entries of each list at its top, a block at a time."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._values = self._depth = self._commas = 0
        self._in_string = False
        self._escape = b""

    def feed(self, block: bytes) -> None:
        marks = np.frombuffer(self._unescaped(block).translate(None, _NOT_PUNCTUATION), np.uint8)
        if not len(marks):
            return
        steps, commas = _DEPTH_STEPS.take(marks), marks == ord(",")
        # Those inside strings count too: Overte keeps JSON there, which is parsed in its turn.
        self._values += int(np.count_nonzero(commas | (steps > 0)))
        self._limits.check("json_values", self._values, "its JSON has at least {} values")

        outside = np.logical_xor.accumulate(marks == ord('"')) == self._in_string
        depths = np.cumsum(steps * outside, dtype=np.int32) + self._depth
        commas &= outside & (depths == 2)
        counts = np.cumsum(commas, dtype=np.int32) + self._commas
        ends = np.concatenate([[0], counts[depths < 2], counts[-1:]])
        lengths = np.diff(ends)
        self._in_string = not outside[-1]
        self._depth, self._commas = int(depths[-1]), int(lengths[-1])
        if (longest := int(lengths.max()) + 1) > _SHORT_LIST:
            self._limits.check("entities", longest, "it lists at least {} entities")

    def _unescaped(self, block: bytes) -> bytes:
        """Without the quotes that end no string. Dropping zeros makes UTF-16 read alike."""
        text = self._escape + block
        if b"\\" in text:
            text = text.replace(b"\0", b"").replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if text.endswith(b"\\") else b""
        return text
