"""Host actions: those that Worldbridge knows, and the hook for the rest."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.maths import add
from worldbridge.base.settings import Fraction
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import linear_rgb
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.types import ImpactKind
from worldbridge.core.events import HostCall
from worldbridge.core.physics.queries import cast
from worldbridge.core.visitor.strikes import impact_at
from worldbridge.scene_sync.graph.scene import Scene

_log = logging.getLogger(__name__)
_DOWN: Vec3 = (0.0, -1.0, 0.0)
_DECAL_DROP = 5.0
_Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]


@dataclass
class Inventory:
    """What the visitor has gathered in this world."""

    items: set[str] = field(default_factory=set)
    scores: dict[str, float] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)


class _GiveItem(Struct):
    item: str


class _AddScore(Struct):
    amount: int | float = 1
    category: str = "score"


class _SetState(Struct):
    key: str
    value: Any = None


class _Fracture(Struct):
    entity: str | None = None
    strength: Fraction = 1.0
    kind: ImpactKind = "blunt"


class _Decal(Struct):
    kind: str = "stain"
    position: tuple[_Coordinate, _Coordinate, _Coordinate] | None = None
    normal: tuple[_Coordinate, _Coordinate, _Coordinate] = UP
    size: Annotated[float, Meta(gt=0, le=20)] | None = None
    color: Annotated[tuple[Fraction, ...], Meta(min_length=3, max_length=4)] | None = None


_KNOWN: dict[str, type[Struct]] = {
    "give_item": _GiveItem,
    "add_score": _AddScore,
    "set_state": _SetState,
    "fracture": _Fracture,
    "decal": _Decal,
}


class HostActions:
    def __init__(self, scene: Scene, effects: Effects, inventory: Inventory) -> None:
        self._scene, self._effects, self._inventory = scene, effects, inventory
        self.hook: Callable[[HostCall], None] | None = None

    def run(self, slot: int, call: HostCall, eyes: Vec3) -> None:
        """One that fails costs only itself, and a warning."""
        if call.name in _KNOWN:
            try:
                action = msgspec.convert(call.args or {}, _KNOWN[call.name])
                for key in sorted(set(call.args or ()).difference(action.__struct_fields__)):
                    _log.warning(
                        "the %s action of '%s' has no key %s, so that is ignored",
                        call.name,
                        call.entity,
                        key,
                    )
                self._run(slot, action, eyes)
            except (msgspec.ValidationError, WorldbridgeError) as error:
                _log.warning("the %s action of '%s' failed: %s", call.name, call.entity, error)
        elif self.hook:
            try:
                self.hook(call)
            except Exception:
                _log.exception("the hook for the host action '%s' failed", call.name)

    def _run(self, slot: int, action: Struct, eyes: Vec3) -> None:
        scene, scores = self._scene, self._inventory.scores
        match action:
            case _GiveItem():
                self._inventory.items.add(action.item)
            case _AddScore():
                scores[action.category] = scores.get(action.category, 0) + action.amount
            case _SetState():
                self._inventory.state[action.key] = action.value
            case _Fracture():
                target = slot if action.entity is None else scene.find(action.entity)
                if target is None:
                    raise WorldbridgeError(f"no entity is called '{action.entity}'")
                impact = impact_at(scene, target, eyes, action.strength, action.kind)
                self._effects.strike(impact, forced=True)
            case _Decal():
                self._decal(slot, action)

    def _decal(self, slot: int, decal: _Decal) -> None:
        point, normal = decal.position or self._scene.position(slot), decal.normal
        if decal.position is None:
            above = add(point, UP, 0.05)
            if below := cast(self._scene, above, _DOWN, _DECAL_DROP, accept=slot.__ne__):
                point, normal = below.point, below.normal
        colour = linear_rgb(decal.color) if decal.color else None
        self._effects.decal(decal.kind, point, normal, decal.size, colour)
