"""The process that lists the places of an Overte directory that are online."""

import asyncio
import socket
from functools import lru_cache

from worldbridge.base.responder import respond
from worldbridge.listings.listing import Query, Row, Window, window_of
from worldbridge.scene_sync.overte.directory import Place, list_places
from worldbridge.scene_sync.source.chat import as_line

_LONGEST_NAME, _LONGEST_DESCRIPTION, _LONGEST_URL = 80, 200, 2000


def main(connection: socket.socket) -> None:
    respond(connection, Query, _answer)


def _answer(query: Query) -> Window:
    places, texts = _online(query.source.decode())
    return window_of(query, texts, lambda index: _row(places[index]))


@lru_cache(1)
def _online(directory: str) -> tuple[list[Place], list[str]]:
    listed = asyncio.run(list_places(directory))
    places = [place for place in listed if place.online and len(place.address) <= _LONGEST_URL]
    return places, [f"{place.name} {place.description}".casefold() for place in places]


def _row(place: Place) -> Row:
    present = f"{min(place.attendance, 99_999):,} there" if place.attendance > 0 else "empty"
    on_the_web = place.picture.lower().startswith(("http://", "https://"))
    return Row(
        as_line(place.name, _LONGEST_NAME),
        present if place.protocol else f"{present}, protocol not supported",
        place.address if place.protocol else "",
        description=as_line(" ".join(place.description.split()), _LONGEST_DESCRIPTION),
        picture=place.picture if on_the_web and len(place.picture) <= _LONGEST_URL else "",
    )
