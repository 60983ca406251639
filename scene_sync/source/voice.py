"""A source's end of the voice link, which goes straight to the audio process."""

import asyncio
import socket
import time
from collections.abc import Callable

from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.source.messages import FromSource, PeopleChoices, Silenced, VoiceOffered
from worldbridge.scene_sync.source.voice_frames import Heard, MicrophoneFrame, MixReverb, VoiceFrame
from worldbridge.scene_sync.source.voice_socket import FrameSocket, listen

_LOUDNESS_SECONDS = 0.1


class VoiceLink:
    """A source that has voices calls `open`, and then `play` with each frame that it hears.

    The audio process connects only while this is the current world and somebody looks through a
    display. Until then, and while it restarts, frames are dropped.
    """

    def __init__(self, emit: Callable[[FromSource], None]) -> None:
        self._unheard: frozenset[PeerId] = frozenset()
        self._emit = emit
        self._on_microphone: Callable[[MicrophoneFrame], None] | None = None
        self._listener: socket.socket | None = None
        self._link: FrameSocket | None = None
        self._reverb = MixReverb()
        self._loudness, self._spoke_at = 0.0, 0.0

    @property
    def connected(self) -> bool:
        """Whether somebody is listening."""
        return self._link is not None

    @property
    def loudness(self) -> float:
        """That of the visitor's latest `MicrophoneFrame`, or 0 if they have stopped coming."""
        return self._loudness if time.monotonic() - self._spoke_at < _LOUDNESS_SECONDS else 0.0

    def open(self, on_microphone: Callable[[MicrophoneFrame], None]) -> None:
        """Offers voice, from within the event loop. Another call only replaces the handler."""
        self._on_microphone = on_microphone
        if self._listener is None:
            self._listener, address = listen()
            asyncio.get_running_loop().add_reader(self._listener, self._accept, self._listener)
            self._emit(VoiceOffered(address))

    def play(self, frame: Heard) -> None:
        """Passes on a frame as it arrives. The audio process puts them in order."""
        if isinstance(frame, MixReverb):
            self._reverb = frame
        if self._link and not (isinstance(frame, VoiceFrame) and frame.speaker in self._unheard):
            self._link.send(frame)

    def choose(self, choices: PeopleChoices) -> None:
        """Drops the voices of those who are muted or ignored, from now on."""
        self._unheard = choices.muted | choices.ignored

    def silence(self, reason: str) -> None:
        """Closes the visitor's microphone and tells them why. They may open it again."""
        self._emit(Silenced(reason))

    def close(self) -> None:
        self._disconnect()
        if self._listener:
            asyncio.get_running_loop().remove_reader(self._listener)
            self._listener.close()
        self._listener = self._on_microphone = None

    def _accept(self, listener: socket.socket) -> None:
        try:
            link = FrameSocket(listener.accept()[0], MicrophoneFrame)
        except OSError:
            return
        self._disconnect()
        self._link = link
        asyncio.get_running_loop().add_reader(link.socket, self._read, link)
        link.send(self._reverb)

    def _read(self, link: FrameSocket) -> None:
        for frame in link.receive():
            self._loudness, self._spoke_at = frame.loudness, time.monotonic()
            if self._on_microphone:
                self._on_microphone(frame)
        if link.ended:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._link:
            asyncio.get_running_loop().remove_reader(self._link.socket)
            self._link.socket.close()
        self._link = None
