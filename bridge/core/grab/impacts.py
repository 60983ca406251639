"""Decides what breaks when a thing that was let go hits another."""

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.substances import inherited, is_fixed
from worldbridge.core.effects.types import Impact
from worldbridge.core.events import Struck
from worldbridge.core.physics.compounds import family_of
from worldbridge.core.physics.queries import cast
from worldbridge.scene_sync.graph.scene import Scene

_HARD_THROW = 3.5
"""In m/s. A thing must leave the hand this fast, and also hit this fast."""
_LONG_FALL = 9.0
"""Whatever hits this fast breaks, however it was let go. That is a fall of about 4 m."""
_SHATTERING = 5.0
"""A slower hit only chips what is fixed."""


def impacts_of(
    scene: Scene, thrown: int, hit: int, normal: Vec3, speed: float, thrown_at: float
) -> list[Struck]:
    """`normal` points from the thing to what it hit, and `speed` is along it."""
    if speed < (_HARD_THROW if thrown_at >= _HARD_THROW else _LONG_FALL):
        return []
    drawn = [part for part in family_of(scene, thrown) if scene.renderable[part]] or [thrown]
    middle = maths.vec3(scene.boxes[drawn].mean(axis=(0, 1)))
    found = cast(scene, middle, normal, 1e3, accept=hit.__eq__)
    point, back = found.point if found else middle, maths.scaled(normal, -1)
    whole = inherited(scene, thrown, "breakable")
    parts = [thrown] if whole else [part for part in drawn if scene.values["breakable"][part]]
    impacts = [Impact(part, point, back, normal) for part in parts]
    if inherited(scene, hit, "breakable") or scene.values["kind"][hit] == "remains":
        strength = min(speed / _SHATTERING, 1.0) if is_fixed(scene, hit) else 1.0
        impacts.append(Impact(hit, point, normal, back, strength))
    return [Struck(impact, pushes=False) for impact in impacts]
