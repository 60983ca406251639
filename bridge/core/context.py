"""What a feature's `install` function is given to build its systems from."""

from typing import Any, TypeVar, cast

from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.pointers.tracing import PointerHandler
from worldbridge.core.schedule import Schedule
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.visitor.visitor import Visitor
from worldbridge.scene_sync.graph.scene import Scene

_T = TypeVar("_T")


class Context:
    """The parts that every feature may use, and those that earlier features have provided.

    A system must keep only the parts that it needs. Keeping the context or its schedule would
    make a reference cycle, and the world's memory would outlive the visit.
    """

    def __init__(self, scene: Scene, visitor: VisitorSettings, effects: EffectSettings) -> None:
        self.scene, self.effect_settings = scene, effects
        self.frame = Frame(visitor)
        self.schedule = Schedule(scene, self.frame)
        self.physics = Physics(scene)
        self.visitor = Visitor(scene, self.physics, visitor)
        self.immediate = ImmediateEntities(scene)
        self.pointer_handlers: list[PointerHandler] = []
        """Each pointer's hit is offered to these in order, until one takes it."""
        self._provided: dict[type, Any] = {}

    def provide(self, part: _T) -> _T:
        """Lets later features `get` the part by its class."""
        self._provided[type(part)] = part
        return part

    def get(self, kind: type[_T]) -> _T:
        if kind not in self._provided:
            raise LookupError(f"no earlier feature provides {kind.__name__}")
        return cast("_T", self._provided[kind])
