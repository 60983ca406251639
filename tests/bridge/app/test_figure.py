"""The visitor's figure, from a world's frames to another guest of a room."""

import os
import signal

from msgspec.structs import replace

from tests.scene_sync.owf.kit import box, manifest, save, visiting
from tests.scene_sync.owf.test_rooms import serving
from tests.support.asynchronous import asynchronous
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.scene_sync.source.session import Request
from worldbridge.settings import Settings


@asynchronous
async def test_the_figure_is_there_only_while_watched_and_outlasts_the_sources_process(tmp_path):
    async def until(condition, watched=True):
        # World time stands still, so the figure never changes, and is not sent for that reason.
        await other.until(lambda: world.advance(0.0, Input(watched=watched)) and condition())

    settings = Settings()
    Simulation(Scene()).warm_up()  # or compiling would hold up the room, in this thread
    async with serving(save(tmp_path, manifest(box(1)))) as address, visiting(address) as other:
        with World(Request(address=address, link=LinkSettings(name="Ann")), settings) as world:
            await until(lambda: world.arrived and world.link.has_chat, False)
            world.say("anyone here?")
            await until(lambda: any(getattr(m, "name", "") == "Ann" for m in other.sent), False)
            assert not other.peers
            await until(lambda: other.peers)
            os.kill(world.source._child.pid, signal.SIGKILL)
            await other.until(lambda: not other.peers)
            await until(lambda: other.peers)
            await until(lambda: not other.peers, watched=False)
            await until(lambda: other.peers)
            world.configure(replace(settings, link=LinkSettings(share_presence=False)))
            await until(lambda: not other.peers)
