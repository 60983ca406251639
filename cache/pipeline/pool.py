"""Worker processes, each under a time cap. One that dies or hangs costs only its own job."""

import asyncio
import os
from contextlib import nullcontext
from dataclasses import dataclass

from worldbridge.base.async_channel import Stream
from worldbridge.base.errors import LimitError
from worldbridge.base.process import Child, reap
from worldbridge.base.semaphore import Priority, PrioritySemaphore
from worldbridge.base.silence import Silence
from worldbridge.cache.errors import AssetError, EvictedError
from worldbridge.cache.pipeline.messages import (
    Bake,
    Baked,
    Configure,
    Needs,
    Refine,
    Refused,
    StandBy,
)
from worldbridge.cache.settings import Access

Answer = Baked | Needs | Refused
_IDLE_SECONDS = 20.0
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Without them, much of a large model's load goes on page faults."""


@dataclass(eq=False)
class _Worker:
    child: Child
    stream: Stream
    retirement: asyncio.TimerHandle | None = None

    async def answer(self, seconds: float) -> Answer | None:
        """None if it has died. Raises TimeoutError after so many seconds of running."""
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
    def __init__(self, access: Access) -> None:
        self._access = access
        cores = len(os.sched_getaffinity(0))
        workers = access.cache.workers or min(max(cores - 2, 2), 6)
        self._turns = PrioritySemaphore(workers)
        self._refining = PrioritySemaphore(max(workers - 1, 1))
        self._idle: list[_Worker] = []

    async def stand_by(self) -> None:
        worker = await self._hire()
        worker.stream.send(StandBy())
        self._rest(worker)

    async def run(self, job: Bake | Refine, priority: Priority) -> Baked | Needs:
        # Refining is slow, so it leaves a worker free for whatever has yet to be seen at all.
        in_line = self._refining.take(priority) if isinstance(job, Refine) else nullcontext()
        async with in_line, self._turns.take(priority):
            # A second try tells a file that crashes its loader from a worker that was killed.
            answer = await self._try(job) or await self._try(job)
        if answer is None:
            # A library that is refused memory often just aborts.
            memory = self._access.limits.worker_memory
            raise AssetError(f"its loader crashed: it is damaged, or {memory.exceeded}")
        if isinstance(answer, Refused):
            raise (EvictedError if answer.evicted else AssetError)(answer.reason)
        return answer

    async def _try(self, job: Bake | Refine) -> Answer | None:
        worker = await self._hire()
        seconds = self._access.limits.worker_seconds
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
        if answer is None:
            worker.end()
            if reason := worker.child.exhausted:
                raise LimitError(reason)
        else:
            self._rest(worker)
        return answer

    async def _hire(self) -> _Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.retirement:
                worker.retirement.cancel()
            if worker.child.process.poll() is None:
                return worker
            worker.end()
        memory = self._access.limits.worker_memory
        child = Child("worldbridge.cache.pipeline.worker:main", _HUGE_PAGES, memory=memory)
        try:
            stream = await Stream.over(child.socket)
        except asyncio.CancelledError:
            child.end()
            raise
        stream.send(Configure(self._access))
        return _Worker(child, stream)

    def _rest(self, worker: _Worker) -> None:
        def retire() -> None:
            self._idle.remove(worker)
            worker.end()

        worker.retirement = asyncio.get_running_loop().call_later(_IDLE_SECONDS, retire)
        self._idle.append(worker)
