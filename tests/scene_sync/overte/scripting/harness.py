"""Runs an export's scripts in lockstep, in the test's process. All tests share one script process.

def test_greeting(scripted):
    world = scripted("(function () { this.preload = () => print('hello'); })")
    world.advance(1.0)
    assert world.printed == ["hello"] and world.warnings == []
"""

import asyncio
import uuid

from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.overte.export import entities_of
from worldbridge.scene_sync.overte.scripting.diagnostics import Print
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.overte.world_sync import WorldSync
from worldbridge.scene_sync.settings import ScriptSettings
from worldbridge.scene_sync.source.messages import Warned
from worldbridge.scene_sync.source.session import Request, Session


def identity(number):
    """The ID of a world's first entity is `identity(1)`, unless it has one of its own."""
    return uuid.UUID(int=number).bytes


def id_text(number):
    return f"{{{uuid.UUID(int=number)}}}"


def on_preload(code):
    """A script that runs the code in `preload`, where `id` is its entity."""
    return f"(function () {{ this.preload = function (id) {{ {code}\n}}; }})"


class ScriptedWorld:
    """Each entity is as in an export, or just a script. Scripts start at the first `advance`."""

    def __init__(
        self, runner, process, folder, entities, /, *, origin=None, request=None, **limits
    ):
        self._runner = runner
        self.time, self.printed, self._messages = 0.0, [], []
        url = (folder / "world.json").as_uri()
        options = {"address": url, "lockstep": True, "scripts": ScriptSettings(**limits)}
        self.session = Session(Request(**options | (request or {})))
        context = TranslationContext(url, url, self.session.warn)
        origin = origin or Origin(folder=str(folder))
        self.sync = self.do(WorldSync, self.session, "world", origin, context)
        self.store, self.host = self.sync.store, self.sync.scripts
        self.host._process = process
        listed = [
            {"type": "Box", "id": id_text(number)}
            | ({"script": entity} if isinstance(entity, str) else entity)
            for number, entity in enumerate(entities, 1)
        ]
        self.do(self._fill, listed)
        self.host.handle(Print, lambda _, command: self.printed.append(command.text))

    def _fill(self, listed):
        for entity, kind, values in entities_of(listed, self.session.warn):
            self.store.merge(entity, kind, values, created=0.0)
        self.sync.publish(0.0)

    def do(self, function, *arguments, **options):
        """Calls something that needs the event loop, such as a change to the store."""

        async def call():
            result = function(*arguments, **options)
            await asyncio.sleep(0)
            return await result if asyncio.iscoroutine(result) else result

        return self._runner.run(call())

    def advance(self, seconds=0.0):
        self.time += seconds
        self.do(self.host.advance, self.time)
        return self

    def wait_until(self, condition):
        """For a world on the wall clock: `request={"lockstep": False}`."""

        async def wait():
            async with asyncio.timeout(60):
                while not condition():
                    await asyncio.sleep(0.01)

        self.do(wait)

    @property
    def entities(self):
        """The translated entities, by name."""
        return {entity.name: entity for entity in self.session.publisher.entities.values()}

    @property
    def messages(self):
        """Everything that the source has sent to the world."""
        while self.session.publisher.pending:
            self._messages += self.session.publisher.cut().messages
        return self._messages

    @property
    def warnings(self):
        return [message.text for message in self.messages if isinstance(message, Warned)]

    def close(self):
        self.do(self.sync.__aexit__)
