"""Addresses for Unix sockets, whose paths may be longer than an address can be."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def short_address(folder: Path, name: str) -> Iterator[str]:
    """Gives an address for the socket of that name, which holds until the block ends."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)
