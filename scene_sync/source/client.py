"""The frame process's side of a source. Nothing here blocks."""

import logging
import time

from msgspec import Struct, ValidationError, structs

from worldbridge.base.pose import Pose
from worldbridge.base.process import Channel, Child
from worldbridge.base.silence import Silence
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.session import Peers, Request, Status, Warned

log = logging.getLogger(__name__)

_POSE_INTERVAL = 0.1
_RESTART_PAUSE = 0.25
_MOST_DEATHS_IN_A_ROW = 8
_FIRST_LOAD_PATIENCE = 8


class RequestDelta(Struct, tag=True):
    """Asks for one delta, of at most so much work."""

    allowance: int


class Visitor(Struct, tag=True):
    eyes: Pose


class Leave(Struct, tag=True):
    pass


class Heartbeat(Struct, tag=True):
    pass


class SourceClient:
    """Runs a source's process, and replaces it if it dies or freezes."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.status = Status()
        self.peers: tuple[Peer, ...] = ()
        self.warnings: list[str] = []
        """New ones; whoever shows them clears the list."""
        self.starts = 0
        """Each process sends the whole world again."""
        self._deaths = 0
        self._restart_at = self._pose_due = 0.0
        self._child: Child | None = None
        self._start()

    @property
    def descriptor(self) -> int | None:
        """Readable when `poll` may have something."""
        return self._child.socket.fileno() if self._child else None

    def poll(self, allowance: int) -> Delta | None:
        now = time.monotonic()
        if self._child is None:
            if self.status.state != "failed" and now >= self._restart_at:
                self._start()
            return None
        while message := self._receive():
            self._silence.reset()
            match message:
                case Delta():
                    if message.complete:
                        self._note_complete(stale=message.stale)
                    self._channel.send(RequestDelta(allowance))
                    return message
                case Status():
                    self._report(message)
                case Warned():
                    self.warnings.append(message.text)
                case Peers():
                    self.peers = message.peers
        # Parsing a huge world is silent too, so each process's first load gets longer.
        patience = 1 if self._has_loaded else _FIRST_LOAD_PATIENCE
        if self._channel.closed or self._silence.exceeds(
            self._request.link.frozen_after * patience
        ):
            self._lose(now)
        return None

    def share(self, eyes: Pose) -> None:
        if self._child and time.monotonic() >= self._pose_due and not self._channel.backlog:
            self._pose_due = time.monotonic() + _POSE_INTERVAL
            self._channel.send(Visitor(eyes))

    def close(self) -> None:
        if self._child:
            self._channel.send(Leave())
            self._child.end(grace=0.5)
        self._child, self._restart_at = None, float("inf")

    def _receive(self) -> object:
        try:
            return self._channel.receive()
        except ValidationError as error:
            # Later deltas would build on this one, and another process would send it again.
            self._report(Status("failed", f"its source sent what is not valid: {error}"))
            self._channel.closed = True
            return None

    def _report(self, status: Status) -> None:
        if self.status.state != "failed":
            self.status = status

    def _note_complete(self, *, stale: bool) -> None:
        self._deaths, self._has_loaded = 0, True
        self._request = structs.replace(self._request, persistent=True)
        if not stale:
            self._report(Status("live"))

    def _start(self) -> None:
        memory = self._request.access.limits.process_memory
        self._child = Child("worldbridge.scene_sync.source.process:main", memory=memory)
        self._channel = Channel(self._child.socket, Delta | Status | Warned | Peers | Heartbeat)
        self._channel.send(self._request)
        self._channel.send(RequestDelta(1000))
        self._silence, self._has_loaded = Silence(), False
        self.starts += 1

    def _lose(self, now: float) -> None:
        if self._child:
            if reason := self._child.exhausted:
                self._report(Status("failed", reason))
            self._child.end()
        self._child, self.peers = None, ()
        self._deaths += 1
        self._restart_at = now + _RESTART_PAUSE * min(self._deaths, _MOST_DEATHS_IN_A_ROW)
        if self._deaths >= _MOST_DEATHS_IN_A_ROW and not self._request.persistent:
            self._report(Status("failed", "the process that reads it keeps dying"))
        if self.status.state != "failed":
            fate = "died" if self._channel.closed else "froze"
            log.warning("the process that reads the world %s, and is being replaced", fate)
        if self.status.state == "live":
            self.status = Status("reconnecting", "the process that reads it is being replaced")
