"""The systems that move things by hand."""

from worldbridge.core.context import Context
from worldbridge.core.grab.keys import ThingKeys


def install(context: Context) -> None:
    context.provide(ThingKeys(context.scene))
