"""The mixers that a visit talks to. One that is missing or silent never ends the visit."""

from collections.abc import Callable

from worldbridge.scene_sync.overte.audio.client import AudioClient
from worldbridge.scene_sync.overte.avatars.mixer import AvatarClient
from worldbridge.scene_sync.overte.domain_messages import (
    AUDIO_MIXER,
    AVATAR_MIXER,
    MESSAGES_MIXER,
    SCRIPT_SERVER,
)
from worldbridge.scene_sync.overte.messages.chat import DomainChat
from worldbridge.scene_sync.overte.messages.script_server import ScriptServer
from worldbridge.scene_sync.overte.visit import MixerClient, Visit

MIXERS: dict[bytes, Callable[[Visit], MixerClient]] = {
    AUDIO_MIXER: AudioClient,
    AVATAR_MIXER: AvatarClient,
    MESSAGES_MIXER: DomainChat,
    SCRIPT_SERVER: ScriptServer,
}
"""By server role. Each is made once for a visit."""
