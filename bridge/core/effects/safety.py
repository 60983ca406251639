"""The limits that keep effects safe to look at."""

import math
from collections import deque

from worldbridge.core.ticks import TICKS_A_SECOND


class FlashGate:
    """Limits flashes to three a second, as WCAG 2.1 asks in criterion 2.3.1."""

    def __init__(self) -> None:
        self._admitted: deque[int] = deque(maxlen=3)

    def admit(self, tick: int, per_second: int) -> bool:
        recent = sum(tick - earlier <= TICKS_A_SECOND for earlier in self._admitted)
        if recent >= min(max(per_second, 1), 3):
            return False
        self._admitted.append(tick)
        return True


def clear_of_aim(distance: float, radius: float, exclusion_deg: float) -> bool:
    """Whether an effect leaves the middle of the view free. Lengths are in device coordinates."""
    finite = math.isfinite(distance) and math.isfinite(radius)
    return finite and distance - radius >= exclusion_deg / 45
