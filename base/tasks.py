"""Background tasks whose failure is told, though nobody awaits them."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


def spawn(work: Coroutine[Any, Any, None], warn: Callable[[str], None]) -> asyncio.Task[None]:
    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            warn(f"a background task stopped: {error!r}")

    task = asyncio.create_task(work)
    task.add_done_callback(report)
    return task
