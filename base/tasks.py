"""Reports an asyncio task that has failed and that nothing awaits.

asyncio does so only when the task is collected, which it never is while its owner holds it.
"""

import asyncio
import logging
from collections.abc import Callable, Generator
from typing import Any

log = logging.getLogger(__name__)

_TIME_TO_BE_AWAITED = 0.5


def _log_failure(error: BaseException) -> None:
    log.warning("a background task failed: %r", error)


def watch_tasks(
    loop: asyncio.AbstractEventLoop, report: Callable[[BaseException], None] = _log_failure
) -> None:
    """Reports each such failure among the tasks that the loop creates from now on."""

    def create(loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> _WatchedTask:
        task = _WatchedTask(coroutine, loop=loop, **options)
        task.add_done_callback(check_later)
        return task

    def check_later(task: _WatchedTask) -> None:
        if task.unseen_error:
            loop.call_later(_TIME_TO_BE_AWAITED, check, task)

    def check(task: _WatchedTask) -> None:
        if error := task.unseen_error:
            report(error)

    loop.set_task_factory(create)


class _WatchedTask(asyncio.Task[Any]):
    """A task that notes whether anything has asked for its outcome."""

    _seen = False

    @property
    def unseen_error(self) -> BaseException | None:
        return None if self._seen or self.cancelled() else super().exception()

    def __await__(self) -> Generator[Any, None, Any]:
        self._seen = True
        return super().__await__()

    def cancel(self, msg: Any = None) -> bool:
        self._seen |= self.done()  # its owner no longer wants the outcome
        return super().cancel(msg)

    def result(self) -> Any:
        self._seen = True
        return super().result()

    def exception(self) -> BaseException | None:
        self._seen = True
        return super().exception()
