"""The frame process's side of a source. Nothing here blocks."""

import time

from msgspec import Struct, structs

from worldbridge.cache.child import Channel, Child
from worldbridge.scene_sync.delta import Delta
from worldbridge.scene_sync.entity import Peer
from worldbridge.scene_sync.exchange import Pose
from worldbridge.scene_sync.source import Peers, Request, Status, Warned

_POSE_INTERVAL = 0.1
_RESTART_PAUSE = 0.25
_MOST_DEATHS_IN_A_ROW = 8
_FIRST_LOAD_PATIENCE = 8


class Next(Struct, tag=True):
    """Asks for one delta, of at most so much work."""

    allowance: int


class Visitor(Struct, tag=True):
    eyes: Pose


class Leave(Struct, tag=True):
    pass


class Beat(Struct, tag=True):
    pass


class Link:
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
        while message := self._channel.receive():
            self._heard = now
            match message:
                case Delta():
                    if message.complete and self.status.state != "failed":
                        self.status, self._deaths, self._has_loaded = Status("live"), 0, True
                        self._request = structs.replace(self._request, persistent=True)
                    self._channel.send(Next(allowance))
                    return message
                case Status():
                    self.status = message
                case Warned():
                    self.warnings.append(message.text)
                case Peers():
                    self.peers = message.peers
        # Parsing a huge world is silent too, so each process's first load gets longer.
        patience = 1 if self._has_loaded else _FIRST_LOAD_PATIENCE
        if self._channel.closed or now - self._heard > self._request.link.frozen_after * patience:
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

    def _start(self) -> None:
        memory = self._request.access.limits.process_memory
        self._child = Child("worldbridge.scene_sync.host:main", memory=memory)
        self._channel = Channel(self._child.socket, Delta | Status | Warned | Peers | Beat)
        self._channel.send(self._request)
        self._channel.send(Next(1000))
        self._heard, self._has_loaded = time.monotonic(), False
        self.starts += 1

    def _lose(self, now: float) -> None:
        if self._child:
            if reason := self._child.exhausted:
                self.status = Status("failed", reason)
            self._child.end()
        self._child, self.peers = None, ()
        self._deaths += 1
        self._restart_at = now + _RESTART_PAUSE * min(self._deaths, _MOST_DEATHS_IN_A_ROW)
        if self._deaths >= _MOST_DEATHS_IN_A_ROW and not self._request.persistent:
            self.status = Status("failed", "the process that reads it keeps dying")
        elif self.status.state == "live":
            self.status = Status("reconnecting", "the process that reads it is being replaced")
