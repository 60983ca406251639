"""Requests for `atp:` files, which wait here until the domain's asset server has answered."""

import asyncio
import itertools
from collections.abc import Callable

from worldbridge.cache.errors import AssetError, UnreachableError
from worldbridge.scene_sync.overte.atp import AssetHandler
from worldbridge.scene_sync.overte.events import AssetArrived


class AssetQueue:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._numbers = itertools.count(1)
        self._unsent: dict[int, str] = {}
        self._answers: dict[int, asyncio.Future[AssetArrived]] = {}
        self.on_request: Callable[[], None] = lambda: None

    async def read(self, url: str) -> tuple[bytes, str]:
        number = next(self._numbers)
        self._unsent[number] = url
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        self.on_request()
        try:
            await asyncio.wait([answer], timeout=self._patience)
            if number in self._unsent:
                raise UnreachableError("the domain's asset server does not answer")
            arrived = await answer
        finally:
            self._unsent.pop(number, None)
            del self._answers[number]
        if arrived.error:
            raise (UnreachableError if arrived.transient else AssetError)(arrived.error)
        return arrived.data, arrived.url

    def hand_to(self, handler: AssetHandler) -> None:
        unsent, self._unsent = self._unsent, {}
        for number, url in unsent.items():
            handler.request(number, url)

    def deliver(self, arrived: AssetArrived) -> None:
        if (answer := self._answers.get(arrived.request)) and not answer.done():
            answer.set_result(arrived)

    def abandon(self) -> None:
        """Fails the requests that were sent, because their connection has ended."""
        for number in self._answers.keys() - self._unsent.keys():
            self.deliver(
                AssetArrived(number, error="the domain's connection is down", transient=True)
            )
