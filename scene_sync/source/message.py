"""The base of all that passes between a world and its source."""

from collections.abc import Hashable
from typing import TypeVar

from msgspec import Struct


class Message(Struct, frozen=True, tag=True):
    def key(self) -> Hashable | None:
        """A message replaces an unsent one with the same key. Without a key, each is delivered.

        To a source, a keyed message is state: it is sent on a change, and again after a restart.
        """
        return None


M = TypeVar("M", bound=Message)
