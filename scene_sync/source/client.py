"""The frame process's side of a source. Nothing here blocks."""

import time
from collections.abc import Hashable

from msgspec import Struct, ValidationError, structs

from worldbridge.base.process import NICENESS
from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.scene_sync.address import scheme_of
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.messages import (
    ChatStatus,
    ConnectionStatus,
    FromSource,
    Peers,
    ToSource,
    VisitorPose,
)
from worldbridge.scene_sync.source.outbox import Outbox
from worldbridge.scene_sync.source.session import Request

FIRST_COST_LIMIT = 1000
"""The cost limit of the first delta, which a source sends unasked."""
_SEND_INTERVAL = 0.02
_POSE_INTERVAL = 0.1
"""The pause if only a `VisitorPose` waits, since nobody sees how smoothly that moves."""
_MOST_DEATHS_IN_A_ROW = 8
_FIRST_LOAD_TIMEOUT_FACTOR = 8
_MAY_CARRY_VOICE = ("ws", "wss", "http", "https", "hifi", "name")
"""These sources keep the app's priority. With a lower one, a busy machine breaks up speech."""


class RequestDelta(Struct, tag=True):
    """Acknowledges a delta and asks for the next, of at most so much work."""

    cost_limit: int
    """In units of the work of moving one entity."""


class Leave(Struct, tag=True):
    """Tells the source's process to disconnect and end."""


class SourceHeartbeat(Struct, tag=True):
    """Shows that the source's process has not frozen."""


class SourceClient:
    """Runs a source's process, and replaces it if it dies or freezes."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.status = ConnectionStatus()
        self.received: list[FromSource] = []
        """New messages from the source, in order. Whoever handles them clears the list."""
        self._outbox: Outbox[ToSource] = Outbox()
        self._state: dict[Hashable, ToSource] = {}
        """The latest message of each key, oldest first."""
        self._sent_at, self._pause = 0.0, _POSE_INTERVAL
        self._closed = False
        self._child = Supervised(
            "worldbridge.scene_sync.source.process:main",
            Delta | SourceHeartbeat,
            name="the process that reads the world",
            memory=request.access.limits.process_memory,
            most_deaths=None if request.persistent else _MOST_DEATHS_IN_A_ROW,
            niceness=0 if scheme_of(request.address) in _MAY_CARRY_VOICE else NICENESS,
        )
        self._start()

    @property
    def starts(self) -> int:
        """How many processes have been started. Each sends the whole world again."""
        return self._child.starts

    @property
    def descriptor(self) -> int | None:
        """Readable when `poll` may have something."""
        return self._child.descriptor

    def poll(self, cost_limit: int) -> Delta | None:
        """Returns a delta if one has come, and asks for the next, of at most that cost."""
        self._start()
        self.flush_if_due()
        while (message := self._receive()) is not None:
            match message:
                case Delta():
                    self._accept(message)
                    self._child.send(RequestDelta(cost_limit))
                    return message
                case Lost():
                    self._note_loss(message)
        return None

    def send(self, message: ToSource) -> None:
        """Queues a message for `poll` to send. One with no key is lost if no process runs then."""
        if (key := message.key()) is not None:
            if self._state.get(key) == message:
                return
            self._state.pop(key, None)
            self._state[key] = message
        self._outbox.put(message)
        if not isinstance(message, VisitorPose):
            self._pause = _SEND_INTERVAL

    def flush_if_due(self) -> None:
        due = self._outbox and time.monotonic() >= self._sent_at + self._pause
        if due and not self._child.backlog:
            self.flush()

    def close(self) -> None:
        self._closed = True
        self.flush()
        self._child.send(Leave())
        self._child.stop(grace=0.5)

    def _start(self) -> None:
        if not self._closed and self.status.state != "failed" and self._child.start():
            self._has_loaded = False
            self._child.send(self._request)
            for message in self._state.values():
                self._outbox.put(message)

    def _receive(self) -> object:
        # Parsing a huge world is silent too, so each process's first load gets longer.
        factor = 1 if self._has_loaded else _FIRST_LOAD_TIMEOUT_FACTOR
        try:
            return self._child.receive(self._request.link.frozen_after * factor)
        except ValidationError as error:
            # Later deltas would build on this one, and another process would send it again.
            self._child.stop()
            return Lost(f"its source sent what is not valid: {error}")

    def _report(self, status: ConnectionStatus) -> None:
        if self.status.state != "failed":
            self.status = status

    def flush(self) -> None:
        """Sends the queued messages now."""
        self._sent_at, self._pause = time.monotonic(), _POSE_INTERVAL
        for message in self._outbox.take():
            self._child.send(message)

    def _accept(self, delta: Delta) -> None:
        if delta.complete:
            self._note_complete()
        for message in delta.messages:
            if isinstance(message, ConnectionStatus):
                self._report(message)
        self.received += delta.messages

    def _note_complete(self) -> None:
        self._has_loaded = True
        # A world that has been shown once is never given up.
        self._request = structs.replace(self._request, persistent=True)
        self._child.most_deaths = None
        self._child.mark_healthy()

    def _note_loss(self, lost: Lost) -> None:
        self.received += Peers(()), ChatStatus(available=False)
        if lost.fatal:
            self._report(ConnectionStatus("failed", lost.fatal))
        elif self.status.state == "live":
            self.status = ConnectionStatus(
                "reconnecting", "the process that reads it is being replaced"
            )
