"""One sound's progress, whether or not it is among those that are being mixed."""

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.scene_sync.graph.audible import Playing
from worldbridge.xr.audio import openal
from worldbridge.xr.audio.buffers import Buffer, BufferKey
from worldbridge.xr.audio.device import Device, Source
from worldbridge.xr.audio.loudness import within

MOST_LATENESS = 0.25
"""A sound that is no later than this starts at its beginning, so that its attack is not lost."""
_MOST_DRIFT = 0.5
_PITCHES = 0.05, 10.0


class Playback:
    def __init__(self, playing: Playing, path: str, position: Vec3 = ZERO) -> None:
        self.playing, self.position = playing, position
        content = path if playing.sound.file else playing.sound.recipe
        self.key = BufferKey(content, playing.sound.positional) if content else None
        """None while its file has not loaded."""
        self.finished = False
        self._begun = False

    def continues(self, other: "Playback") -> bool:
        """Whether it can take the other's settings and go on unbroken."""
        a, b = self.playing, other.playing
        same_start = (a.started, a.sound.offset) == (b.started, b.sound.offset)
        return same_start and self.key == other.key and a.sound.loop == b.sound.loop

    def begin(self, device: Device, buffer: Buffer, time: float) -> "Channel | None":
        """Returns a channel that is ready to play from where world time has reached, if any."""
        sound = self.playing.sound
        on_time = not self._begun and time - self.playing.started <= MOST_LATENESS
        seconds = within(sound.offset if on_time else self.playing.seconds_in(time), 0, 1e9)
        self._begun = True
        if seconds >= buffer.duration and not sound.loop:
            self.finished = True
            return None
        return Channel(device, buffer, self.playing, seconds)


class Channel:
    """A source that is playing a buffer."""

    def __init__(self, device: Device, buffer: Buffer, playing: Playing, seconds: float) -> None:
        self._al, self._buffer, sound = device.al, buffer, playing.sound
        self.source = Source(device, placed=sound.positional, reverberant=sound.positional)
        self.fades_in = sound.loop or seconds > 0
        buffer.users += 1
        name, start = self.source.name, int(seconds * buffer.rate) % buffer.length
        self._al.alSourcei(name, openal.BUFFER, buffer.name)
        self._al.alSourcei(name, openal.LOOPING, sound.loop)
        self._al.alSourcei(name, openal.SAMPLE_OFFSET, start)
        self.set_pitch(sound.pitch)

    @property
    def ended(self) -> bool:
        return self.source.get(openal.STATE) == openal.STOPPED

    def set_pitch(self, pitch: float) -> None:
        self._al.alSourcef(self.source.name, openal.PITCH, within(pitch, *_PITCHES))

    def play(self) -> None:
        self._al.alSourcePlay(self.source.name)

    def has_drifted(self, playing: Playing, time: float) -> bool:
        """Whether it is far from where world time puts it, as it is after frames have stalled."""
        duration = self._buffer.duration
        ahead = self.source.get(openal.SAMPLE_OFFSET) / self._buffer.rate - playing.seconds_in(time)
        return _MOST_DRIFT < ahead % duration < duration - _MOST_DRIFT

    def close(self) -> None:
        self.source.delete()
        self._buffer.users -= 1
