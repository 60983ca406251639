"""The frame process's side of the cache. Nothing here blocks."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.cache.disk import baked
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.errors import AssetError
from worldbridge.cache.pipeline import messages
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import AssetRef, Origin

_FROZEN_AFTER = 20.0
_MOST_LOST_FILES = 3
_MOST_DEATHS_IN_A_ROW = 5


class Progress(Struct, frozen=True):
    wanted: int = 0
    loading: int = 0
    """Not yet on show."""
    refining: int = 0
    """On show, while compression and levels of detail follow."""
    failed: int = 0
    downloaded_bytes: int = 0


class AssetClient:
    """Asks the asset process, which starts when it is first needed and is replaced if it dies."""

    def __init__(self, access: Access, origin: Origin) -> None:
        self._access, self._origin = access, origin
        self._child = Supervised(
            "worldbridge.cache.pipeline.service:main",
            messages.Ready | messages.Failed | messages.Pulse,
            name="the process that fetches assets",
            memory=access.limits.process_memory,
            most_deaths=_MOST_DEATHS_IN_A_ROW,
        )
        self._next_ticket = 0
        self._tickets: dict[AssetRef, int] = {}
        self._refs: dict[int, AssetRef] = {}
        self._loading: set[int] = set()
        self._refining: set[int] = set()
        self._failed: set[int] = set()
        self._lost_files: dict[int, int] = {}
        self._received = 0
        self._abandoned: dict[int, str] = {}
        """What no further process is started for, and why. `poll` reports each."""

    @property
    def progress(self) -> Progress:
        loading, refining, failed = map(len, (self._loading, self._refining, self._failed))
        return Progress(len(self._refs), loading, refining, failed, self._received)

    @property
    def busy(self) -> bool:
        return bool(self._loading or self._refining)

    @property
    def descriptor(self) -> int | None:
        """Readable when `poll` may have something."""
        return self._child.descriptor

    def start_early(self) -> None:
        """Starts the asset process and a worker, which take longer than most models to load."""
        self._start({})
        self._child.send(messages.StandBy())

    def move_to(self, origin: Origin) -> None:
        if origin == self._origin:
            return
        self._origin = origin
        if self._child.pid and not self._next_ticket:
            self._child.send(messages.Configure(self._access, origin))
        else:
            self._failed.clear()
            self._abandoned.clear()
            self._loading.update(self._refs)
            self.close()

    def want(self, priorities: Mapping[AssetRef, float]) -> None:
        """Asks for these, lowest number first, or reorders those already asked for."""
        new = dict(enumerate((r for r in priorities if r not in self._tickets), self._next_ticket))
        self._next_ticket += len(new)
        self._refs.update(new)
        self._tickets.update((ref, ticket) for ticket, ref in new.items())
        self._loading.update(new)
        order = {self._tickets[ref]: priority for ref, priority in priorities.items()}
        if self._child.pid:
            self._child.send(messages.Want(new, order, []))
        elif self.busy and not self._abandoned:
            self._start(order)

    def drop(self, refs: Iterable[AssetRef]) -> None:
        tickets = [self._tickets.pop(ref) for ref in refs if ref in self._tickets]
        for ticket in tickets:
            del self._refs[ticket]
            self._lost_files.pop(ticket, None)
            self._abandoned.pop(ticket, None)
            self._move(ticket, None)
        if tickets:
            self._child.send(messages.Want({}, {}, tickets))

    def poll(self) -> tuple[AssetRef, Asset | str] | None:
        """The next asset that has arrived, or the reason why it will not."""
        if self._abandoned:
            ticket, reason = self._abandoned.popitem()
            self._move(ticket, self._failed)
            return self._refs[ticket], reason
        if self.busy:
            self._start({})
        while (message := self._child.receive(_FROZEN_AFTER if self.busy else None)) is not None:
            if isinstance(message, Lost):
                self._note_loss(message)
            elif isinstance(message, messages.Pulse):
                self._received = message.received
            elif message.ticket in self._refs and (result := self._take(message)):
                self._child.mark_healthy()
                return self._refs[message.ticket], result
        return None

    def close(self) -> None:
        self._child.stop()

    def _note_loss(self, lost: Lost) -> None:
        if lost.fatal:
            self._abandoned = dict.fromkeys(self._loading, lost.fatal)
            self._refining.clear()  # their rough forms stay on show
        else:
            self._loading.update(self._failed)
            self._failed.clear()

    def _start(self, order: dict[int, float]) -> None:
        if self._child.start():
            self._child.send(messages.Configure(self._access, self._origin))
            unfinished = {ticket: self._refs[ticket] for ticket in self._loading | self._refining}
            self._child.send(messages.Want(unfinished, order, []))

    def _take(self, message: messages.Ready | messages.Failed) -> Asset | str | None:
        ticket = message.ticket
        if isinstance(message, messages.Failed):
            self._move(ticket, self._failed)
            return message.reason
        try:
            asset = baked.read(Path(message.path))
        except AssetError as error:
            # It is damaged, or was evicted on its way here. A rough file is followed by another.
            if message.final:
                self._child.send(messages.Unreadable(message.path))
                self._lost_files[ticket] = self._lost_files.get(ticket, 0) + 1
                if self._lost_files[ticket] > _MOST_LOST_FILES:
                    return self._take(messages.Failed(ticket, str(error)))
                self._child.send(messages.Want({ticket: self._refs[ticket]}, {}, []))
            return None
        self._move(ticket, None if message.final else self._refining)
        return asset

    def _move(self, ticket: int, group: set[int] | None) -> None:
        for other in (self._loading, self._refining, self._failed):
            other.discard(ticket)
        if group is not None:
            group.add(ticket)
