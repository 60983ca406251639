"""The process that serves a room for the running Worldbridge, until its socket closes."""

import asyncio
import logging
import socket
from contextlib import AsyncExitStack, suppress

from worldbridge.app.hosting import Hosted, Serving
from worldbridge.base.async_channel import Stream, run_child
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.address import path_of
from worldbridge.scene_sync.owf.interfaces import own_addresses
from worldbridge.scene_sync.owf.mdns import DiscoveryError, announce, room_address
from worldbridge.scene_sync.owf.server import Server


def main(connection: socket.socket) -> None:
    logging.disable()  # the host has seen this world's warnings
    run_child(_run(connection))


async def _run(connection: socket.socket) -> None:
    stream = await Stream.over(connection)
    if asked := await stream.receive(Hosted):
        try:
            await _serve(asked, stream)
        except (WorldbridgeError, OSError) as error:
            stream.send(str(error))
            await stream.receive(None)


async def _serve(asked: Hosted, stream: Stream) -> None:
    world = asked.world
    limits, cache = world.access.limits, world.access.cache
    path = path_of(world.address)
    server = Server(path, limits, asked.pin, asked.key, axes=world.axes, cache=cache, shared=True)
    interface = world.discovery.interface
    host = interface or "0.0.0.0"
    async with AsyncExitStack() as stack:
        try:
            _, port = await stack.enter_async_context(server.listening(host, asked.port))
        except WorldbridgeError:  # another room has that port
            _, port = await stack.enter_async_context(server.listening(host, 0))
        own = interface or "127.0.0.1"
        shown = interface or next(iter(own_addresses()), own)
        stream.send(Serving(port, room_address(shown, port), room_address(own, port)))
        announcing = asyncio.create_task(_announce(server.room.revision.name, host, port))
        await stream.receive(None)
        announcing.cancel()
        await asyncio.wait([announcing], timeout=1.0)  # it withdraws the announcement


async def _announce(name: str, host: str, port: int) -> None:
    with suppress(DiscoveryError):  # guests still have the address on the page
        await announce(name, host, port)
