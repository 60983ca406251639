"""A child process that answers questions, for work that is too slow for a frame."""

import socket
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.process import Channel, Child
from worldbridge.base.silence import Silence

Answer = TypeVar("Answer", bound=Struct)


class Responder(Generic[Answer]):
    """Runs `module:function(socket)`, which calls `respond`. Nothing here blocks.

    The process starts with the first question, and is asked one at a time.
    """

    def __init__(self, target: str, answer: type[Answer], *, patience: float) -> None:
        """`patience` is the seconds that an answer may take."""
        self._target, self._incoming, self._patience = target, answer | str, patience
        self._running: tuple[Child, Channel] | None = None
        self._silence = Silence()
        self.waiting = False

    def ask(self, question: object) -> None:
        """A question that is still unanswered is given up, with the process that has it."""
        if self.waiting:
            self.stop()
        if self._running is None:
            child = Child(self._target)
            self._running = child, Channel(child.socket, self._incoming)
        self._running[1].send(question)
        self._silence.reset()
        self.waiting = True

    def poll(self) -> Answer | str | None:
        """Returns, once, the answer or the reason why there is none."""
        if not (self.waiting and self._running):
            return None
        channel = self._running[1]
        answer: Answer | str | None = channel.receive()
        if answer is not None:
            self.waiting = False
        elif channel.closed or self._silence.exceeds(self._patience):
            late = f"there was no answer within {self._patience:g} s"
            answer = "the process that was asked has died" if channel.closed else late
            self.stop()
        return answer

    def stop(self) -> None:
        if self._running:
            self._running[0].end()
        self._running, self.waiting = None, False


def respond(connection: socket.socket, question: Any, answer: Callable[[Any], Struct]) -> None:
    """The child's side: answers each question of that type, until the parent has gone."""
    channel = Channel(connection, question)
    while (asked := channel.wait()) is not None:
        try:
            channel.send(answer(asked))
        except (WorldbridgeError, OSError) as error:
            channel.send(str(error).encode(errors="replace").decode())
