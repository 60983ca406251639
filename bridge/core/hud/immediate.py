"""Local entities in immediate mode: whatever is not drawn again in a frame goes away."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from worldbridge.base.maths import scaled
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ONE, Vec3
from worldbridge.cache.types.material import Material, Rgba
from worldbridge.scene_sync.components.entity import COMPONENTS, Entity
from worldbridge.scene_sync.components.visuals import Shape, ShapeKind
from worldbridge.scene_sync.graph.scene import Scene

_LOOKS = ("size", "offset", "colour", *COMPONENTS)
_MOST_FRAMES_TO_WAIT = 90


def glowing(
    kind: ShapeKind, colour: Rgba, size: Vec3 = ONE, *, on_top: bool = False, ratio: float = 0.0
) -> Entity:
    """An unlit shape that casts no shadow."""
    material = Material(unlit=True, alpha_mode="blend", on_top=on_top)
    shape = Shape(kind, ratio=ratio)
    return Entity(geometry=shape, material=material, colour=colour, size=size, no_shadow=True)


@dataclass(slots=True)
class _Drawn:
    slot: int
    look: Entity
    transform: tuple[float, ...] = ()
    pending: "_Drawn | None" = None
    """Unseen, it waits for the words that are to come next."""
    waited: int = 0
    """Frames."""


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
        if look == drawn.look:
            drawn.waited = 0
        elif _needs_lettering(look, drawn.look):
            self._await_words(drawn, look)
        else:
            self._change(drawn, look)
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
            if drawn.pending:
                self.scene.remove_local(drawn.pending.slot)
        self._old, self._new = self._new, {}

    def _change(self, drawn: _Drawn, look: Entity) -> None:
        changed = {f: v for f in _LOOKS if (v := getattr(look, f)) != getattr(drawn.look, f)}
        self.scene.write(drawn.slot, **changed)
        drawn.look, drawn.waited = look, 0

    def _await_words(self, drawn: _Drawn, look: Entity) -> None:
        """New words are laid out by a worker. Until then the old ones stay, and nothing blinks.

        Newer words wait their turn, or a label that changes often would never change at all.
        """
        unseen = structs.replace(look, visible=False)
        if drawn.pending is None:
            drawn.pending = _Drawn(self.scene.add_local(unseen), unseen)
        elif not drawn.waited % _MOST_FRAMES_TO_WAIT:
            self._change(drawn.pending, unseen)
        drawn.waited += 1
        renderable, coming = self.scene.renderables.of(drawn.pending.slot), drawn.pending.look
        if renderable.key.text == coming.text and renderable.model.textures:
            self._change(drawn, structs.replace(coming, visible=look.visible))


def _needs_lettering(look: Entity, old: Entity) -> bool:
    return bool(look.text and old.text and look.text != old.text and look.text.text.strip())
