"""The messages between the frame process, the asset process and its workers."""

from msgspec import Struct

from worldbridge.cache.settings import Access
from worldbridge.cache.types.lettering import Quads
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin


class PipelineMessage(Struct, tag=True, array_like=True):
    pass


class WorldMessage(PipelineMessage):
    """A message between the frame process and the asset process, about one world."""

    world: int


class Open(WorldMessage):
    """Gives a new world's number, and the rules for all requests that carry that number."""

    access: Access
    origin: Origin


class Close(WorldMessage):
    """Cancels the world's work, and forgets the world."""


class StandBy(WorldMessage):
    """Starts the workers, since work is likely to follow."""


class Want(WorldMessage):
    """Adds, reorders and cancels requests. A ticket is the number that stands for a reference."""

    refs: dict[int, AssetRef]
    priorities: dict[int, float]
    dropped: list[int]


class Unreadable(WorldMessage):
    """Names a baked file that must not be offered again."""

    path: str


class Ready(WorldMessage):
    ticket: int
    path: str
    final: bool
    """If not, a refined file will follow."""
    quads: Quads | None = None
    """For a text, whose file is then its atlas."""


class Failed(WorldMessage):
    ticket: int
    reason: str


class AssetHeartbeat(WorldMessage):
    """Sent regularly while the world has work, so silence means that the process is frozen."""

    downloaded_bytes: int


Request = Open | Close | StandBy | Want | Unreadable
Reply = Ready | Failed | AssetHeartbeat


class Preload(PipelineMessage):
    """Has a worker import the usual loaders."""


class Bake(PipelineMessage):
    """Has a worker load a file and write it in baked form."""

    access: Access
    ref: AssetRef
    name: str
    self_contained_name: str
    """Its name instead if it refers to no other file, and so is the same at any URL."""
    source: Fetched
    dependencies: dict[str, Fetched | str]
    """The files that it refers to, or why each could not be fetched."""


class Refine(PipelineMessage):
    """Has a worker compress a rough baked file, and add its levels of detail."""

    bake: Bake
    """The job that made it, in case its source must be read again."""
    name: str
    rough_path: str

    @property
    def access(self) -> Access:
        return self.bake.access


class Typeset(PipelineMessage):
    """Has a worker lay out some texts."""

    access: Access
    layouts: list[str]
    """Each is a `TextLayout`, as JSON."""


class Needs(PipelineMessage):
    """The bake stopped for these files, and should be asked for again with them."""

    urls: list[str]


class Baked(PipelineMessage):
    name: str
    path: str
    final: bool


class Lettered(PipelineMessage):
    texts: list[tuple[str, Quads]]
    """The path of each text's atlas, and its quads."""
    new_files: list[str]


class Refused(PipelineMessage):
    reason: str
    evicted: bool = False
    """A file left the cache before the worker read it, so another try may work."""


Job = Bake | Refine | Typeset
Answer = Baked | Needs | Lettered | Refused
