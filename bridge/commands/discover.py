"""`worldbridge discover`: list the worlds on the network and in Overte's directory."""

import asyncio
import logging
from typing import Annotated, Any

import typer
from msgspec import structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.tasks import watch_tasks
from worldbridge.commands.options import Json
from worldbridge.scene_sync.overte.directory import list_places
from worldbridge.scene_sync.owf.mdns import list_rooms
from worldbridge.scene_sync.settings import DiscoverySettings
from worldbridge.settings import load_settings
from worldbridge.system.terminal import one_line, print_json, print_table

log = logging.getLogger(__name__)

Row = dict[str, Any]
_WIDEST_NAME = 40
_LEAST_DIRECTORY_SECONDS = 10.0


def command(
    interface: Annotated[
        str | None, typer.Option(metavar="IP", help="Look only on the interface with this address.")
    ] = None,
    directory: Annotated[
        str | None, typer.Option(metavar="URL", help="Another Overte directory.")
    ] = None,
    no_directory: Annotated[
        bool, typer.Option("--no-directory", help="List only rooms on the local network.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds to look for rooms.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the rooms on the local network and the places in Overte's directory."""
    if timeout is not None and not 0 < timeout <= 3600:
        raise typer.BadParameter("it must be above 0 and at most 3600.", param_hint="--timeout")
    settings = load_settings()
    looking = structs.replace(
        settings.discovery,
        interface=interface or settings.discovery.interface,
        timeout=timeout or settings.discovery.timeout,
    )
    url = None if no_directory else directory or settings.overte.directory
    rows = asyncio.run(_gather(looking, url, url_was_given=directory is not None))
    if as_json:
        print_json(rows)
    else:
        _print_worlds(rows)


async def _gather(looking: DiscoverySettings, url: str | None, url_was_given: bool) -> list[Row]:
    """One kind of world that cannot be listed is a warning, unless it was asked for by a flag."""
    patience = max(looking.timeout, _LEAST_DIRECTORY_SECONDS)
    places = asyncio.create_task(_places(url, patience)) if url else None
    watch_tasks(asyncio.get_running_loop())  # not `places`, which is awaited much later
    rows: list[Row] = []
    try:
        rows += map(structs.asdict, await list_rooms(looking))
    except WorldbridgeError as error:
        if looking.interface or places is None:
            raise
        log.warning("%s", error)
    try:
        rows += await places if places else []
    except WorldbridgeError as error:
        if url_was_given and not rows:
            raise
        log.warning("%s", error)
    return rows


async def _places(url: str, patience: float) -> list[Row]:
    try:
        places = await asyncio.wait_for(list_places(url), patience)
    except TimeoutError:
        raise WorldbridgeError(f"the directory at {url} did not answer in time") from None
    return [
        {
            "name": place.name,
            "address": place.address,
            "kind": "overte",
            "attendance": place.attendance,
            "supported": place.protocol is not None,
            "online": place.online,
            "description": place.description,
        }
        for place in places
    ]


def _print_worlds(rows: list[Row]) -> None:
    if not rows:
        print("No worlds were found. 'worldbridge serve demo' hosts one.")
        return
    lines = [
        (one_line(r["name"])[:_WIDEST_NAME], r["address"], r["kind"], _remarks(r)) for r in rows
    ]
    print_table([("NAME", "ADDRESS", "KIND", ""), *lines])


def _remarks(row: Row) -> str:
    remarks = (
        row.get("online") is False and "offline",
        row.get("locked") and "needs a PIN",
        row.get("attendance") and f"{row['attendance']} there",
        row.get("supported") is False and "its protocol is not supported",
    )
    return ", ".join(remark for remark in remarks if remark)
