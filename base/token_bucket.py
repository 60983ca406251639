"""A limit on a rate, which allows a burst."""


class TokenBucket:
    """Starts full, and earns `a_second` tokens each second, up to `at_once`."""

    def __init__(self, a_second: float, at_once: float) -> None:
        self._rate, self._most = a_second, at_once
        self._tokens, self._filled_at = at_once, 0.0

    def left(self, now: float) -> float:
        """Returns the tokens in hand, which are negative if too many have been spent."""
        earned = max(now - self._filled_at, 0) * self._rate
        self._tokens, self._filled_at = min(self._tokens + earned, self._most), now
        return self._tokens

    def take(self, now: float, amount: float = 1) -> bool:
        """Uses up tokens, if there are enough."""
        if allowed := self.left(now) >= amount:
            self._tokens -= amount
        return allowed

    def spend(self, now: float, amount: float) -> float:
        """Uses up tokens even if there are too few, and returns what is left."""
        self._tokens = self.left(now) - amount
        return self._tokens
