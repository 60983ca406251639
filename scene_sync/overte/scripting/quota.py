"""Limits on what scripts hold at once, for each of them and for all together."""

from collections import Counter
from collections.abc import Iterable

from worldbridge.base.errors import LimitError

SHARES = 4
"""All scripts together may have this many times what one may."""


class Quota:
    """How much of something each account holds. An account is the entity of a world's script."""

    def __init__(self, limit: int, what: str, setting: str) -> None:
        self._limit, self._what, self._setting = limit, what, setting
        self._held: dict[bytes, dict[str, tuple[bytes, int]]] = {}
        self._accounts: Counter[bytes] = Counter()
        self._total = 0

    def take(self, account: bytes, entity: bytes, amounts: dict[str, int]) -> str | None:
        """Returns a reason if there is no room. Raises LimitError if the account is to blame."""
        held = self._held.get(entity, {})
        replaced = [held[name] for name in amounts.keys() & held.keys()]
        wanted, own = sum(amounts.values()), sum(n for who, n in replaced if who == account)
        if self._accounts[account] + wanted - own > self._limit:
            raise LimitError(
                f"it has over the limit of {self._limit:,} {self._what} (scripts.{self._setting})"
            )
        if self._total + wanted - sum(n for _, n in replaced) > SHARES * self._limit:
            return f"all scripts together may have only {SHARES * self._limit:,} {self._what}"
        self._give_back(replaced)
        self._held[entity] = held | {name: (account, n) for name, n in amounts.items()}
        self._accounts[account] += wanted
        self._total += wanted
        return None

    def take_one(self, account: bytes, entity: bytes) -> str | None:
        return self.take(account, entity, {"": 1})

    def release(self, entity: bytes) -> None:
        self._give_back(self._held.pop(entity, {}).values())

    def _give_back(self, held: Iterable[tuple[bytes, int]]) -> None:
        for account, amount in held:
            self._accounts[account] -= amount
            self._total -= amount
