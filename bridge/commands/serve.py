"""`worldbridge serve`: host a world as a live room."""

import asyncio
import logging
import os
import secrets
import signal
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from worldbridge.base.atomic_write import write_atomically
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.model_axes import ModelAxes
from worldbridge.base.tasks import watch_tasks
from worldbridge.cache.disk.store import name_for
from worldbridge.commands.options import Units, Up
from worldbridge.scene_sync.address import PIN_RULE, is_pin, normalise, path_of, scheme_of
from worldbridge.scene_sync.owf.interfaces import own_addresses
from worldbridge.scene_sync.owf.mdns import DiscoveryError, announce, room_address
from worldbridge.scene_sync.owf.messages import DEFAULT_PORT
from worldbridge.scene_sync.owf.server import Server
from worldbridge.settings import load_settings
from worldbridge.system.terminal import one_line

log = logging.getLogger(__name__)

_KEY_BYTES = 32


def command(
    world: Annotated[
        str, typer.Argument(help="A .world folder or zip, a manifest, a model, or 'demo'.")
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 opens the room to your network.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    pin: Annotated[str | None, typer.Option(help=f"{PIN_RULE} that guests must give.")] = None,
    announced: Annotated[
        bool, typer.Option("--announce/--no-announce", help="Let 'discover' find the room.")
    ] = True,
    shared: Annotated[
        bool, typer.Option("--shared", help="Guests share what they move, trigger and break.")
    ] = False,
    units: Units = None,
    up: Up = None,
) -> None:
    """Host a world or a model as a live room. Guests see each change that you save."""
    if pin is not None and not is_pin(pin):
        raise typer.BadParameter(f"a PIN is {PIN_RULE}.", param_hint="--pin")
    address = normalise(world)
    if scheme_of(address) != "file":
        raise WorldbridgeError(f"cannot serve {world}: it is not a file or folder on this machine")
    settings, path = load_settings(), path_of(address)
    key, axes = _key_for(path) if pin else None, ModelAxes(units, up)
    try:
        server = Server(
            path, settings.limits, pin, key, axes=axes, cache=settings.cache, shared=shared
        )
    except WorldbridgeError as error:
        raise WorldbridgeError(f"cannot serve {world}: {error}") from None
    asyncio.run(_serve(server, host, port, announced))


def _key_for(world: Path) -> bytes | None:
    """The world's own secret. It is kept so that invitations outlast a restart."""
    file = platformdirs.user_state_path("worldbridge") / "room-key"
    try:
        if not file.exists() or file.stat().st_size != _KEY_BYTES:
            write_atomically(file, secrets.token_bytes(_KEY_BYTES))
        return name_for(file.read_bytes(), os.fsencode(os.path.realpath(world))).encode()
    except OSError as error:
        log.warning("the invitation will not outlast a restart: %s: %s", file, error.strerror)
        return None


async def _serve(server: Server, host: str, port: int, announced: bool) -> None:
    watch_tasks(asyncio.get_running_loop())
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with server.listening(host, port) as (host, port):
        name = server.room.revision.name
        addresses = [room_address(shown, port) for shown in _reachable_at(host)]
        print(f"Serving {one_line(name)} at {' and '.join(addresses)}", flush=True)
        if server.room.invitation:
            print(f"Invitation: {addresses[0]}#t={server.room.invitation}", flush=True)
        announcing = asyncio.create_task(_announce(name, host, port)) if announced else None
        await stopping.wait()
        if announcing:
            announcing.cancel()
            await asyncio.wait([announcing], timeout=1.0)  # it withdraws the announcement


def _reachable_at(host: str) -> list[str]:
    if host != "0.0.0.0":
        return [host]
    return own_addresses() or [host]


async def _announce(name: str, host: str, port: int) -> None:
    try:
        await announce(name, host, port)
    except DiscoveryError as error:
        log.warning("the room can be joined by its address only: %s", error)
