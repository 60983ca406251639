"""The host actions with which a trigger breaks an entity or leaves a decal."""

from typing import Annotated

from msgspec import Meta, Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.maths import add
from worldbridge.base.settings import Fraction
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import linear_rgb
from worldbridge.core.effects.decals.layer import Decal
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.effects.types import Impact
from worldbridge.core.frame import Frame
from worldbridge.core.physics.queries import cast
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.sharing import FractureArgs

_DOWN: Vec3 = (0.0, -1.0, 0.0)
_DECAL_DROP = 5.0
_Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]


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
        self._effects.strike(self.impact_for(args, slot, frame), forced=True)

    def decal(self, args: DecalArgs, slot: int, _frame: Frame) -> None:
        self.leave_decal(args, self.surface_for(args, slot))

    def impact_for(self, args: FractureArgs, slot: int, frame: Frame) -> Impact:
        target = slot if args.entity is None else self._scene.find(args.entity)
        if target is None:
            raise WorldbridgeError(f"no entity is called '{args.entity}'")
        return impact_at(self._scene, target, frame.eyes.position, args.strength, args.kind)

    def surface_for(self, args: DecalArgs, slot: int) -> tuple[Vec3, Vec3]:
        """Returns the point and the normal at which a decal goes."""
        point = args.position or self._scene.position(slot)
        if args.position is None:
            above = add(point, UP, 0.05)
            if below := cast(self._scene, above, _DOWN, _DECAL_DROP, accept=slot.__ne__):
                return below.point, below.normal
        return point, args.normal

    def leave_decal(
        self, args: DecalArgs, surface: tuple[Vec3, Vec3], age: float = 0.0
    ) -> Decal | None:
        colour = linear_rgb(args.color) if args.color else None
        return self._effects.decal(args.kind, *surface, args.size, colour, age=age)
