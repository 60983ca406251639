"""Passes the running Worldbridge's events to a viewer's subscribers, on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from worldbridge.control import messages
from worldbridge.control.client import Conversation

log = logging.getLogger(__name__)

Subscriber = Callable[[dict[str, Any]], object]


class Subscription:
    def __init__(self, ended: threading.Event) -> None:
        """It delivers nothing once `ended` is set, since the events are then another world's."""
        self.subscribers: list[Subscriber] = []
        self._ended = ended
        self._conversation = Conversation(messages.Events())
        with ExitStack() as on_failure:
            on_failure.callback(self._conversation.close)
            self._conversation.answer()
            on_failure.pop_all()
        threading.Thread(target=self._deliver, daemon=True).start()

    def close(self) -> None:
        self._conversation.interrupt()

    def _deliver(self) -> None:
        for event in self._conversation.rest():
            if self._ended.is_set():
                return
            for subscriber in self.subscribers:
                try:
                    subscriber(event)
                except Exception:
                    if not self._ended.is_set():
                        log.exception("a subscriber failed on a %s event", event["event"])
