"""What the app and the audio process tell each other about voice. The sound itself goes apart."""

from msgspec import Struct

from worldbridge.xr.settings import VoiceSettings


class VoiceRequest(Struct, frozen=True, tag=True):
    """All that the app wants of voice. It is sent when it changes."""

    address: str = ""
    """Of the current world's voice link, if it has one."""
    microphone: bool = False
    serial: int = 0
    """Counts the changes of `microphone`, so that an old report is not taken for an answer."""
    settings: VoiceSettings = VoiceSettings()


class MicrophoneReport(Struct, frozen=True, tag=True):
    """What the microphone is really doing."""

    serial: int
    """That of the last request that was carried out."""
    open: bool
    reason: str = ""
    """Why it is closed, if that is not what was asked for."""
    loudness: float = 0.0
