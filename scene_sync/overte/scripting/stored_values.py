"""`Settings`: the values that a world's scripts keep between visits, in a file for each world."""

import asyncio
import hashlib
from pathlib import Path

import msgspec
import platformdirs

from worldbridge.base.atomic_write import write_atomically
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event

MOST_VALUES = 1000
MOST_CHARACTERS = 100_000
"""Of all of a world's keys and values together."""
_SAVE_SECONDS = 2.0


class Store(Command, frozen=True):
    key: str
    value: str | None
    """JSON, or None to remove the key."""


class Stored(Event, frozen=True):
    values: dict[str, str]


def path_for(world: str) -> Path:
    name = hashlib.sha256(world.encode()).hexdigest()
    return platformdirs.user_data_path("worldbridge") / "script-settings" / f"{name}.json"


class StoredValues(Namespace):
    """In lockstep the file is neither read nor written, so that a run repeats."""

    files = ("settings.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._warn = host, host.session.warn
        address = host.session.request.address.partition("?location=")[0]
        self._path = path_for(host.context.address if host.domain else address)
        self._values = {} if host.lockstep else self._read()
        self._size = sum(len(key) + len(value) for key, value in self._values.items())
        self._told = False
        self._saving: asyncio.TimerHandle | None = None
        host.handle(Store, self._store)

    def engine_started(self) -> None:
        self._told = False

    def before_tick(self) -> None:
        if not self._told:
            self._told = True
            self._host.send(Stored(self._values), wake=False)

    def close(self) -> None:
        if self._saving:
            self._saving.cancel()
            self._save()

    def _store(self, script: Script, command: Store) -> None:
        key, new, old = command.key, command.value, self._values.get(command.key)
        size = self._size + _size_of(key, new) - _size_of(key, old)
        if new == old:
            return
        if new is None:
            del self._values[key]
        elif size <= MOST_CHARACTERS and len(self._values) + (old is None) <= MOST_VALUES:
            self._values[key] = new
        else:
            self._told = False
            limits = f"{MOST_VALUES:,} values and {MOST_CHARACTERS:,} characters"
            self._warn(f"the script {script.name} cannot store more: a world has {limits}")
            return
        self._size = size
        if not (self._host.lockstep or self._saving):
            self._saving = asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._save)

    def _read(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, str])
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError) as error:
            self._warn(f"the values that its scripts stored cannot be read: {error}")
            return {}

    def _save(self) -> None:
        self._saving = None
        try:  # waiting for the disk would hold up voices
            write_atomically(self._path, msgspec.json.encode(self._values), durable=False)
        except OSError as error:
            self._warn(f"the values that its scripts stored cannot be saved: {error.strerror}")


def _size_of(key: str, value: str | None) -> int:
    return 0 if value is None else len(key) + len(value)
