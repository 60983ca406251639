"""What passes between a user's program and the source that relays its world.

The program owns a private folder, which holds its socket and its baked models. The world's address
names that folder.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from worldbridge.scene_sync.address import PYTHON_SCHEME
from worldbridge.scene_sync.components.entity import Entity

SOCKET_NAME = "viewer.sock"


class Change(Struct, tag=True, omit_defaults=True):
    """Entities to add or replace, and keys to remove. The first change is the whole world."""

    entities: list[Entity] = []
    removed: list[int] = []
    files: list[str] = []
    """The baked files that are new with this change. The source deletes them after use."""


class Taken(Struct, tag=True):
    """Acknowledges a change that brought files."""


class Left(Struct, tag=True):
    """Says that the visitor has gone elsewhere, or that Worldbridge is closing."""


def address_of(folder: Path) -> str:
    return f"{PYTHON_SCHEME}://{quote(str(folder))}"


@contextmanager
def socket_in(folder: Path) -> Iterator[str]:
    """Gives a short name for the socket, since its path may be longer than an address can be."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)
