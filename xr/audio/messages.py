"""What passes between the app and the audio process."""

from msgspec import Struct

from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.scene_sync.graph.audible import OneShot, Playing
from worldbridge.xr.audio.voice.messages import MicrophoneReport, VoiceRequest
from worldbridge.xr.settings import SoundSettings


class Volumes(Struct, tag=True):
    settings: SoundSettings


class NewWorld(Struct, tag=True):
    """Ends every sound of the world before."""


class SoundFrame(Struct, tag=True):
    """A frame's `Audible`. Each sound comes with the path of its baked file, once there is one."""

    time: float = 0.0
    listener: Pose = Pose()
    sounds: list[tuple[Playing, str]] | None = None
    """None if they are the same as before."""
    positions: bytes = b""
    gains: bytes = b""
    shots: list[tuple[OneShot, str]] = []
    reverb: Reverb | None = None


class AudioStatus(Struct, tag=True):
    """It is sent every second, which also shows that the process is running."""

    problem: str = ""
    """Why nothing can be heard, if that is so."""
    warnings: list[str] = []


ToAudio = Volumes | NewWorld | SoundFrame | VoiceRequest
FromAudio = AudioStatus | MicrophoneReport
