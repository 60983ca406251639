"""The requests that have the avatar mixer or the audio mixer leave people out."""

from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from worldbridge.scene_sync.components.people import PeerId

_IDS_A_PACKET = 64


def session_ids(people: Iterable[PeerId]) -> frozenset[bytes]:
    found = set()
    for person in people:
        with suppress(ValueError):  # somebody from another kind of world
            found.add(UUID(str(person)).bytes)
    return frozenset(found)


def write_changes(before: frozenset[bytes], after: frozenset[bytes]) -> list[bytes]:
    """Returns the payloads that take a mixer from ignoring one set of sessions to another."""
    return [
        *write_ignores(True, sorted(after - before)),
        *write_ignores(False, sorted(before - after)),
    ]


def write_ignores(on: bool, sessions: list[bytes]) -> list[bytes]:
    starts = range(0, len(sessions), _IDS_A_PACKET)
    return [bytes([on]) + b"".join(sessions[at : at + _IDS_A_PACKET]) for at in starts]
