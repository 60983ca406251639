"""Plays what frames say is audible. It has no clock, so live sound and `play --sound` share it.

Every sound has a gain at the listener's place. The loudest get a channel, and the rest only keep
time. No gain jumps: a channel that loses its sound fades out by itself, and is then closed.
"""

import math
from concurrent.futures import Executor

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.base.vectors import Vec3
from worldbridge.cache.net.urls import short_name
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.scene_sync.graph.audible import Playing
from worldbridge.xr.audio import loudness
from worldbridge.xr.audio.buffers import Buffers
from worldbridge.xr.audio.device import Device
from worldbridge.xr.audio.messages import NewWorld, SoundFrame
from worldbridge.xr.audio.openal import SoundError
from worldbridge.xr.audio.playback import MOST_LATENESS, Channel, Playback
from worldbridge.xr.audio.streams import MOST_STREAMS, VOICE, Stream
from worldbridge.xr.settings import SoundSettings

MOST_SOUNDS = 64
_MOST_SHOTS = 128
_MOST_FADING = 64
_FADE_SECONDS = 0.03
_REVERB_FADE_SECONDS = 0.1
"""In these times, a gain goes 63% of the way to its target."""
_HYSTERESIS = 1.25
"""A sound with a channel counts as this much louder, so that two equals do not take turns."""


