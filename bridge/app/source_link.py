"""Carries messages between a world's simulation and its source."""

import logging
from collections.abc import Callable
from typing import Any

from worldbridge.app.scripts import ScriptLink
from worldbridge.core.events import PeersChanged
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.messages import (
    BodyWanted,
    Chat,
    ChatStatus,
    Ended,
    Logged,
    OthersMoved,
    OwnMoves,
    Peers,
    PeersMoved,
    PeopleChoices,
    Refused,
    Released,
    Respawn,
    Rested,
    RoomEvents,
    RoomRequest,
    Say,
    Silenced,
    Taken,
    VisitorPose,
    VoiceOffered,
    Warned,
)
from worldbridge.scene_sync.source.scripts import FromScripts
from worldbridge.scene_sync.source.sharing import Blow, Fire

log = logging.getLogger(__name__)


class SourceLink:
    """Its attributes are what the source has said of the world, apart from its entities."""

    def __init__(
        self, simulation: Simulation, source: SourceClient | None, scripts: ScriptLink
    ) -> None:
        self._simulation, self._source, self._scripts = simulation, source, scripts
        self.warnings: list[str] = []
        """Those not yet shown. Whoever shows them clears the list."""
        self.peers: tuple[Peer, ...] = ()
        self.ended = ""
        """Why the world is over, if it is."""
        self.voice_address = ""
        """Where the audio process finds the source, if the world has voices."""
        self.silenced = ""
        """Why the server has just muted the visitor. Whoever obeys it clears it."""
        self.has_chat = False
        """Whether the source would pass on a line that the visitor said."""
        self.body_wanted = False
        """Whether it would show the visitor's figure to others."""
        if source:
            send: Callable[[Any], None] = source.send
            for kind in (Say, PeopleChoices, Taken, OwnMoves, Released, Rested):
                simulation.subscribe(kind, send)
            for kind in (Taken, Released):
                simulation.subscribe(kind, scripts.wake)
            simulation.subscribe(Fire, lambda fire: send(RoomRequest(fire)))
            simulation.subscribe(Blow, lambda blow: send(RoomRequest(blow)))

    def report(self) -> None:
        """Tells the source where the visitor is, and what they have done."""
        if source := self._source:
            source.send(VisitorPose(self._simulation.eyes))
            if self.body_wanted:
                source.send(self._simulation.figure.model)
                source.send(self._simulation.figure.body)
            self._scripts.report()
            source.flush_if_due()

    def receive(self, message: object, *, arrived: bool) -> None:
        simulation = self._simulation
        match message:
            case Logged():
                log.debug("%s", message.text)
            case Warned():
                self.warnings.append(message.text)
            case Peers():
                self.peers = message.peers
                simulation.send(PeersChanged(message.peers))
            case PeersMoved() | OthersMoved() | Refused() | Chat():
                simulation.send(message)
            case RoomEvents():
                for event in message.events:
                    simulation.send(event)
            case VoiceOffered():
                self.voice_address = message.address
            case Silenced():
                self.silenced = message.reason
            case BodyWanted():
                self.body_wanted = True
            case ChatStatus():
                self.has_chat = message.available
            case Ended():
                self.ended = message.reason
            case Respawn() if arrived and not simulation.visitor.has_moved:
                simulation.spawn()
            case _ if isinstance(message, FromScripts):
                self._scripts.receive(message)
