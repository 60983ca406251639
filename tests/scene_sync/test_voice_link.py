"""A source's end of the voice link, over its real socket."""

import asyncio
import os

import pytest

from worldbridge.scene_sync.source import voice_socket
from worldbridge.scene_sync.source.messages import PeopleChoices
from worldbridge.scene_sync.source.session import Request, Session
from worldbridge.scene_sync.source.voice_frames import MicrophoneFrame, MixReverb, VoiceFrame


def offered(on_microphone):
    session = Session(Request(address="demo"))
    session.voice.open(on_microphone)
    (offer,) = session.publisher.cut(1000).messages
    return session, offer.address


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


def voice_of(speaker):
    return VoiceFrame(speaker, 1, b"opus", (1.0, 2.0, 3.0))


def test_frames_pass_both_ways_to_each_audio_process_in_turn():
    async def run():
        spoken = []
        session, address = offered(spoken.append)
        session.voice.play(voice_of("nobody listens yet"))
        session.voice.play(MixReverb(2.0, 0.5))
        session.receive(PeopleChoices(muted=frozenset({2}), ignored=frozenset({"three"})))
        for _ in range(2):
            audio = voice_socket.connect(address)
            audio.socket.send(b"not a frame")
            audio.send(MicrophoneFrame(7, b"mine", 0.25))
            await until(lambda: spoken)
            assert spoken.pop() == MicrophoneFrame(7, b"mine", 0.25)
            for speaker in (1, 2, "three"):
                session.voice.play(voice_of(speaker))
            assert list(audio.receive()) == [MixReverb(2.0, 0.5), voice_of(1)]
            audio.socket.close()
            await until(lambda: not session.voice.connected and not session.voice.loudness)
        session.voice.close()
        with pytest.raises(ConnectionRefusedError):
            voice_socket.connect(address)

    asyncio.run(run())


def test_a_frozen_audio_process_never_holds_up_the_source():
    async def run():
        session, address = offered(print)
        audio = voice_socket.connect(address)
        await until(lambda: session.voice.connected)
        for _ in range(20_000):
            session.voice.play(voice_of(1))
        session.voice.close()
        assert 0 < len(list(audio.receive(20_000))) < 20_000
        assert audio.ended
        audio.socket.close()

    asyncio.run(run())


def test_the_microphone_never_goes_to_another_user(monkeypatch):
    listener, address = voice_socket.listen()
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    with listener, pytest.raises(PermissionError, match="another user"):
        voice_socket.connect(address)
