"""Local entities in immediate mode: whatever is not drawn again in a frame goes away."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from worldbridge.base.maths import scaled
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ONE, Vec3
from worldbridge.cache.types.material import Material, Rgba
from worldbridge.scene_sync.components.entity import COMPONENTS, Entity
from worldbridge.scene_sync.components.visuals import Shape, ShapeKind
from worldbridge.scene_sync.graph.scene import Scene

_LOOKS = ("size", "offset", "colour", *COMPONENTS)


def glowing(
    kind: ShapeKind, colour: Rgba, size: Vec3 = ONE, *, on_top: bool = False, ratio: float = 0.0
) -> Entity:
    """Returns an unlit shape that casts no shadow."""
    material = Material(unlit=True, alpha_mode="blend", on_top=on_top)
    shape = Shape(kind, ratio=ratio)
    return Entity(geometry=shape, material=material, colour=colour, size=size, no_shadow=True)


@dataclass(slots=True)
class _Drawn:
    slot: int
    look: Entity
    transform: tuple[float, ...] = ()


class ImmediateEntities:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._old: dict[Hashable, _Drawn] = {}
        self._new: dict[Hashable, _Drawn] = {}
        self._moved: dict[int, tuple[float, ...]] = {}

    def draw(self, name: Hashable, look: Entity, pose: Pose, scale: float | Vec3 = 1.0) -> None:
        """Shows `look` at a pose in world space. A name may be drawn once in a frame."""
        scene = self.scene
        drawn = self._old.pop(name) if name in self._old else _Drawn(scene.add_local(look), look)
        self._new[name] = drawn
        if look != drawn.look:
            changed = {f: v for f in _LOOKS if (v := getattr(look, f)) != getattr(drawn.look, f)}
            scene.write(drawn.slot, **changed)
            drawn.look = look
        scale = scale if isinstance(scale, tuple) else scaled(ONE, scale)
        if (transform := pose.position + pose.rotation + scale) != drawn.transform:
            drawn.transform = self._moved[drawn.slot] = transform

    def finish(self) -> None:
        """Moves what was drawn in this frame into place, and removes what was not."""
        if self._moved:
            self.scene.write(list(self._moved), transform=np.array([*self._moved.values()]))
            self._moved = {}
        for drawn in self._old.values():
            self.scene.remove_local(drawn.slot)
        self._old, self._new = self._new, {}
