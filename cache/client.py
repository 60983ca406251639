"""One world's requests to the asset process. Nothing here blocks.

Each reference that is wanted gets a ticket, a number that stands for it in messages. The reply is
the path of a baked file, which is mapped into memory here. A large asset arrives twice: first
rough, and then refined. If the process is replaced, whatever is unfinished is asked for again.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import Struct

from worldbridge.base.supervisor import Lost
from worldbridge.cache.disk import baked
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.errors import AssetError
from worldbridge.cache.pipeline import messages
from worldbridge.cache.process import NAME, AssetProcess
from worldbridge.cache.settings import Access
from worldbridge.cache.types.lettering import Quads, model_of_quads
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.cache.types.texture import Texture

_MOST_UNREADABLE_FILES = 3
_MOST_DEATHS_IN_A_ROW = 5


class Progress(Struct, frozen=True):
    wanted: int = 0
    loading: int = 0
    """Not yet shown."""
    refining: int = 0
    """Shown, while compression and levels of detail follow."""
    failed: int = 0
    downloaded_bytes: int = 0


class AssetClient:
    def __init__(self, access: Access, origin: Origin, shared: AssetProcess | None = None) -> None:
        """Without a `shared` process it has one of its own, which `close` stops."""
        self._access, self._origin = access, origin
        self._process, self._owns_process = shared or AssetProcess(), shared is None
        self._world: int | None = None
        """Its number in the asset process, while it is open there."""
        self._deaths = 0
        """How many processes were lost while this world waited, since its last answer."""
        self._process.child.mark_healthy()  # it does not sit out a pause that another world caused
        self._next_ticket = 0
        self._tickets: dict[AssetRef, int] = {}
        self._refs: dict[int, AssetRef] = {}
        self._loading: set[int] = set()
        self._refining: set[int] = set()
        self._failed: set[int] = set()
        self._unreadable_files: dict[int, int] = {}
        self._atlases: WeakValueDictionary[str, Texture] = WeakValueDictionary()
        """By path. Texts that share the object share its place on the GPU too."""
        self._downloaded_bytes = 0
        self._abandoned: dict[int, str] = {}
        """The tickets that no further process is started for, and why. `poll` reports each."""

    @property
    def progress(self) -> Progress:
        loading, refining, failed = map(len, (self._loading, self._refining, self._failed))
        return Progress(len(self._refs), loading, refining, failed, self._downloaded_bytes)

    @property
    def busy(self) -> bool:
        """Whether anything is still loading or being refined."""
        return bool(self._loading or self._refining)

    @property
    def descriptor(self) -> int | None:
        """Readable when `poll` may have something. Do not wait on it while `has_replies`."""
        return self._process.child.descriptor if self._world else None

    @property
    def has_replies(self) -> bool:
        return self._world is not None and self._process.has_replies(self._world)

    def is_refining(self, ref: AssetRef) -> bool:
        """Whether what has arrived of the asset is rough, and a refined version will follow."""
        return self._tickets.get(ref) in self._refining

    def start_early(self) -> None:
        """Starts the asset process and its workers, which takes longer than loading most models."""
        if world := self._world or self._open({}):
            self._process.child.send(messages.StandBy(world))

    def set_origin(self, origin: Origin) -> None:
        """Changes what the world may reach. Everything is then loaded again under the new rules."""
        if origin != self._origin:
            self._origin = origin
            self._close_world()
            self._failed.clear()
            self._abandoned.clear()
            self._loading.update(self._refs)

    def want(self, priorities: Mapping[AssetRef, float]) -> None:
        """Asks for these, lowest number first, or reorders those already asked for."""
        new = dict(enumerate((r for r in priorities if r not in self._tickets), self._next_ticket))
        self._next_ticket += len(new)
        self._refs.update(new)
        self._tickets.update((ref, ticket) for ticket, ref in new.items())
        self._loading.update(new)
        order = {self._tickets[ref]: priority for ref, priority in priorities.items()}
        if self._world:
            self._process.child.send(messages.Want(self._world, new, order, []))
        elif self.busy and not self._abandoned:
            self._open(order)

    def drop(self, refs: Iterable[AssetRef]) -> None:
        """Cancels and forgets these, so that wanting one again loads it again."""
        tickets = [self._tickets.pop(ref) for ref in refs if ref in self._tickets]
        for ticket in tickets:
            del self._refs[ticket]
            self._unreadable_files.pop(ticket, None)
            self._abandoned.pop(ticket, None)
            self._move(ticket, None)
        if tickets and self._world:
            self._process.child.send(messages.Want(self._world, {}, {}, tickets))

    def poll(self) -> tuple[AssetRef, Asset | str] | None:
        """Returns the next asset that has arrived, or the reason why one will not."""
        if self._abandoned:
            ticket, reason = self._abandoned.popitem()
            self._move(ticket, self._failed)
            return self._refs[ticket], reason
        if self._world is None and self.busy:
            self._open({})
        while (world := self._world) and (reply := self._process.receive(world, waiting=self.busy)):
            if isinstance(reply, Lost):
                self._note_loss(reply)
            elif isinstance(reply, messages.AssetHeartbeat):
                self._downloaded_bytes = reply.downloaded_bytes
            elif reply.ticket in self._refs and (result := self._read(reply)):
                self._deaths = 0
                self._process.child.mark_healthy()
                return self._refs[reply.ticket], result
        return None

    def close(self) -> None:
        """Cancels all of its requests."""
        self._close_world()
        if self._owns_process:
            self._process.stop()

    def _open(self, order: dict[int, float]) -> int | None:
        self._world = self._process.open(self._access, self._origin)
        if self._world:
            unfinished = {ticket: self._refs[ticket] for ticket in self._loading | self._refining}
            self._process.child.send(messages.Want(self._world, unfinished, order, []))
        return self._world

    def _close_world(self) -> None:
        if self._world:
            self._process.close(self._world)
        self._world = None

    def _note_loss(self, lost: Lost) -> None:
        self._close_world()
        self._deaths += self.busy
        if lost.fatal or self._deaths >= _MOST_DEATHS_IN_A_ROW:
            self._abandoned = dict.fromkeys(self._loading, lost.fatal or f"{NAME} keeps dying")
            self._refining.clear()  # their rough versions stay
        else:
            # The lost process was still retrying those whose servers were down.
            self._loading.update(self._failed)
            self._failed.clear()

    def _read(self, reply: messages.Ready | messages.Failed) -> Asset | str | None:
        """Returns the asset or why it failed, or None if another reply will follow."""
        world, ticket = reply.world, reply.ticket
        if isinstance(reply, messages.Failed):
            self._move(ticket, self._failed)
            return reply.reason
        try:
            asset = (
                self._text(reply.path, reply.quads) if reply.quads else baked.read(Path(reply.path))
            )
        except AssetError as error:
            # It is damaged, or was evicted on its way here. A rough file is followed by another.
            if reply.final:
                self._process.child.send(messages.Unreadable(world, reply.path))
                self._unreadable_files[ticket] = self._unreadable_files.get(ticket, 0) + 1
                if self._unreadable_files[ticket] > _MOST_UNREADABLE_FILES:
                    return self._read(messages.Failed(world, ticket, str(error)))
                self._process.child.send(messages.Want(world, {ticket: self._refs[ticket]}, {}, []))
            return None
        self._move(ticket, None if reply.final else self._refining)
        return asset

    def _text(self, path: str, quads: Quads) -> Model:
        if (atlas := self._atlases.get(path)) is None:
            if not isinstance(found := baked.read(Path(path)), Texture):
                raise AssetError("its cached glyphs cannot be read")
            atlas = self._atlases[path] = found
        return model_of_quads(quads, atlas)

    def _move(self, ticket: int, group: set[int] | None) -> None:
        for other in (self._loading, self._refining, self._failed):
            other.discard(ticket)
        if group is not None:
            group.add(ticket)
