"""A child process that is replaced when it dies or freezes.

Its owner polls it, and so needs no callbacks, which would make reference cycles:

    if child.start():
        child.send(everything_that_a_new_process_must_know)
    while (message := child.receive(frozen_after=20.0)) is not None:
        ...  # one of the child's messages, or `Lost`
"""

import logging
import time
from typing import Any, NamedTuple

from worldbridge.base.backoff import Backoff
from worldbridge.base.memory_cap import HELPER_CAP, MemoryCap
from worldbridge.base.process import NICENESS, Channel, Child
from worldbridge.base.silence import Inactivity, Silence

log = logging.getLogger(__name__)


class Lost(NamedTuple):
    """The process has died or frozen."""

    fatal: str = ""
    """Why another would fare no better, if that is so: it ran out of memory, or keeps dying."""


class Supervised:
    """Runs `module:function(socket)` in one child process at a time. Nothing here blocks."""

    def __init__(
        self,
        target: str,
        incoming: Any,
        *,
        name: str,
        memory: MemoryCap = HELPER_CAP,
        most_deaths: int | None = None,
        longest_pause: float = 2.0,
        niceness: int = NICENESS,
    ) -> None:
        """`incoming` is the type of its messages. `name` is what the user is told that it is."""
        self._target, self._incoming, self._name = target, incoming, name
        self._niceness = niceness
        self.memory = memory
        """The cap that a process starts with, and that is named if it runs out."""
        self.most_deaths = most_deaths
        """So many losses in a row are fatal. With None, no number is."""
        self.starts = 0
        self._running: tuple[Child, Channel] | None = None
        self._silence, self._backoff = Silence(), Backoff(longest_pause)
        self._inactivity = Inactivity()
        self._deaths, self._start_at = 0, 0.0

    @property
    def pid(self) -> int | None:
        """None while no process runs."""
        return self._running[0].process.pid if self._running else None

    @property
    def descriptor(self) -> int | None:
        """Readable when `receive` may have something."""
        return self._running[1].socket.fileno() if self._running else None

    @property
    def backlog(self) -> int:
        """The number of bytes sent that the process has yet to take."""
        return self._running[1].backlog if self._running else 0

    def start(self) -> bool:
        """Starts a process, unless one runs or one was lost just now. Returns whether it did."""
        if self._running or time.monotonic() < self._start_at:
            return False
        child = Child(self._target, memory=self.memory, niceness=self._niceness)
        self._running = child, Channel(child.socket, self._incoming)
        self._silence.reset()
        self._inactivity.reset()
        self.starts += 1
        return True

    def send(self, message: object) -> None:
        """Sends a message, or drops it if no process runs."""
        if self._running:
            self._running[1].send(message)

    def receive(
        self, frozen_after: float | None = None, inactive_after: float | None = None
    ) -> Any:
        """Returns the next message, or `Lost` once for each process that is lost, or None.

        A process that is silent for `frozen_after` seconds is killed, as is one that has not run
        either for `inactive_after` seconds. Pass None while it has no reason to speak.
        """
        if self._running is None:
            return None
        child, channel = self._running
        message = channel.receive()
        if message is None and channel.closed:
            return self._lose(child, "died")
        if message is not None or frozen_after is None:
            self._silence.reset()
            self._inactivity.reset()
        elif self._silence.exceeds(frozen_after) or (
            inactive_after and self._inactivity.exceeds(inactive_after, child.process.pid)
        ):
            return self._lose(child, "froze")
        return message

    def mark_healthy(self) -> None:
        """Forgets earlier losses and their pause, as when the process has done something useful."""
        self._deaths, self._start_at = 0, 0.0
        self._backoff.reset()

    def stop(self, grace: float = 0.0) -> None:
        """Closes the process's socket, and kills it if it still runs after `grace` seconds."""
        if self._running:
            self._running[0].end(grace)
        self._running = None

    def _lose(self, child: Child, fate: str) -> Lost:
        out_of_memory = child.out_of_memory
        self.stop()
        self._deaths += 1
        self._start_at = time.monotonic() + self._backoff.next()
        if out_of_memory:
            return Lost(self.memory.exceeded)
        if self.most_deaths and self._deaths >= self.most_deaths:
            return Lost(f"{self._name} keeps dying")
        log.warning("%s %s, and is being replaced", self._name, fate)
        return Lost()
