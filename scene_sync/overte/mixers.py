"""The mixers that a visit talks to. One that is missing or silent never ends the visit."""

from collections.abc import Callable

from worldbridge.scene_sync.overte.audio.client import AudioClient
from worldbridge.scene_sync.overte.avatars.mixer import AvatarClient
from worldbridge.scene_sync.overte.domain_messages import AUDIO_MIXER, AVATAR_MIXER
from worldbridge.scene_sync.overte.visit import MixerClient, Visit

MIXERS: dict[bytes, Callable[[Visit], MixerClient]] = {
    AVATAR_MIXER: AvatarClient,
    AUDIO_MIXER: AudioClient,
}
"""By server role. Each is made once for a visit."""
