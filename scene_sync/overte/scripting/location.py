"""`location` and `Window`. The world decides whether a script may take the visitor elsewhere."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from worldbridge.base import maths
from worldbridge.scene_sync.address import (
    AddressError,
    check_destination,
    scheme_of,
    without_secret,
)
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.overte.places import parse_address
from worldbridge.scene_sync.overte.scripting.avatar import Avatar, hips_under
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event
from worldbridge.scene_sync.overte.viewpoints import link_destination, viewpoint_of
from worldbridge.scene_sync.source.scripts import SendVisitor

LONGEST_ADDRESS = 1000


class Go(Command, frozen=True):
    address: Annotated[str, Meta(min_length=1, max_length=LONGEST_ADDRESS)]


class GoBack(Command, frozen=True):
    pass


class Here(Event, frozen=True):
    address: str
    protocol: str


class Location(Namespace):
    files = ("location.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._avatar = host, host.namespace(Avatar)
        self._publisher, self._here = host.session.publisher, host.context.address
        self._introduced = False
        host.handle(Go, self._go)
        host.handle(GoBack, lambda script, command: self._publisher.emit(SendVisitor(None)))

    def engine_started(self) -> None:
        self._introduced = False

    def before_tick(self) -> None:
        if not self._introduced:
            self._introduced = True
            address = without_secret(self._here)
            url = f"file://{address}" if address.startswith("/") else address
            self._host.send(Here(url, scheme_of(address)), wake=False)

    def _go(self, script: Script, command: Go) -> None:
        try:
            match self._destination(command.address.strip()):
                case Viewpoint(eyes, rotation):
                    self._avatar.move(hips=hips_under(eyes), heading=maths.yaw_pitch(rotation)[0])
                case str(address) if address.isprintable():
                    checked = check_destination(address, self._publisher.info.origin)
                    self._publisher.emit(SendVisitor(checked))
                case _:
                    raise AddressError(f"{command.address[:80]!r} is not the address of a world")
        except AddressError as error:
            self._host.session.warn(f"the script {script.name} cannot send the visitor: {error}")

    def _destination(self, address: str) -> Viewpoint | str | None:
        """As for a link, but an address in this very domain is only a spot."""
        spot = viewpoint_of(self._host.context.paths.get(address, ""))
        found = spot or link_destination(address, self._here)
        if isinstance(found, str) and scheme_of(found) == scheme_of(self._here) == "hifi":
            with suppress(AddressError):  # its source will say what is wrong with it
                there = parse_address(found)
                if there._replace(path="") == parse_address(self._here):
                    return viewpoint_of(there.path) or found
        return found
