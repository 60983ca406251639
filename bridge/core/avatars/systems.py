"""The avatar systems, which follow and draw the other people."""

from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.context import Context
from worldbridge.core.events import PeersChanged
from worldbridge.core.schedule import Phase
from worldbridge.scene_sync.source.messages import PeersMoved, PeopleChoices


def install(context: Context) -> None:
    avatars = context.provide(PeerAvatars(context.scene, context.immediate, context.physics))
    context.schedule.subscribe(PeersChanged, lambda event: avatars.roster.set(event.peers))
    context.schedule.subscribe(PeersMoved, avatars.roster.move)
    context.schedule.subscribe(PeopleChoices, avatars.roster.choose)
    context.schedule.add(Phase.LATE, avatars.draw)
