"""A limit on a rate, which allows a burst."""


class Allowance:
    """Starts with `size` in hand, and earns `rate` each second, up to that size."""

    def __init__(self, size: float, rate: float) -> None:
        self._size, self._rate = size, rate
        self._left, self._time = size, 0.0

    def spend(self, amount: float, now: float) -> float:
        """Returns what is left, which is negative if too much has been spent."""
        earned = max(now - self._time, 0) * self._rate
        self._left, self._time = min(self._left + earned, self._size) - amount, now
        return self._left
