"""The systems of the visitor's own body."""

from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.body.figure import VisitorFigure
from worldbridge.core.body.own_hands import OwnHands
from worldbridge.core.body.spacing import Spacing
from worldbridge.core.body.tracker import Tracker
from worldbridge.core.context import Context
from worldbridge.core.schedule import Phase
from worldbridge.core.visitor.placement import Placement


def install(context: Context) -> None:
    scene, visitor = context.scene, context.visitor
    tracker = Tracker(visitor)
    figure = context.provide(VisitorFigure(scene, visitor, tracker))
    spacing = Spacing(visitor, context.get(Placement), context.physics, context.get(PeerAvatars))
    context.schedule.add(Phase.CONTROL, spacing.keep_apart)
    context.schedule.add(Phase.LATE, tracker.update, figure.update, OwnHands(scene, tracker).draw)
