"""What the code for a domain's mixers shares, for as long as a visit lasts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.source.session import Session


@dataclass
class Visit:
    session: Session
    store: EntityStore
    name: str = ""
    """Our name as others see it, which the avatar mixer makes unique. Empty until it has."""
    loudness: float = 0.0
    """The microphone's mean absolute sample, from 0 to 1. Others move our mouth by it."""
    wake: Callable[[], None] = lambda: None
    """Has every handler ticked at once, and what they have sent leave."""


class MixerClient(Protocol):
    """Our side of one mixer. It outlives reconnections, so it takes the session's messages."""

    def connect(self, context: HandlerContext) -> Handler:
        """The handler for a mixer that has just answered, and knows nothing of us."""
