"""One entity of an entity store: its values, and the server's beneath what has changed here."""

from dataclasses import dataclass

from worldbridge.scene_sync.components.motion import Motion
from worldbridge.scene_sync.overte.grab.rules import HELD_PRIORITY, NO_OWNER, is_grabbable
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties


@dataclass(slots=True)
class Item:
    kind: str
    values: Properties
    key: int
    created: float
    motion: Motion | None = None
    expires: float | None = None
    served: Properties | None = None
    """The server's values of the properties that scripts have edited."""
    added: bool = False
    """Whether a script added it."""
    owner: bytes = NO_OWNER
    """Who simulates it, as the server last said."""
    taken_at: Properties | None = None
    """While the visitor moves it, the pose that the world is given, whatever `values` say."""
    withheld: Properties | None = None
    """The server's latest movement, for as long as that may be only the echo of our own."""

    @property
    def can_be_taken(self) -> bool:
        held_by_another = self.owner[-1] >= HELD_PRIORITY and self.withheld is None
        return not held_by_another and is_grabbable(self.kind, self.values)

    def accept(self, given: Properties) -> Properties:
        """Notes what a server says, and returns the properties that are to take effect.

        Movement is kept back while it is ours. So is what the server only repeats beneath a
        script's edit, while a change ends the edit.
        """
        given = dict(given)
        if (owner := given.pop("simulationOwner", None)) is not None:
            self.owner = owner if len(owner) == len(NO_OWNER) else NO_OWNER
        if self.withheld is not None:
            self.withheld |= {name: given.pop(name) for name in given.keys() & MOVEMENT.keys()}
        if served := self.served:
            for name in served.keys() & given.keys():
                del (given if given[name] == served[name] else served)[name]
        return given
