"""The physics systems: a step in each tick, and interpolation for each frame."""

from worldbridge.core.context import Context
from worldbridge.core.events import Touched
from worldbridge.core.frame import Frame
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    physics, character = context.physics, context.visitor.character

    def step(frame: Frame) -> None:
        if slots := physics.tick(character.feet, not character.flying):
            frame.emit(Touched(slots))

    context.schedule.add(Phase.PHYSICS, step)
    context.schedule.add(Phase.LATE, lambda frame: physics.awake.interpolate(frame.tick_fraction))
