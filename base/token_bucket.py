"""A limit on a rate, which allows a burst and refuses what is over it."""


class TokenBucket:
    def __init__(self, a_second: float, at_once: float) -> None:
        self._rate, self._most = a_second, at_once
        self._tokens, self._filled_at = at_once, 0.0

    def take(self, now: float) -> bool:
        """Uses up a token, if there is one."""
        earned = (now - self._filled_at) * self._rate
        self._tokens, self._filled_at = min(self._tokens + earned, self._most), now
        if allowed := self._tokens >= 1:
            self._tokens -= 1
        return allowed
