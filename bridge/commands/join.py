"""`worldbridge join`"""

import logging
from typing import Annotated

import typer

from worldbridge.commands.options import (
    Address,
    MapUrl,
    NoScripts,
    Offline,
    Record,
    Units,
    Up,
    open_options,
)
from worldbridge.control import client

log = logging.getLogger(__name__)


def command(
    address: Address,
    timeout: Annotated[
        float, typer.Option(min=0, max=86400, metavar="S", help="Seconds to wait; 0 not to.")
    ] = 30.0,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
) -> None:
    """Send the running Worldbridge to a world or a bookmark. If that fails, it stays put."""
    if not client.join(
        address, open_options(map_url, offline, record, units, up, no_scripts), timeout
    ):
        log.info("On the way; 'worldbridge status' shows how far it has got.")
