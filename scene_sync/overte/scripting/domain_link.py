"""What scripts may reach of a live domain."""

from collections.abc import Mapping

from worldbridge.scene_sync.overte.domain_messages import MESSAGES_MIXER, SCRIPT_SERVER
from worldbridge.scene_sync.overte.messages.chat import DomainChat
from worldbridge.scene_sync.overte.messages.script_server import ScriptServer
from worldbridge.scene_sync.overte.visit import MixerClient, Visit


class DomainLink:
    def __init__(self, visit: Visit, mixers: Mapping[bytes, MixerClient]) -> None:
        chat, server = mixers[MESSAGES_MIXER], mixers[SCRIPT_SERVER]
        assert isinstance(chat, DomainChat) and isinstance(server, ScriptServer)
        self.visit, self.channels, self.script_server = visit, chat.channels, server

    @property
    def session_id(self) -> bytes | None:
        """The UUID by which the domain knows us, while either server is there."""
        context = self.channels.context or self.script_server.context
        return context.session_id if context else None
