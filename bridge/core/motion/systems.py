"""The motion systems, which pose behaviours and turn billboards in each frame."""

from worldbridge.core.context import Context
from worldbridge.core.motion.behaviours import Behaviours
from worldbridge.core.motion.billboards import Billboards
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    behaviours = context.provide(Behaviours(context.scene))
    billboards = context.provide(Billboards(context.scene))
    context.schedule.add(Phase.ANIMATE, lambda frame: behaviours.pose(frame.time))
    context.schedule.add(Phase.LATE, lambda frame: billboards.face(frame.eyes.position))
