"""Our ownership of one entity's simulation: bidding for it, using it, and giving it up."""

import math

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.overte.grab.cubes import Cube
from worldbridge.scene_sync.overte.grab.rules import HELD_PRIORITY, NO_OWNER
from worldbridge.scene_sync.overte.grab.things import Thing
from worldbridge.scene_sync.overte.properties import STILL, Properties
from worldbridge.scene_sync.source.moves import Move, MoveState

GIVING_UP: Properties = STILL | {"simulationOwner": NO_OWNER}
_THROWN_PRIORITY = HELD_PRIORITY - 1
_BID_PAUSE, _REST_PAUSE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 0.5, 0.05, 9.0
_BID_TIMEOUT = 2.0
_LATEST_ECHO = 1.0
"""How long after a rest one of our own edits may still overtake the last."""
_LEAST_ERROR, _LEAST_LAG, _SAME_TURN = 0.002, 0.05, 0.99999
"""Overte's client sends when others would be 2 mm and also 50 ms off, or half a degree."""
_SAME_PLACE = 0.01


class Bid:
    def __init__(self, thing: Thing, session_id: bytes, now: float) -> None:
        self._thing, self._me = thing, session_id
        self.cubes: dict[bytes, Cube] = {}
        self._sent: Move | None = None
        self._sent_at, self._acceleration = -math.inf, ZERO
        self._owned_at = self._moved_at = now
        """When we last owned it or began to bid, and when it last was not at rest."""
        self._was_owned = self._rest_confirmed = self._resend = False

    @property
    def is_owned(self) -> bool:
        return self._thing.item.owner[:16] == self._me

    def resend(self) -> None:
        self._resend = True
        self.cubes.clear()

    def update(self, now: float) -> bool:
        """Notes what the server says now. Returns whether we go on."""
        item, move = self._thing.item, self._thing.move
        rests = move.state == MoveState.RESTING
        if self.is_owned:
            self._was_owned, self._owned_at, self._rest_confirmed = True, now, False
        elif any(item.owner[:16]):
            if self._was_owned or rests or item.owner[-1] >= HELD_PRIORITY:
                return False
        elif rests and item.withheld:
            gap = math.dist(item.withheld["position"], move.position)
            self._rest_confirmed |= gap < _SAME_PLACE
        if rests:
            self._owned_at = now  # so that taking it again has the whole time for its bid
            return now - self._moved_at < (_LATEST_ECHO if self._rest_confirmed else _BID_TIMEOUT)
        self._moved_at, self._rest_confirmed = now, False
        return now - self._owned_at < _BID_TIMEOUT

    def edit(self, now: float) -> Properties | None:
        """The properties to send now, if any are due."""
        move, owner = self._thing.move, self._thing.item.owner
        if not self._is_due(now - self._sent_at):
            return None
        self._acceleration = self._acceleration_since(now - self._sent_at)
        self._sent, self._sent_at, self._resend = move, now, False
        if move.state == MoveState.RESTING:
            return self.last_edit()
        values: Properties = {
            "position": move.position,
            "rotation": move.rotation,
            "velocity": move.velocity,
            "angularVelocity": move.spin,
            "acceleration": self._acceleration,
        }
        priority = HELD_PRIORITY if move.state == MoveState.HELD else _THROWN_PRIORITY
        # Naming ourselves in every edit would snatch it back from whoever has just taken it.
        if (wanted := self._me + bytes([priority])) != owner:
            values["simulationOwner"] = wanted
        return values

    def last_edit(self) -> Properties:
        move = self._thing.move
        return GIVING_UP | {"position": move.position, "rotation": move.rotation}

    def _is_due(self, elapsed: float) -> bool:
        move, sent = self._thing.move, self._sent
        if sent is None or sent.state != move.state:
            return True
        if move.state == MoveState.RESTING:
            return elapsed >= _REST_PAUSE and not self._rest_confirmed
        if not self.is_owned:
            return elapsed >= _BID_PAUSE
        # Others simulate a dynamic entity too, so one that is held still would fall for them.
        would_fall = move.state == MoveState.HELD and self._gravity != ZERO
        return elapsed >= _SHORTEST_PAUSE and (
            self._resend
            or would_fall
            or elapsed >= _LONGEST_PAUSE
            or self._has_drifted(sent, elapsed)
        )

    @property
    def _gravity(self) -> Vec3:
        values = self._thing.item.values
        return values["gravity"] if values["dynamic"] and not values["parentID"] else ZERO

    def _acceleration_since(self, elapsed: float) -> Vec3:
        """Gravity, if the thing has just been let go or has been falling since the last edit."""
        move, sent, gravity = self._thing.move, self._sent, self._gravity
        if move.state != MoveState.FREE:
            return ZERO
        if sent is None or sent.state != MoveState.FREE:
            return gravity
        gained = maths.dot(maths.subtract(move.velocity, sent.velocity), gravity)
        return gravity if gained > 0.5 * elapsed * maths.dot(gravity, gravity) else ZERO

    def _has_drifted(self, sent: Move, elapsed: float) -> bool:
        """Whether it is far from where others have extrapolated it to."""
        move, values = self._thing.move, self._thing.item.values
        damped = _damped_seconds(values["damping"], elapsed)
        position = maths.add(sent.position, sent.velocity, damped)
        position = maths.add(position, self._acceleration, elapsed * damped / 2)
        allowed = max(_LEAST_ERROR, _LEAST_LAG * math.hypot(*sent.velocity))
        angle = math.hypot(*sent.spin) * _damped_seconds(values["angularDamping"], elapsed)
        rotation = maths.multiply(maths.about(maths.unit(sent.spin), angle), sent.rotation)
        alike = abs(math.fsum(a * b for a, b in zip(rotation, move.rotation, strict=True)))
        return math.dist(position, move.position) > allowed or alike < _SAME_TURN


def _damped_seconds(damping: float, seconds: float) -> float:
    """How far a unit of velocity carries something that loses this share of it each second."""
    rate = -math.log(1 - min(max(damping, 1e-9), 0.999))
    return -math.expm1(-rate * seconds) / rate
