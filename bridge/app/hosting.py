"""A local world, served as a room by a child process for as long as the app runs."""

import secrets

from msgspec import Struct, structs

from worldbridge.app.world import World
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.supervisor import Lost, Supervised
from worldbridge.scene_sync.address import scheme_of
from worldbridge.scene_sync.owf.messages import DEFAULT_PORT
from worldbridge.scene_sync.source.session import Request

PIN_LENGTH = 6
_MOST_DEATHS = 3
_SECONDS_TO_WITHDRAW = 0.8


class Hosted(Struct, frozen=True):
    """What the process is to serve."""

    world: Request
    pin: str
    key: bytes
    port: int = DEFAULT_PORT


class Serving(Struct, frozen=True):
    port: int
    address: str
    """The address for guests."""
    own_address: str


def obstacle_to_hosting(world: World) -> str:
    """Why the world cannot be hosted, as far as that can be told without trying."""
    if world.request is None:
        return "there is no world to host: open one of your own files, or the demo"
    if world.temporary:
        return "a Python program's world cannot be hosted: it has no file"
    if scheme_of(world.address) != "file":
        return "this world cannot be hosted: only files on this computer can be"
    if world.request.access.offline:
        return "this world cannot be hosted: Worldbridge was told to stay offline"
    return "" if world.arrived else "this world cannot be hosted until it has opened"


class Hosting:
    """A process that dies is replaced, with the same port and PIN. Nothing here blocks."""

    def __init__(self, world: World) -> None:
        if obstacle := obstacle_to_hosting(world):
            raise WorldbridgeError(obstacle)
        assert world.request
        self.request, self.name = world.request, world.name
        self.pin = f"{secrets.randbelow(10**PIN_LENGTH):0{PIN_LENGTH}}"
        self._hosted = Hosted(world.request, self.pin, secrets.token_bytes(32))
        self.serving: Serving | None = None
        self.child = Supervised(
            "worldbridge.system.room_host:main",
            Serving | str,
            name="the room's process",
            memory=world.request.access.limits.process_memory,
            most_deaths=_MOST_DEATHS,
        )

    def poll(self) -> bool:
        """Returns whether the room has just come to a new address, or raises why it has ended."""
        if self.child.start():
            self.child.send(self._hosted)
        match self.child.receive():
            case Serving() as serving if serving != self.serving:
                self.serving = serving
                self._hosted = structs.replace(self._hosted, port=serving.port)
                return True
            case str(reason) | Lost(reason) if reason:
                raise WorldbridgeError(f"cannot host {self.name}: {reason}")
        return False

    def close(self) -> None:
        self.child.stop(_SECONDS_TO_WITHDRAW)
