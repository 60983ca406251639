"""Talks to the running Worldbridge."""

import socket
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec

from worldbridge.app.open_options import OpenOptions
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import messages
from worldbridge.control.socket_path import socket_address

Answer = dict[str, Any]
_TIMEOUT = 30.0


class NotRunning(WorldbridgeError):
    """Nothing listens on the control socket."""


class NoAnswer(WorldbridgeError):
    """It did not answer in time."""


class StillCompiling(NoAnswer):
    """It has the command, and will carry it out when its first start is over."""


def ask(command: messages.Command, timeout: float = _TIMEOUT) -> Answer:
    """Sends one command and returns its answer, or raises its error."""
    try:
        with closing(Conversation(command, timeout)) as conversation:
            return conversation.answer()
    except NoAnswer:
        if isinstance(command, messages.Status) or (percent := status().compiling) is None:
            raise
        raise StillCompiling(
            f"Worldbridge is still compiling ({percent}%), and will do this when it has finished"
        ) from None


def status() -> messages.Report:
    return msgspec.convert(ask(messages.Status()), messages.Report)


def join(address: str, opening: OpenOptions | None = None, timeout: float = _TIMEOUT) -> bool:
    """Sends it to a world, and says whether that arrived in time. If not, it keeps trying."""
    from worldbridge.scene_sync.address import normalise

    try:
        ask(
            messages.Join(normalise(address), opening or OpenOptions(), timeout > 0),
            timeout or _TIMEOUT,
        )
    except StillCompiling:
        return False
    except NoAnswer:
        if timeout == 0 or status().headset == "stalled":
            raise
        return False
    return timeout > 0


def events() -> Iterator[Answer]:
    """Subscribes at once, and then yields what happens until it stops."""
    conversation = Conversation(messages.Events(), _TIMEOUT)
    conversation.answer()
    return conversation.rest()


def stop() -> None:
    """Returns once it has let go of everything, so that another can start."""
    with closing(Conversation(messages.Stop(), _TIMEOUT)) as conversation:
        conversation.answer()
        for _ in conversation.rest():
            pass


class Conversation:
    """One command on a connection of its own, with its answer and whatever follows."""

    def __init__(self, command: messages.Command, timeout: float = _TIMEOUT) -> None:
        line = msgspec.json.encode(command) + b"\n"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        self._lines = self._socket.makefile("rb")
        try:
            with socket_address() as address:
                self._socket.connect(address)
            self._socket.sendall(line)
        except (FileNotFoundError, ConnectionError):
            self.close()
            raise NotRunning(
                "Worldbridge is not running; start it with 'worldbridge daemon'"
            ) from None

    def answer(self) -> Answer:
        try:
            line = self._lines.readline()
        except TimeoutError:
            raise NoAnswer(
                f"Worldbridge did not answer within {self._socket.gettimeout():g} s"
            ) from None
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            raise NotRunning("Worldbridge stopped before it answered")
        answer: Answer = msgspec.json.decode(line)
        if not answer.pop("ok"):
            raise WorldbridgeError(answer["error"])
        return answer

    def rest(self) -> Iterator[Answer]:
        self._socket.settimeout(None)
        with closing(self), suppress(ConnectionError):
            yield from (msgspec.json.decode(line) for line in self._lines if line.endswith(b"\n"))

    def interrupt(self) -> None:
        """Ends `rest`, from any thread."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._lines.close()
        self._socket.close()
