"""The avatar systems, which follow and draw the other people."""

from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.context import Context
from worldbridge.core.events import PeersChanged
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    avatars = context.provide(PeerAvatars(context.immediate, context.physics))
    context.schedule.subscribe(PeersChanged, lambda event: avatars.set(event.peers))
    context.schedule.add(Phase.CONTROL, avatars.smooth)
    context.schedule.add(Phase.LATE, avatars.draw)
