"""Reports an asyncio task that has failed and that nothing awaits."""

import asyncio
from typing import Any

_TIME_TO_BE_AWAITED = 0.5


def watch_tasks(loop: asyncio.AbstractEventLoop) -> None:
    """Hands each such failure to the loop's exception handler.

    asyncio does so only when the task is collected, which it never is while its owner holds it.
    """
    loop.set_task_factory(_watched_task)


def _watched_task(
    loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any
) -> asyncio.Task[Any]:
    task: asyncio.Task[Any] = asyncio.Task(coroutine, loop=loop, **options)
    task.add_done_callback(_check_later)
    return task


def _check_later(task: asyncio.Task[Any]) -> None:
    if _failed_unseen(task):
        task.get_loop().call_later(_TIME_TO_BE_AWAITED, _check, task)


def _check(task: asyncio.Task[Any]) -> None:
    if _failed_unseen(task):
        context = {"message": "A background task failed", "exception": task.exception()}
        task.get_loop().call_exception_handler(context | {"task": task})


def _failed_unseen(task: asyncio.Task[Any]) -> bool:
    return task._log_traceback  # asyncio has no public way to ask without marking it as seen
