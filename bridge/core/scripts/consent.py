"""Decides whether a script may take the visitor to another world, or must ask them first."""

import math
from typing import NamedTuple

from worldbridge.core.events import BackRequested, TravelEvent, TravelRequested
from worldbridge.core.frame import Frame
from worldbridge.scene_sync.address import without_secret
from worldbridge.scene_sync.graph.scene import Scene

ACT_SECONDS = 4.0
"""How long after entering or clicking something the visitor may be sent away unasked."""
QUESTION_SECONDS = 20.0
FIRST_PAUSE = 30.0
"""After a question that was declined or ignored, no other is put for this long. Then it doubles."""


class Question(NamedTuple):
    address: str
    back: bool
    asked_at: float


class Consent:
    def __init__(self, scene: Scene, frame: Frame) -> None:
        self._warnings, self._frame = scene.warnings, frame
        self.previous = ""
        """The address of the world that the visitor came from, if there is one."""
        self.question: Question | None = None
        self.acts = 0
        """How many times the visitor has entered or clicked something themselves."""
        self._acted_at = -math.inf
        self._quiet_until, self._pause = 0.0, FIRST_PAUSE

    def note_act(self) -> None:
        self._acted_at = self._frame.time
        self.acts += 1

    def request(self, address: str | None) -> None:
        """Takes a script's wish. None means back to the previous world."""
        time = self._frame.time
        wish = Question(address or self.previous, address is None, time)
        if not wish.address:
            return
        if time - self._acted_at <= ACT_SECONDS:
            self._go(wish)
        elif not self.question and time >= self._quiet_until:
            self.question = wish
            self._warnings.append(
                f"a script would send the visitor to {without_secret(wish.address)}, but they "
                "entered and clicked nothing, so they are asked first"
            )

    def answer(self, *, go: bool) -> None:
        if question := self.question:
            self.question = None
            if go:
                self._go(question)
            else:
                self._quiet_until, self._pause = self._frame.time + self._pause, 2 * self._pause

    def expire(self) -> None:
        if self.question and self._frame.time > self.question.asked_at + QUESTION_SECONDS:
            self.answer(go=False)

    def _go(self, wish: Question) -> None:
        frame = self._frame
        # An act is good for one journey, and nothing is asked while they are on their way.
        self._acted_at, self.question = -math.inf, None
        self._quiet_until = max(self._quiet_until, frame.time + FIRST_PAUSE)
        frame.emit(TravelEvent(round(frame.time, 4), without_secret(wish.address)))
        frame.emit(BackRequested() if wish.back else TravelRequested(wish.address))
