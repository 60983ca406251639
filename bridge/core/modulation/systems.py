"""The system that applies modulations in each frame."""

from worldbridge.core.context import Context
from worldbridge.core.modulation.modulations import Modulations
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    modulations = context.provide(Modulations(context.scene))
    context.schedule.add(Phase.ANIMATE, lambda frame: modulations.apply(frame.time))