class Engine:
    def __init__(self, settings: SoundSettings, threads: Executor | None = None) -> None:
        """With `threads`, samples are prepared there, and no update waits for them."""
        self.settings = settings
        self.paused = False
        """While it is set, the world's sounds are silent. Streams go on."""
        self.warnings: list[str] = []
        """Whoever shows them clears the list."""
        self.server_reverb: Reverb | None = None
        """What the server that mixes the voices asks for. It takes the place of the frame's."""
        self.device: Device | None = None
        self._threads = threads
        self._buffers: Buffers | None = None
        self._frame = SoundFrame()
        self._listed: list[Playback] = []
        self._shots: list[Playback] = []
        self._table = loudness.tabulate([])
        self._channels: dict[Playback, Channel] = {}
        self._fading: list[Channel] = []
        self._streams: list[Stream] = []

    @property
    def silent(self) -> bool:
        return not (self._channels or self._fading or self._shots or self._streams)

    def attach(self, device: Device | None) -> None:
        """Closes its device, and goes on with another or with none."""
        for stream in self._streams:
            stream.attach(None)
        for channel in (*self._channels.values(), *self._fading):
            channel.close()
        if self.device:
            self.device.close()
        self.device, self._channels, self._fading, self._shots = device, {}, [], []
        self._buffers = Buffers(device, self._threads) if device else None
        for stream in self._streams:
            stream.attach(device)

    def open_stream(self, *, placed: bool, lead: float = 0.04) -> Stream:
        """Returns a new stream, which plays at the volume of voices."""
        if len(self._streams) >= MOST_STREAMS:
            raise SoundError(f"no more than {MOST_STREAMS} voices can be played at once")
        stream = Stream(placed=placed, lead=lead)
        stream.attach(self.device)
        self._streams.append(stream)
        if self.device:
            self._update_streams([stream], 1.0)
        return stream

    def close_streams(self) -> None:
        for stream in self._streams:
            stream.close()

    def take(self, message: SoundFrame | NewWorld) -> None:
        if isinstance(message, NewWorld):
            message, self._shots = SoundFrame(listener=self._frame.listener, sounds=[]), []
            if self._buffers:
                self._buffers.trim(0)
        self._frame = message
        if message.sounds is not None:
            self._list([Playback(*pair) for pair in message.sounds])
        for shot, path in message.shots[:_MOST_SHOTS] if self.device else ():
            playing = Playing(0, structs.replace(shot.sound, loop=False), message.time)
            self._shots.append(Playback(playing, path, shot.position))
        del self._shots[:-_MOST_SHOTS]

    def update(self, seconds: float) -> None:
        """Brings the device up to date, `seconds` after the last time."""
        step = 1 - math.exp(-seconds / _FADE_SECONDS)
        if device := self.device:
            with device.batch():
                device.turn_listener(self._frame.listener.rotation)
                reverb_step = 1 - math.exp(-seconds / _REVERB_FADE_SECONDS)
                device.fade_reverb(self.server_reverb or self._frame.reverb, reverb_step)
                begun = self._update_sounds(step)
                self._update_fading(step)
                self._update_streams(self._streams, step)
            for channel in begun:
                channel.play()
        for stream in [s for s in self._streams if s.closed and not (s.source and s.source.gain)]:
            stream.attach(None)
            self._streams.remove(stream)

    def _list(self, playbacks: list[Playback]) -> None:
        before = {playback.playing.key: playback for playback in self._listed}
        for index, new in enumerate(playbacks):
            if (old := before.pop(new.playing.key, None)) and old.continues(new):
                old.playing, playbacks[index] = new.playing, old
                if channel := self._channels.get(old):
                    channel.set_pitch(new.playing.sound.pitch)
        self._listed = playbacks
        self._table = loudness.tabulate([playback.playing.sound for playback in playbacks])

    def _update_sounds(self, step: float) -> list[Channel]:
        """Gives channels to the loudest sounds, and returns those that are new."""
        playbacks, (offsets, gains) = self._listed + self._shots, self._measure()
        before, self._channels, begun = self._channels, {}, []
        audible = np.flatnonzero(gains > loudness.SILENT)
        if len(audible) > MOST_SOUNDS:
            bonus = [_HYSTERESIS if playbacks[index] in before else 1 for index in audible.tolist()]
            audible = audible[np.argsort(-gains[audible] * bonus, kind="stable")]
        for index in audible.tolist():
            playback, gain = playbacks[index], gains.item(index)
            if channel := before.pop(playback, None):
                if self._is_over(playback, channel):
                    self._fading.append(channel)
                    continue
                channel.source.fade(gain, step)
            elif channel := self._begin(playback):
                channel.source.fade(gain, 0.0 if channel.fades_in else 1.0)
                begun.append(channel)
            else:
                continue
            if playback.playing.sound.positional:
                channel.source.place(offsets[index].tolist())
            self._channels[playback] = channel
            if len(self._channels) == MOST_SOUNDS:
                break
        self._fading += before.values()
        latest = self._frame.time - MOST_LATENESS
        self._shots = [
            shot
            for shot in self._shots
            if shot in self._channels or (shot.playing.started > latest and not self.paused)
        ]
        return begun

    def _measure(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Returns the offset and the gain of each listed sound, and then of each one-shot."""
        frame, table = self._frame, self._table
        positions = np.frombuffer(frame.positions).reshape(-1, 3)
        if self._shots:
            table = np.append(table, loudness.tabulate([s.playing.sound for s in self._shots]))
            positions = np.vstack([positions, [shot.position for shot in self._shots]])
        offsets = positions - frame.listener.position
        gains = loudness.gains_at(table, offsets) * loudness.volumes(table, self.settings)
        if frame.gains:
            gains[: len(self._listed)] *= np.frombuffer(frame.gains)
        return offsets, np.minimum(gains, 0.0 if self.paused else loudness.LOUDEST)

    def _is_over(self, playback: Playback, channel: Channel) -> bool:
        playing = playback.playing
        if not playing.sound.loop:
            playback.finished = channel.ended
            return playback.finished
        # Things may move to music, so it must keep to world time. It then gets a new channel.
        is_music = playing.sound.category == "music" and playing.sound.file is not None
        return is_music and channel.has_drifted(playing, self._frame.time)

    def _begin(self, playback: Playback) -> Channel | None:
        if playback.finished or playback.playing.started > self._frame.time:
            return None
        if not (playback.key and self.device and self._buffers):
            return None
        try:
            buffer = self._buffers.get(playback.key)
        except Exception as error:  # whatever is wrong with one sound costs only that sound
            sound, playback.finished = playback.playing.sound, True
            name = short_name(sound.file.url) if sound.file else "a synthesised sound"
            self.warnings.append(f"{name} cannot be played: {error}")
            return None
        return playback.begin(self.device, buffer, self._frame.time) if buffer else None

    def _update_fading(self, step: float) -> None:
        fading = sorted(self._fading, key=lambda channel: -channel.source.gain)
        self._fading = [channel for channel in fading[:_MOST_FADING] if channel.source.gain]
        for channel in fading[len(self._fading) :]:
            channel.close()
        for channel in self._fading:
            channel.source.fade(0.0, step)

    def _update_streams(self, streams: list[Stream], step: float) -> None:
        if not streams:
            return
        positions: list[Vec3] = [stream.position for stream in streams]
        offsets = np.subtract(positions, self._frame.listener.position)
        falloffs = loudness.gains_at(loudness.tabulate([VOICE]).repeat(len(streams)), offsets)
        volume = self.settings.master * self.settings.voices
        for stream, offset, falloff in zip(streams, offsets.tolist(), falloffs, strict=True):
            if source := stream.source:
                gain = volume * stream.gain * (float(falloff) if stream.placed else 1.0)
                source.fade(0.0 if stream.closed else gain, step)
                if stream.placed:
                    source.place(offset)
