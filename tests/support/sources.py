"""A world's source run in the test's own process, which saves starting one for each world."""

import asyncio

from msgspec import msgpack

from worldbridge.scene_sync.source import dispatch
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.messages import ConnectionStatus
from worldbridge.scene_sync.source.session import Session


class InProcessSource:
    """Takes the place of `SourceClient`. It reads the world once, and follows no changes."""

    starts, descriptor, status = 1, None, ConnectionStatus("live")

    def __init__(self, request):
        self.received, self._deltas = [], []
        asyncio.run(self._read(request))

    async def _read(self, request):
        session = Session(request)
        running = asyncio.create_task(dispatch.run(session))
        while not any(delta.complete for delta in self._deltas):
            await asyncio.wait([running], timeout=0.01)
            if running.done():
                running.result()
            while session.publisher.pending:
                sent = msgpack.encode(session.publisher.cut())
                self._deltas.append(msgpack.decode(sent, type=Delta))

    def poll(self, cost_limit):
        if not self._deltas:
            return None
        self.received += self._deltas[0].messages
        return self._deltas.pop(0)

    def send(self, message):
        """Nothing is listening: the source has ended."""

    def close(self):
        self._deltas.clear()
