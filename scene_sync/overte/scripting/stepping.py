"""Answers the world's calls to advance its scripts, and tells it how many there are."""

import asyncio
import math

from worldbridge.scene_sync.overte.scripting.host import RATE, ScriptHost
from worldbridge.scene_sync.source.scripts import (
    AdvanceScripts,
    Listeners,
    ScriptsAdvanced,
    ScriptStatus,
    SetGravity,
)

_LONGEST_REST = 1.0
"""A domain may have news for scripts at any time, so the world asks at least this often."""
_SLACK = 1e-6


class Stepper:
    def __init__(self, host: ScriptHost) -> None:
        self._host, self._publisher = host, host.session.publisher
        self._status: ScriptStatus | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._next_step = 0
        """In lockstep, the first tick in which anything may be due."""
        host.listen(AdvanceScripts, self._start)

    def report(self) -> None:
        """Says nothing until the world has a script."""
        roster, failed = self._host.roster, self._host.roster.failed
        if self._status or roster.current or failed:
            running = sum(script.entity not in failed for script in roster.running.values())
            if (status := ScriptStatus(running, len(failed))) != self._status:
                self._status = status
                self._publisher.emit(status)

    def close(self) -> None:
        """Undoes what the scripts asked of the world, which may go on with a new file."""
        for task in self._tasks:
            task.cancel()
        if self._status:
            for message in (ScriptStatus(), Listeners(), SetGravity(None)):
                self._publisher.emit(message)

    def _start(self, request: AdvanceScripts) -> None:
        task = asyncio.create_task(self._advance(request))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _advance(self, request: AdvanceScripts) -> None:
        host, step = self._host, math.floor(request.time * RATE + _SLACK)
        try:
            if host.lockstep:
                # The ticks between were idle, and must not take the events that have just come.
                host.time = max(host.time, (min(step, self._next_step) - 1) / RATE)
                await host.advance(request.time)
            await host.catch_up()
        finally:  # the world waits for an answer, even after a fault
            due = min(host.due, request.time + _LONGEST_REST)
            self._next_step = max(math.ceil(due * RATE - _SLACK), step + 1)
            self.report()
            answer = ScriptsAdvanced(request.number, self._next_step / RATE)
            self._publisher.emit_after_changes(answer)
