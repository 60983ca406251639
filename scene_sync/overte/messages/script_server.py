"""The entity script server, on which client scripts call the methods of server scripts."""

import struct
from collections.abc import Sequence

from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.transport import OverrunError
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.overte.wire import long_text


class ScriptServer(Handler):
    def __init__(self, visit: Visit) -> None:
        self.context: HandlerContext | None = None

    def call(self, entity: bytes, method: str, arguments: Sequence[str]) -> bool:
        """Returns whether there is a server to take the call. None is ever answered."""
        if self.context:
            parts = [entity, long_text(method), struct.pack("<H", len(arguments))]
            self.context.send_reliably(
                Kind.CALL_METHOD, b"".join([*parts, *map(long_text, arguments)])
            )
        return self.context is not None

    def connect(self, context: HandlerContext) -> Handler:
        self.context = context
        return self

    def receive(self, kind: int, payload: bytes) -> None:
        """The server's calls to client scripts are dropped."""

    def tick(self, now: float) -> None:
        return

    def close(self) -> None:
        self.context = None

    def on_overrun(self, error: OverrunError) -> None:
        """Any server script can make a huge call, so it costs only itself."""
