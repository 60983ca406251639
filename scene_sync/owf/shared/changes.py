"""The host's record of what triggers have done to one entity, and of when they may fire again."""

import math
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from worldbridge.base.maths import mix, slerp
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.triggers import Animate, Proximity, Start, Timer, Trigger
from worldbridge.scene_sync.owf.shared.authored import RequestError
from worldbridge.scene_sync.source.sharing import Changed

_SIMULTANEOUS_SECONDS = 0.25
"""Two guests who fire a trigger within this many seconds have seen the same thing happen."""
_JITTER = 0.1
"""How many seconds early a request may come."""
_SHORTEST_TIMER, _SHORTEST_PROXIMITY = 1 / 60, 0.2


@dataclass(slots=True)
class _Firing:
    guest: int | None = None
    at: float = -math.inf
    ready_at: float = -math.inf


@dataclass(slots=True)
class EntityChanges:
    authored: Entity
    visible: bool | None = None
    spent: set[int] = field(default_factory=set)
    _transform: dict[str, Any] = field(default_factory=dict)
    _animation: Animate | None = None
    _began: float = 0.0
    _firings: dict[int, _Firing] = field(default_factory=dict)

    def event(self, now: float) -> Changed:
        if self._animation and now >= self._began + self._animation.duration:
            self._stop(now)
        event = Changed(
            self.authored.key, self.visible, spent=tuple(sorted(self.spent)), **self._transform
        )
        if self._animation:
            return replace(event, animation=self._animation, elapsed=now - self._began)
        return event

    def check_ready(self, index: int, guest: int, now: float) -> None:
        firing = self._firings.get(index) or _Firing()
        if index in self.spent:
            raise RequestError("the trigger is spent")
        if now < firing.ready_at or (
            guest != firing.guest and now < firing.at + _SIMULTANEOUS_SECONDS
        ):
            raise RequestError("the trigger has only just fired")

    def note_fired(self, index: int, trigger: Trigger, guest: int, now: float) -> None:
        """A request may come a little early, but the rate stays the author's."""
        period, early = trigger.cooldown, _JITTER
        if isinstance(trigger.on, Timer):
            period = max(period, trigger.on.interval, _SHORTEST_TIMER)
            early = period / 2
        elif isinstance(trigger.on, Proximity):
            period = max(period, _SHORTEST_PROXIMITY)
        ready_at = self._firings[index].ready_at if index in self._firings else -math.inf
        self._firings[index] = _Firing(guest, now, max(ready_at, now - early) + period)
        if trigger.once or isinstance(trigger.on, Start):
            self.spent.add(index)

    def animate(self, animation: Animate, now: float, **start: Any) -> None:
        """`start` is where guests have moved it to since."""
        assert animation.channel
        self._stop(now)
        self._transform |= start
        self._transform.setdefault(animation.channel, getattr(self.authored, animation.channel))
        self._animation, self._began = animation, now

    def release_pose(self, now: float) -> bool:
        """Leaves its pose to a guest who has taken it. Returns whether an animation was running."""
        running = self.event(now).animation is not None
        self._stop(now)
        self._transform.pop("position", None)
        self._transform.pop("rotation", None)
        return running

    def _stop(self, now: float) -> None:
        animation, self._animation = self._animation, None
        if animation and (channel := animation.channel):
            elapsed, value = now - self._began, animation.to
            if elapsed < animation.duration:
                blend = slerp if channel == "rotation" else mix
                value = blend(self._transform[channel], value, elapsed / animation.duration)
            self._transform[channel] = tuple(value)
