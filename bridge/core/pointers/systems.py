"""The pointer system. Features that want clicks add to `Context.pointer_handlers`."""

from worldbridge.core.context import Context
from worldbridge.core.pointers.tracing import Pointers
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    context.schedule.add(Phase.LATE, Pointers(context.immediate, context.pointer_handlers).update)
