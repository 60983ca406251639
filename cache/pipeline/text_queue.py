"""Has a worker lay out a world's texts, many in each job and the nearest first.

A text takes far less time than a job's messages and files do. So its quads travel in the reply and
are never stored; only the atlases, which texts share, go through the disk.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.disk.store import Store
from worldbridge.cache.pipeline import messages
from worldbridge.cache.pipeline.pool import Pool

_CHARACTERS_A_JOB = 16_000
"""About a twentieth of a second's work, which is how long a new caption may have to wait."""


class TextQueue:
    def __init__(
        self, opened: messages.Open, store: Store, pool: Pool, send: Callable[[object], None]
    ) -> None:
        self._world, self._access = opened.world, opened.access
        self._store, self._pool, self._send = store, pool, send
        self._waiting: dict[int, str] = {}
        """Each ticket's `TextLayout`, as JSON."""
        self._priorities: dict[int, float] = {}
        self.task: asyncio.Task[None] | None = None
        """Runs while any text is unanswered."""

    def update(self, layouts: dict[int, str], want: messages.Want) -> None:
        self._waiting |= layouts
        self._priorities |= dict.fromkeys(layouts, 0.0)
        self._priorities |= {t: p for t, p in want.priorities.items() if t in self._waiting}
        for ticket in want.dropped:
            self._waiting.pop(ticket, None)
            self._priorities.pop(ticket, None)
        if self._waiting and self.task is None:
            self.task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        try:
            while self._waiting:
                await self._answer(*self._take_nearest())
        finally:
            self.task = None

    def _take_nearest(self) -> tuple[dict[int, str], float]:
        taken, characters, priorities = {}, 0, []
        for ticket in sorted(self._waiting, key=self._priorities.__getitem__):
            taken[ticket] = self._waiting.pop(ticket)
            priorities.append(self._priorities.pop(ticket))
            if (characters := characters + len(taken[ticket])) >= _CHARACTERS_A_JOB:
                break
        return taken, priorities[0]

    async def _answer(self, layouts: dict[int, str], priority: float) -> None:
        job = messages.Typeset(self._access, list(layouts.values()))
        try:
            answer = await self._pool.run(job, lambda: priority)
        except (WorldbridgeError, OSError) as error:
            for ticket, layout in layouts.items():
                if len(layouts) > 1:  # one bad text costs only itself
                    await self._answer({ticket: layout}, priority)
                else:
                    self._send(messages.Failed(self._world, ticket, str(error)))
            return
        assert isinstance(answer, messages.Lettered)
        for ticket, (atlas, quads) in zip(layouts, answer.texts, strict=True):
            self._send(messages.Ready(self._world, ticket, atlas, True, quads))
        for path in answer.new_files:
            self._store.note_growth(Path(path))
