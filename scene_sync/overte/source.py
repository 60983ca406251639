"""The three sources of an Overte world: an exported file, a live domain, or a recorded visit."""

import asyncio
import time
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.reference import ANY_DOMAIN, Origin
from worldbridge.scene_sync.overte import recording
from worldbridge.scene_sync.overte.events import PassEnded
from worldbridge.scene_sync.overte.export import entities_of
from worldbridge.scene_sync.overte.legacy import upgraded
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.overte.viewpoints import viewpoint_of
from worldbridge.scene_sync.overte.world_sync import WorldSync
from worldbridge.scene_sync.source.session import Session


def is_export(parsed: Any) -> bool:
    return isinstance(parsed, dict) and "Entities" in parsed


async def run_export(session: Session, parsed: dict[str, Any], url: str, origin: Origin) -> None:
    """Shows an export until it is cancelled. A second run on a session sends only differences."""
    listed, version = parsed["Entities"], parsed.get("Version")
    if not isinstance(listed, list):
        raise WorldbridgeError("the export's Entities is not a list")
    session.publisher.limits.check("entities", len(listed), "the world has {} entities")
    if not isinstance(version, int | float | None):
        session.warn("the export's Version is not a number, so it is read as the newest")
    listed, paths = upgraded(listed, version), _paths_of(parsed.get("Paths"), session.warn)
    address, _, query = session.request.address.partition("?")
    path = parse_qs(query).get("location", ["/"])[0]
    name = PurePosixPath(unquote(urlsplit(url).path)).name.partition(".json")[0]

    context = TranslationContext(url, address, session.warn, paths, simulates=True)
    async with WorldSync(session, name, origin, context) as world_sync:
        world_sync.spawn_at(viewpoint_of(path) or viewpoint_of(paths.get(path, paths.get("/", ""))))
        if path != "/" and path not in paths and not viewpoint_of(path):
            session.warn(f"the world has no spot called {path}")
        for identity, kind, values in entities_of(listed, session.warn):
            world_sync.store.merge(identity, kind, values, created=0.0)
        world_sync.store.unpublish_absent_entities()
        world_sync.publish(0.0)
        await world_sync.complete()
        opened = time.monotonic()
        while (expiry := world_sync.store.next_expiry) is not None:
            await asyncio.sleep(expiry - (time.monotonic() - opened))
            world_sync.publish(time.monotonic() - opened)
        await session.leaving.wait()


def _paths_of(given: Any, warn: Callable[[str], None]) -> dict[str, str]:
    """The export's named spots."""
    if not isinstance(given, dict):
        if given is not None:
            warn("the export's Paths are ignored: they are not an object")
        return {}
    for name, spot in given.items():
        if not viewpoint_of(str(spot)):
            warn(f"the spot {name} is ignored: it is not of the form /x,y,z or /x,y,z/qx,qy,qz,qw")
    return {name: str(spot) for name, spot in given.items()}


async def run_recording(session: Session, data: bytes, *, local: bool = False) -> None:
    """Shows the world as it was when the recording ended."""
    header, recorded = recording.replay(data)
    context = TranslationContext("atp:/", header.address, session.warn)
    origin = Origin(domain=ANY_DOMAIN if local else None)
    async with WorldSync(session, header.address, origin, context) as world_sync:
        now = 0.0
        for now, event in recorded:
            world_sync.take(event, now)
        world_sync.take(PassEnded(whole=False), now)  # it may have stopped during the first pass
        world_sync.publish(now)
        await world_sync.complete()
        await session.leaving.wait()


async def run_domain(session: Session) -> None:
    from worldbridge.scene_sync.overte.connection import visit_domain

    await visit_domain(session)
