"""What passes over the control socket: one JSON object to a line. docs/api.md describes them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from worldbridge.app.open_options import OpenOptions

VERSION = 1
HeadsetState = Literal["absent", "idle", "running", "stalled"]
Pixels = Annotated[int, Meta(ge=1, le=16384)]


class Command(Struct, frozen=True, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    pass


class Status(Command, frozen=True):
    pass


class Join(Command, frozen=True):
    address: str
    opening: OpenOptions = OpenOptions()
    wait: bool = True
    """Answer only once the world has arrived or failed."""


class Leave(Command, frozen=True):
    pass


class Mute(Command, frozen=True):
    """Closes the microphone."""


class Unmute(Command, frozen=True):
    """Opens the microphone."""


class Pause(Command, frozen=True):
    """Ignores the controllers and hands."""


class Resume(Command, frozen=True):
    pass


class Bookmark(Command, frozen=True):
    """Remembers the current world, and the visitor's place in it."""

    name: str = ""


class Screenshot(Command, frozen=True):
    path: str
    stereo: bool = False
    size: tuple[Pixels, Pixels] | None = None
    """Of each eye."""


class Inspect(Command, frozen=True):
    """Lists the current world's entities as they are now."""


class Say(Command, frozen=True):
    text: str
    everywhere: bool = False
    """Reach the whole domain, and not only those nearby."""


class Events(Command, frozen=True):
    pass


class Stop(Command, frozen=True):
    pass


AnyCommand = (
    Status
    | Join
    | Leave
    | Mute
    | Unmute
    | Pause
    | Resume
    | Bookmark
    | Screenshot
    | Inspect
    | Say
    | Events
    | Stop
)


def name_of(command: Command) -> str:
    return type(command).__name__.lower()


class PersonReport(Struct, frozen=True):
    id: int | str
    name: str
    position: tuple[float, float, float]


class WorldReport(Struct, frozen=True):
    address: str
    state: str
    entities: int
    name: str
    reason: str
    assets: dict[str, int]
    warnings: int
    peers: int
    position: tuple[float, float, float]
    """Of the visitor's eyes."""
    people: tuple[PersonReport, ...] = ()


class Listing(Struct, frozen=True):
    name: str
    address: str
    kind: str


class Report(Struct, frozen=True, kw_only=True):
    """The answer to `status`."""

    version: int = VERSION
    pid: int = 0
    worlds: tuple[WorldReport, ...] = ()
    joining: WorldReport | None = None
    """The world that will replace the current one when it has arrived."""
    error: str = ""
    """Why the last join failed."""
    headset: HeadsetState = "absent"
    microphone: Literal["closed", "open"] = "closed"
    microphone_reason: str = ""
    """Why it is closed, unless the user closed it."""
    paused: bool = False
    """Whether the controllers and hands are ignored."""
    frames: int = 0
    timings: dict[str, float] = {}
    """Milliseconds a frame, by stage."""
    discovered: tuple[Listing, ...] = ()
    compiling: int | None = None
    """On a machine's first start, the percentage of the kernels that is compiled."""
