"""The host actions with which a trigger breaks an entity or leaves a decal."""

from typing import Annotated

from msgspec import Meta, Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.maths import add
from worldbridge.base.settings import Fraction
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import linear_rgb
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.frame import Frame
from worldbridge.core.physics.queries import cast
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import ImpactKind

_DOWN: Vec3 = (0.0, -1.0, 0.0)
_DECAL_DROP = 5.0
_Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]


class FractureArgs(Struct):
    entity: str | None = None
    strength: Fraction = 1.0
    kind: ImpactKind = "blunt"


class DecalArgs(Struct):
    kind: str = "stain"
    position: tuple[_Coordinate, _Coordinate, _Coordinate] | None = None
    normal: tuple[_Coordinate, _Coordinate, _Coordinate] = UP
    size: Annotated[float, Meta(gt=0, le=20)] | None = None
    color: Annotated[tuple[Fraction, ...], Meta(min_length=3, max_length=4)] | None = None


class EffectActions:
    def __init__(self, scene: Scene, effects: Effects) -> None:
        self._scene, self._effects = scene, effects

    def fracture(self, args: FractureArgs, slot: int, frame: Frame) -> None:
        target = slot if args.entity is None else self._scene.find(args.entity)
        if target is None:
            raise WorldbridgeError(f"no entity is called '{args.entity}'")
        impact = impact_at(self._scene, target, frame.eyes.position, args.strength, args.kind)
        self._effects.strike(impact, forced=True)

    def decal(self, args: DecalArgs, slot: int, _frame: Frame) -> None:
        point, normal = args.position or self._scene.position(slot), args.normal
        if args.position is None:
            above = add(point, UP, 0.05)
            if below := cast(self._scene, above, _DOWN, _DECAL_DROP, accept=slot.__ne__):
                point, normal = below.point, below.normal
        colour = linear_rgb(args.color) if args.color else None
        self._effects.decal(args.kind, point, normal, args.size, colour)
