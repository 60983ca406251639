"""The result of one check."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """A `problem` stops Worldbridge from working; a `warning` costs one feature."""

    check: str
    result: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
