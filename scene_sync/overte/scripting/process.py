"""The source's end of the script process."""

import asyncio
import os
from collections.abc import Awaitable, Callable

from worldbridge.base.async_channel import Stream
from worldbridge.base.memory_cap import MemoryCap
from worldbridge.base.process import NICENESS, Child
from worldbridge.scene_sync.overte.scripting.protocol import Boot, Done, File, Need, Tick

FROZEN_SECONDS = 60.0
"""The process stops slow scripts by itself, so only a fault of its own takes this long."""
_OWN_MEGABYTES = 1024


class ScriptProcess:
    """Starts the process when it is needed, and again after it has died or frozen."""

    def __init__(self) -> None:
        self._running: tuple[Child, Stream] | None = None

    async def boot(self, boot: Boot) -> None:
        if self._running is None:
            memory = MemoryCap(boot.limits.megabytes + _OWN_MEGABYTES, "scripts.megabytes")
            # Scripts give way to their source, and to the frames even if that does not.
            niceness = max(NICENESS // 2, NICENESS - os.nice(0))
            child = Child(f"{__package__}.sandbox:main", memory=memory, niceness=niceness)
            self._running = child, await Stream.over(child.socket.dup())
        self._running[1].send(boot)

    async def tick(self, tick: Tick, provide: Callable[[Need], Awaitable[File]]) -> Done:
        message: Tick | File = tick
        while self._running:
            stream = self._running[1]
            stream.send(message)
            try:
                async with asyncio.timeout(FROZEN_SECONDS):
                    answer = await stream.receive(Need | Done)
            except TimeoutError:
                answer = None
            if isinstance(answer, Done):
                return answer
            if answer is None:
                self.close()
            else:
                message = await provide(answer)
        return Done(broken=True)

    def close(self) -> None:
        if self._running:
            child, stream = self._running
            stream.close()
            child.end()
        self._running = None
