"""Small worlds, and a source that runs in the test's own process."""

import asyncio
import json
from contextlib import asynccontextmanager

from tests.support.scenes import sync
from worldbridge.base import humanoid
from worldbridge.base.tracking import Tracking
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.owf.document import WorldDocument
from worldbridge.scene_sync.owf.package import locate_under
from worldbridge.scene_sync.owf.world_sync import WorldSync
from worldbridge.scene_sync.source import dispatch
from worldbridge.scene_sync.source.messages import (
    ConnectionStatus,
    Figure,
    Peers,
    VisitorBody,
    Warned,
)
from worldbridge.scene_sync.source.publisher import Publisher
from worldbridge.scene_sync.source.session import Request, Session

LIMITS = Limits()
LOCATE = locate_under("http://world.test/assets/")


def box(id_, name=None, at=(0, 0, 0), **fields):
    placed = {"transform": {"position": list(at)}, "shape": {"Cuboid": {}}}
    return {"id": id_, "name": name or f"box {id_}", **placed, **fields}


def manifest(*entities, **fields):
    return {"version": 3, "meta": {"name": "Test"}, "entities": list(entities), **fields}


def save(folder, world):
    folder.mkdir(exist_ok=True)
    (folder / "manifest.json").write_text(json.dumps(world))
    return folder


class Shown:
    """What a manifest becomes."""

    def __init__(self, world, limits=LIMITS):
        self.warnings = []
        self.publisher = Publisher(limits, self.warnings.append)
        self.document = WorldDocument.read(world, limits, self.warnings.append)
        self.world_sync = WorldSync(self.publisher, self.warnings.append)
        self.world_sync.show(self.document, LOCATE, Origin())

    def __getitem__(self, name):
        return by_name(self.publisher)[name]

    def scene(self):
        sync(self.publisher, scene := Scene())
        return scene


def by_name(publisher):
    return {entity.name: entity for entity in publisher.entities.values()}


def figure_at(eyes, **hands):
    rotations = humanoid.REST_ROTATIONS.astype("f4").tobytes()
    return VisitorBody(Figure(Tracking(eyes, **hands), eyes, 1.0, (0, 0, 0), rotations))


class InProcessSource:
    def __init__(self, address, **options):
        self.sent = []
        self.session = Session(Request(address=str(address), **options))
        self.session.publisher.emit = self.sent.append
        self.session.chat._emit = self.session.voice._emit = self.sent.append
        self.task = asyncio.create_task(dispatch.run(self.session))

    @property
    def entities(self):
        return by_name(self.session.publisher)

    @property
    def warnings(self):
        return [message.text for message in self.sent if isinstance(message, Warned)]

    @property
    def states(self):
        return [message.state for message in self.sent if isinstance(message, ConnectionStatus)]

    @property
    def peers(self):
        return next((m.peers for m in reversed(self.sent) if isinstance(m, Peers)), ())

    async def until(self, condition):
        """Raises the source's failure if that comes first."""
        async with asyncio.timeout(30):
            while not condition():
                if self.task.done():
                    self.task.result()
                await asyncio.sleep(0.01)


@asynccontextmanager
async def visiting(address, *, wait=True, **options):
    visit = InProcessSource(address, **options)
    try:
        if wait:
            await visit.until(lambda: visit.entities)
        yield visit
    finally:
        visit.task.cancel()
        await asyncio.wait([visit.task])
        visit.session.voice.close()


def opened(address, **options):
    async def once():
        async with visiting(address, **options) as visit:
            return visit

    return asyncio.run(once())
