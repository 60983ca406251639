"""What passes between a user's program and the source that relays its world.

The program owns a private folder, which holds its socket and its baked models. The world's address
names that folder.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from worldbridge.base.unix_socket import short_address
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


def socket_in(folder: Path) -> AbstractContextManager[str]:
    return short_address(folder, SOCKET_NAME)
