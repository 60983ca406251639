"""The systems of the visitor's own body."""

from worldbridge.core.body.figure import VisitorFigure
from worldbridge.core.context import Context
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    figure = context.provide(VisitorFigure(context.scene, context.visitor))
    context.schedule.add(Phase.LATE, figure.update)
