"""What passes between a source and the process that runs its scripts."""

from msgspec import Struct

from worldbridge.scene_sync.settings import ScriptSettings


class Event(Struct, frozen=True, tag=True, tag_field="event", rename="camel"):
    """Something that JavaScript is told, as JSON: `host.on("ClassName", (event) => …)`."""


class Command(Struct, frozen=True, rename="camel"):
    """Something that a script asks for: `host.command("ClassName", {…})`. It is not trusted."""


class Boot(Struct, frozen=True, tag=True):
    """Replaces the engine with a new one, which has run these files of `js/`."""

    files: tuple[str, ...]
    limits: ScriptSettings


class Tick(Struct, frozen=True, tag=True):
    """Delivers events, and runs whatever is due. `Done` answers it."""

    time: float
    """Seconds since the world was opened."""
    date: float
    """Seconds since 1970, for `Date`."""
    events: bytes
    """A JSON list."""


class Need(Struct, frozen=True, tag=True):
    """A script waits for a file, in the middle of a tick. `File` answers it."""

    script: int
    url: str


class File(Struct, frozen=True, tag=True):
    url: str
    text: str = ""
    error: str = ""
    halt: bool = False
    """The script must not go on."""


class Done(Struct, frozen=True, tag=True):
    commands: bytes = b"[]"
    """A JSON list of each command's script, type and fields."""
    due: float | None = None
    """When the next tick is needed, if no event comes first."""
    stopped: dict[int, str] = {}
    """The scripts that broke a limit, each with the reason."""
    broken: bool = False
    """The engine is lost, and every script's state with it."""
    seconds: float = 0.0
    """The processor time that the tick took."""
