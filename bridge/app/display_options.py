"""Which displays a command asks for. This imports no graphics library."""

from typing import NamedTuple


class DisplayOptions(NamedTuple):
    headset: bool = True
    mirror: bool = False
    overlay: bool = False
    tabletop: bool = False
