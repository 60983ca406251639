"""Carries messages between a world's simulation and the scripts that its source runs."""

import math
import time

from worldbridge.core.scripts.scripted_visitor import ScriptedVisitor
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.scripts import (
    AdvanceScripts,
    FromScripts,
    ScriptsAdvanced,
    ScriptStatus,
)

ARRIVAL_SECONDS = 3.0
"""The longest that an arrival waits for scripts to make their skies and floors."""
MOST_ROUNDS = 4
"""How many times at one instant scripts may add something that the visitor is then found in."""
_STATE_SECONDS = 1 / 30


class ScriptLink:
    """Nothing here blocks. `lockstep.py` does the waiting."""

    def __init__(self, visitor: ScriptedVisitor, source: SourceClient | None) -> None:
        self._visitor, self._source = visitor, source
        self.status = ScriptStatus()
        self.due = 0.0
        """In lockstep, the world time before which the scripts have nothing to do."""
        self._asked = self._answered = 0
        self._arrive_by: float | None = None
        self._state_due = 0.0

    @property
    def active(self) -> bool:
        """Whether the world has scripts."""
        return self._visitor.active

    @property
    def begun(self) -> bool:
        return self._asked > 0

    @property
    def waiting(self) -> bool:
        """Whether the last `advance` is still unanswered."""
        return self._answered != self._asked

    def receive(self, message: FromScripts) -> None:
        match message:
            case ScriptStatus():
                self.status, self._visitor.active = message, True
            case ScriptsAdvanced():
                self._answered, self.due = message.number, message.due
            case _:
                self._visitor.receive(message)

    def wake(self, _: object) -> None:
        """Says that the source has been sent something that scripts hear of, such as a grab."""
        self.due = 0.0

    def report(self) -> None:
        """Tells the scripts what has happened, and at their own rate where the visitor is."""
        if self.active and (self._visitor.outbox or time.monotonic() >= self._state_due):
            self._send()

    def advance(self, to: float) -> None:
        """Asks the scripts to take what has happened and, in lockstep, to run up to a time."""
        self._asked += 1
        self._send()
        if self._source:
            self._source.send(AdvanceScripts(self._asked, to))
            self._source.flush()

    def prepare_arrival(self) -> bool:
        """Call it in each frame of a visit, with the visitor placed, until it returns True."""
        if self._arrive_by is None:
            self._arrive_by = time.monotonic() + ARRIVAL_SECONDS
            self.advance(0.0)
        elif not self.waiting:
            self._visitor.check_volumes()
            if not self._visitor.outbox or self._asked >= MOST_ROUNDS:
                self._arrive_by = -math.inf
            else:
                self.advance(0.0)
        return time.monotonic() >= self._arrive_by

    def _send(self) -> None:
        self._state_due = time.monotonic() + _STATE_SECONDS
        if self._source:
            for message in (self._visitor.state(), *self._visitor.outbox):
                self._source.send(message)
        self._visitor.outbox.clear()
