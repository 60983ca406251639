"""Local entities in immediate mode: whatever is not drawn again in a frame goes away."""

from collections.abc import Hashable
from dataclasses import dataclass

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
class _Prop:
    slot: int
    look: Entity
    transform: tuple[float, ...] = ()
    understudy: "_Prop | None" = None
    """Unseen, it waits for the words that are to come next."""
    waited: int = 0
    """Frames."""


class Props:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._old: dict[Hashable, _Prop] = {}
        self._new: dict[Hashable, _Prop] = {}

    def draw(self, name: Hashable, look: Entity, pose: Pose, scale: float | Vec3 = 1.0) -> None:
        """Shows `look` at a pose in world space. A name may be drawn once in a frame."""
        scene = self.scene
        prop = self._old.pop(name) if name in self._old else _Prop(scene.add_local(look), look)
        self._new[name] = prop
        if look == prop.look:
            prop.waited = 0
        elif _needs_lettering(look, prop.look):
            self._await_words(prop, look)
        else:
            self._change(prop, look)
        scale = scale if isinstance(scale, tuple) else scaled(ONE, scale)
        if (transform := pose.position + pose.rotation + scale) != prop.transform:
            prop.transform = scene.local[prop.slot] = scene.pose[prop.slot] = transform
            scene.touch(prop.slot)

    def finish(self) -> None:
        for prop in self._old.values():
            self.scene.remove_local(prop.slot)
            if prop.understudy:
                self.scene.remove_local(prop.understudy.slot)
        self._old, self._new = self._new, {}

    def _change(self, prop: _Prop, look: Entity) -> None:
        changed = {f: v for f in _LOOKS if (v := getattr(look, f)) != getattr(prop.look, f)}
        self.scene.change_local(prop.slot, **changed)
        prop.look, prop.waited = look, 0

    def _await_words(self, prop: _Prop, look: Entity) -> None:
        """New words are laid out by a worker. Until then the old ones stay, and nothing blinks.

        Newer words wait their turn, or a label that changes often would never change at all.
        """
        unseen = structs.replace(look, visible=False)
        if prop.understudy is None:
            prop.understudy = _Prop(self.scene.add_local(unseen), unseen)
        elif not prop.waited % _MOST_FRAMES_TO_WAIT:
            self._change(prop.understudy, unseen)
        prop.waited += 1
        form, coming = self.scene.forms.of(prop.understudy.slot), prop.understudy.look
        if form.recipe.text == coming.text and form.model.textures:
            self._change(prop, structs.replace(coming, visible=look.visible))


def _needs_lettering(look: Entity, old: Entity) -> bool:
    return bool(look.text and old.text and look.text != old.text and look.text.text.strip())
