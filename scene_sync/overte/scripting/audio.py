"""Scripts' sounds. Each is a Sound entity while it plays, which only this machine hears."""

import asyncio
import hashlib
import math
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.net import urls
from worldbridge.scene_sync.overte import local_layer
from worldbridge.scene_sync.overte.scripting.entities import Entities
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.mirror import Mirror
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event
from worldbridge.scene_sync.overte.scripting.quota import Quota

_DOWNLOADS = 2
"""Sounds are large, and must leave room for the fetching of scripts."""
_LINGER = 2.0
"""The scene starts a sound only once it is decoded, so its entity outlasts it by this long."""
_MOST_LINGERING = 64

Url = Annotated[str, Meta(max_length=4096)]


class LoadSound(Command, frozen=True):
    url: Url


class PlaySound(Command, frozen=True):
    """Starts a sound, or gives a new volume and position to the one that has this number."""

    number: int
    url: Url
    position: Vec3 | None
    volume: float
    pitch: float
    second_offset: float
    loop: bool


class StopSound(Command, frozen=True):
    number: int


class SoundLoaded(Event, frozen=True):
    url: str
    duration: float


class SoundEnded(Event, frozen=True):
    number: int


@dataclass
class _Playing:
    script: Script
    command: PlaySound
    ends: float | None = None
    """None until its file has come."""


class Audio(Namespace):
    files = ("audio.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._store = host, host.store
        self._unlisted = host.namespace(Mirror).unlisted
        self._account_of = host.namespace(Entities).account_of
        self._count = Quota(host.limits.sounds, "sounds", "sounds")
        self._files = Quota(host.limits.sound_files, "sound files", "sound_files")
        self._downloads = asyncio.Semaphore(_DOWNLOADS)
        self._asked: set[str] = set()
        self._durations: dict[str, float | None] = {}
        """For each file whose fetch has ended. None means that it failed."""
        self._announced: set[str] = set()
        self._playing: dict[bytes, _Playing] = {}
        self._lingering: dict[bytes, float] = {}
        host.handle(LoadSound, self._load)
        host.handle(PlaySound, self._play)
        host.handle(StopSound, lambda script, stop: self._remove(_identity(script, stop.number)))

    def engine_started(self) -> None:
        self._announced.clear()

    def before_tick(self) -> None:
        now = self._host.time
        for url in sorted(self._durations.keys() - self._announced):
            self._announced.add(url)
            if (duration := self._durations[url]) is not None:
                self._host.send(SoundLoaded(url, duration))
        for identity, playing in list(self._playing.items()):
            self._schedule(playing)
            if playing.ends is not None and playing.ends <= now:
                self._host.send(SoundEnded(playing.command.number))
                self._count.release(identity)
                del self._playing[identity]
                self._lingering[identity] = now + _LINGER
        for identity, until in list(self._lingering.items()):
            if until <= now or len(self._lingering) > _MOST_LINGERING:
                self._remove(identity)

    def after_tick(self) -> None:
        ends = (playing.ends for playing in self._playing.values() if playing.ends is not None)
        self._host.wake_at(min((*ends, *self._lingering.values()), default=math.inf))

    def script_ended(self, script: Script, *, undo: bool) -> None:
        for identity, playing in list(self._playing.items()):
            if playing.script is script and (undo or playing.command.loop):
                self._remove(identity)

    def _load(self, script: Script, command: LoadSound | PlaySound) -> None:
        if (url := command.url) in self._asked:
            return
        if refusal := self._files.take_one(self._account_of(script), url.encode()):
            self._host.session.warn(f"the script {script.name} could not load a sound: {refusal}")
            return
        self._asked.add(url)
        if not url.strip():
            self._durations[url] = None
        elif self._host.session.request.sounds:
            self._host.roster.track(asyncio.create_task(self._fetch(url)))
        else:
            self._durations[url] = 0.0
            self._host.wake()

    async def _fetch(self, url: str) -> None:
        from worldbridge.cache.formats.audio import duration_of

        try:
            async with self._downloads:
                fetched = await self._host.fetcher.fetch(urls.resolve(self._host.context.base, url))
                self._durations[url] = await asyncio.to_thread(duration_of, fetched.path)
        except (WorldbridgeError, OSError) as error:
            self._host.session.warn(f"{urls.short_name(url)}: {error}")
            self._durations[url] = None
        self._host.wake()

    def _play(self, script: Script, command: PlaySound) -> None:
        identity = _identity(script, command.number)
        if identity not in self._playing and not self._start(script, identity, command):
            self._host.send(SoundEnded(command.number))
        elif identity in self._store:
            place = {"position": command.position or ZERO, "positional": bool(command.position)}
            local_layer.edit(self._store, identity, place | {"volume": command.volume})

    def _start(self, script: Script, identity: bytes, command: PlaySound) -> bool:
        self._load(script, command)
        failed = command.url not in self._asked or self._durations.get(command.url, 0) is None
        if failed or not local_layer.is_free(self._store, identity):
            return False
        if refusal := self._count.take_one(self._account_of(script), identity):
            self._host.session.warn(f"the script {script.name} could not play a sound: {refusal}")
            return False
        self._playing[identity] = playing = _Playing(script, command)
        self._schedule(playing)
        self._unlisted.add(identity)
        local_layer.add(self._store, identity, "Sound", self._store.now)
        values = {
            "name": urls.short_name(command.url),
            "soundURL": command.url,
            "localOnly": True,
            "loop": command.loop,
            "pitch": command.pitch,
            "timeOffset": command.second_offset,
        }
        local_layer.edit(self._store, identity, values)
        return True

    def _schedule(self, playing: _Playing) -> None:
        command, now = playing.command, self._host.time
        if playing.ends is not None or command.url not in self._announced:
            return
        if (duration := self._durations[command.url]) is None:
            playing.ends = now
        elif command.loop:
            playing.ends = math.inf
        else:
            pitch = min(max(command.pitch, 1 / 16), 16.0)
            playing.ends = now + max(duration - max(command.second_offset, 0.0), 0.0) / pitch

    def _remove(self, identity: bytes) -> None:
        self._playing.pop(identity, None)
        self._lingering.pop(identity, None)
        self._count.release(identity)
        if identity in self._unlisted:
            self._store.erase(identity)
            self._unlisted.remove(identity)


def _identity(script: Script, number: int) -> bytes:
    return hashlib.blake2b(f"sound {script.number} {number}".encode(), digest_size=16).digest()
