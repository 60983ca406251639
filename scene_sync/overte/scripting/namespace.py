"""The Python side of a part of the script API."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, eq=False)
class Script:
    """One run of an entity's script."""

    number: int
    entity: bytes
    source: str
    """The entity's `script` property: a URL, or the code itself."""
    name: str
    """What the user is told that it is."""


class Namespace:
    """Sends events with `host.send`, and takes commands with `host.handle`.

    A subclass is listed in `namespaces.py`, and is given the host when a world first has a script.
    """

    files: ClassVar[tuple[str, ...]] = ()
    """Its files in `js/`, in the order in which they run."""

    def engine_started(self) -> None:
        """A new engine knows nothing, so all state must be sent again. `before_tick` follows."""

    def before_tick(self) -> None:
        """Sends what has changed. These events arrive first, and cause no tick of their own."""

    def after_tick(self) -> None:
        """The tick's commands have been handled, and the store is about to be published."""

    def script_ended(self, script: Script, *, undo: bool) -> None:
        """With `undo`, it broke a limit or will start again, so what it added must go."""

    def close(self) -> None:
        """The world is over, and its scripts have been unloaded."""
