"""The visitor's items, scores and stored values, and the host actions that change them."""

from typing import Any

from msgspec import Struct

from worldbridge.core.frame import Frame


class GiveItem(Struct):
    item: str


class AddScore(Struct):
    amount: int | float = 1
    category: str = "score"


class SetState(Struct):
    key: str
    value: Any = None


class Inventory:
    """What the visitor has gathered in this world."""

    def __init__(self) -> None:
        self.items: set[str] = set()
        self.scores: dict[str, float] = {}
        self.state: dict[str, Any] = {}

    def give_item(self, args: GiveItem, _slot: int, _frame: Frame) -> None:
        self.items.add(args.item)

    def add_score(self, args: AddScore, _slot: int, _frame: Frame) -> None:
        self.scores[args.category] = self.scores.get(args.category, 0) + args.amount

    def set_state(self, args: SetState, _slot: int, _frame: Frame) -> None:
        self.state[args.key] = args.value
