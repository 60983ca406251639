"""The worker processes that all worlds share.

A worker is started when a world opens or a job finds none idle. It is stopped once it has been idle
for a while, which gives its memory back. One that dies or hangs costs only its own job.
"""

import asyncio
import os
from contextlib import nullcontext
from dataclasses import dataclass

from worldbridge.base.async_channel import Stream
from worldbridge.base.errors import LimitError
from worldbridge.base.memory_cap import MemoryCap
from worldbridge.base.process import Child, reap
from worldbridge.base.semaphore import Priority, PrioritySemaphore
from worldbridge.base.silence import Silence
from worldbridge.cache.errors import AssetError, EvictedError
from worldbridge.cache.pipeline.messages import (
    Answer,
    Baked,
    Job,
    Lettered,
    Needs,
    Preload,
    Refine,
    Refused,
)

_IDLE_SECONDS = 20.0
_USUAL_WORKERS = 8
"""The most that start unless the settings allow more, and the most that start ahead of jobs."""
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Without them, much of a large model's load goes on page faults."""


@dataclass(eq=False)
class _Worker:
    child: Child
    stream: Stream
    memory: MemoryCap
    idle_timer: asyncio.TimerHandle | None = None

    async def answer(self, seconds: float) -> Answer | None:
        """Returns its answer, or None if it died. Raises TimeoutError after `seconds`."""
        silence, reading = Silence(), asyncio.create_task(self.stream.receive(Answer))
        try:
            while not reading.done():
                if silence.exceeds(seconds):
                    raise TimeoutError
                await asyncio.wait([reading], timeout=min(seconds / 4, 0.5))
            answer: Answer | None = reading.result()
            return answer
        finally:
            reading.cancel()

    def end(self) -> None:
        self.child.process.kill()
        self.stream.close()
        loop = asyncio.get_running_loop()
        loop.call_soon(self.child.end)
        loop.call_later(1.0, reap)


class Pool:
    def __init__(self) -> None:
        self._places, self._refining_places = PrioritySemaphore(1), PrioritySemaphore(1)
        self._idle: list[_Worker] = []
        self._size, self._running = 1, 0
        """How many jobs may run at once, and how many do."""

    def resize(self, workers: int) -> None:
        """Sets how many jobs may run at once. With 0, the number of cores decides."""
        self._size = workers or min(max(len(os.sched_getaffinity(0)) - 2, 2), _USUAL_WORKERS)
        self._places.resize(self._size)
        # Refining is slow, so it leaves half of the workers to assets that are not shown yet.
        self._refining_places.resize(max(self._size // 2, 1))

    async def stand_by(self, memory: MemoryCap) -> None:
        """Gets the workers ready, since starting one takes longer than most of its jobs."""
        count = min(self._size, _USUAL_WORKERS) - self._running
        for worker in [await self._acquire(memory) for _ in range(count)]:
            worker.stream.send(Preload())
            self._release(worker)

    async def run(self, job: Job, priority: Priority) -> Baked | Needs | Lettered:
        """Runs a job when its turn comes. Cancelling it kills its worker."""
        refining = (
            self._refining_places.take(priority) if isinstance(job, Refine) else nullcontext()
        )
        async with refining, self._places.take(priority):
            # A second try tells a file that crashes its loader from a worker that was killed.
            answer = await self._try(job) or await self._try(job)
        if answer is None:
            # A library that is refused memory often just aborts.
            memory = job.access.limits.worker_memory
            raise AssetError(f"its loader crashed: it is damaged, or {memory.exceeded}")
        if isinstance(answer, Refused):
            raise (EvictedError if answer.evicted else AssetError)(answer.reason)
        return answer

    async def close(self) -> None:
        """Ends the idle workers. A process that lasts only as long as its pool need not call it."""
        while self._idle:
            if timer := (worker := self._idle.pop()).idle_timer:
                timer.cancel()
            worker.end()
        await asyncio.sleep(0)  # a worker's end is finished in the loop's next turn
        reap(wait=True)

    async def _try(self, job: Job) -> Answer | None:
        worker = await self._acquire(job.access.limits.worker_memory)
        seconds = job.access.limits.worker_seconds
        self._running += 1
        try:
            worker.stream.send(job)
            answer = await worker.answer(seconds)
        except TimeoutError:
            worker.end()
            message = f"loading took over the limit of {seconds:g} s (limits.worker_seconds)"
            raise LimitError(message) from None
        except asyncio.CancelledError:
            worker.end()
            raise
        finally:
            self._running -= 1
        if answer is None:
            worker.end()
            if worker.child.out_of_memory:
                raise LimitError(worker.memory.exceeded)
        else:
            self._release(worker)
        return answer

    async def _acquire(self, memory: MemoryCap) -> _Worker:
        """Returns the last idle worker that has this cap, or else a new one."""
        for worker in [worker for worker in reversed(self._idle) if worker.memory == memory]:
            self._idle.remove(worker)
            if worker.idle_timer:
                worker.idle_timer.cancel()
            if worker.child.process.poll() is None:
                return worker
            worker.end()
        child = Child("worldbridge.cache.pipeline.worker:main", _HUGE_PAGES, memory=memory)
        try:
            stream = await Stream.over(child.socket)
        except asyncio.CancelledError:
            child.end()
            raise
        return _Worker(child, stream, memory)

    def _release(self, worker: _Worker) -> None:
        def stop() -> None:
            self._idle.remove(worker)
            worker.end()

        worker.idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, stop)
        self._idle.append(worker)
