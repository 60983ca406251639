"""Bodies, voices and chat between the guests of a room."""

import asyncio
import json
import math
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from msgspec import msgpack
from yarl import URL

from tests.scene_sync.owf.kit import box, figure_at, manifest, save, visiting
from tests.scene_sync.owf.test_rooms import HELLO, revision, seat_in, serving
from tests.support.asynchronous import asynchronous
from worldbridge.base.maths import from_yaw_pitch
from worldbridge.base.pose import Pose
from worldbridge.base.tracking import TrackedHand, Tracking
from worldbridge.scene_sync.owf import live_frames
from worldbridge.scene_sync.owf.live_frames import Model, Voice
from worldbridge.scene_sync.owf.messages import LIVE_KEY
from worldbridge.scene_sync.owf.other_guests import OtherGuests
from worldbridge.scene_sync.owf.room import Room
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.scene_sync.source import voice_socket
from worldbridge.scene_sync.source.messages import (
    Chat,
    ChatStatus,
    PeopleChoices,
    Say,
    VisitorBody,
    VisitorModel,
    VisitorPose,
    VoiceOffered,
)
from worldbridge.scene_sync.source.peer_poses import PEER_ROW
from worldbridge.scene_sync.source.session import Request, Session
from worldbridge.scene_sync.source.voice_frames import MicrophoneFrame, VoiceFrame

EYES = Pose((90_000.25, 1.6, 3), from_yaw_pitch(1.0, 0.2))
RAISED = TrackedHand(Pose((90_000.5, 2.1, 3)), (1.0, -0.5) * 10, Pose((90_000.5, 2.2, 3)), 4.0)
BODY = live_frames.body_of(Tracking(EYES, 0.0, 1.6, right=RAISED), 0.0)
MODEL = "https://models.test/ann.vrm"
LIVE_HELLO = HELLO | {LIVE_KEY: 1}


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path, manifest(box(1)))


def guest(address, name):
    return visiting(address, link=LinkSettings(name=name, longest_retry=0.5))


def sent(visit, kind):
    return [message for message in visit.sent if isinstance(message, kind)]


def latest_row(visit):
    return np.frombuffer(visit.session.peer_poses.take().rows, PEER_ROW)[-1]


async def audio_link(visit):
    """Stands where the audio process does."""
    await visit.until(lambda: sent(visit, VoiceOffered))
    link = voice_socket.connect(sent(visit, VoiceOffered)[0].address)
    await visit.until(lambda: visit.session.voice.connected)
    return link


async def heard_on(link, speaker_link):
    async with asyncio.timeout(30):
        while not (heard := [frame for frame in link.receive() if isinstance(frame, VoiceFrame)]):
            speaker_link.send(MicrophoneFrame(7, b"opus", 0.05))
            await asyncio.sleep(0.01)
    return heard[0]


@asynchronous
async def test_a_figure_its_voice_and_its_chat_arrive_and_outlast_the_server(folder):
    async def check():
        await bob.until(lambda: [peer.model for peer in bob.peers] == [MODEL])
        assert await heard_on(ears, mouth) == VoiceFrame("Ann", 7, b"opus", EYES.position)
        row = latest_row(bob)
        assert row["poses"][1] == pytest.approx(EYES.position + EYES.rotation, abs=1e-9)
        assert np.isnan(row["poses"][2, 0]) and tuple(row["poses"][3, :3]) == RAISED.wrist.position
        assert tuple(row["fingers"][1]) == RAISED.fingers and tuple(row["beams"]) == (0, 4)

    server = serving(folder)
    address = await server.__aenter__()
    async with guest(address, "Ann") as ann:
        ann.session.receive(VisitorModel(MODEL))
        ann.session.receive(figure_at(EYES, right=RAISED))
        async with guest(address, "Bob") as bob:
            mouth, ears = await audio_link(ann), await audio_link(bob)
            with mouth.socket, ears.socket:
                await check()
                await server.__aexit__(None, None, None)
                await bob.until(lambda: not bob.peers and not sent(ann, ChatStatus)[-1].available)
                list(ears.receive())
                async with serving(folder, URL(address).port):
                    await check()
                    ann.session.receive(Say("/undo"))
                    ann.session.receive(VisitorBody(None))
                    await bob.until(lambda: sent(bob, Chat) and not bob.peers)
            assert sent(bob, Chat) == [Chat("Ann", "Ann", "/undo")]
            assert not sent(ann, Chat) and not ann.peers


@asynchronous
async def test_a_plain_guest_gets_only_the_protocols_own_frames(folder):
    async def next_frames(count):
        return [await plain.receive_json(timeout=30) for _ in range(count)]  # refuses binary

    async with serving(folder) as address, aiohttp.ClientSession() as http:
        plain = await http.ws_connect(f"{address}/session")
        await plain.send_json(HELLO)
        frames = await next_frames(1)
        async with guest(address, "Ann") as ann:
            ann.session.receive(figure_at(EYES, right=RAISED))
            frames += await next_frames(2)
            ann.session.receive(Say("é" * 999 + "語"))
            frames += await next_frames(2)
            ann.session.receive(VisitorBody(None))
            frames += await next_frames(2)
            await plain.send_json({"type": "presence", "position": [1, 2, 3], "look_at": [1, 2, 0]})
            await ann.until(lambda: ann.peers)
            assert tuple(latest_row(ann)["poses"][1]) == (1, 2, 3, 0, 0, 0, 1)
    kinds = ["welcome", "peer_joined", "presence", "chat", "chat", "peer_left", "peer_joined"]
    assert [frame["type"] for frame in frames] == kinds and "ext-" not in json.dumps(frames)
    assert frames[3]["text"] + frames[4]["text"] == "é" * 999 + "語"
    assert "presence" not in frames[-1]["peer"]


@asynccontextmanager
async def plain_host():
    """A host that knows no extension. Yields its address, and the frames of each connection."""
    connections = []

    async def session(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        connections.append(frames := [])
        async for frame in socket:
            frames.append(frame.json()["type"] if isinstance(frame.data, str) else "binary")
            if frames == ["hello"]:
                world = manifest(box(1))
                await socket.send_json({"type": "welcome", "revision": 0, "world": world})
        return socket

    (app := web.Application()).router.add_get("/session", session)
    async with TestServer(app) as server:
        yield f"ws://{server.host}:{server.port}", connections


@asynchronous
async def test_a_plain_host_gets_only_its_own_frames_and_the_figure_goes_by_rejoining():
    async with plain_host() as (address, connections), guest(address, "Ann") as ann:
        ann.session.receive(VisitorPose(EYES))
        ann.session.receive(Say("/undo"))
        await ann.until(lambda: connections[0][1:])
        ann.session.receive(figure_at(EYES, right=RAISED))
        await ann.until(lambda: connections[0][2:])
        ann.session.receive(VisitorBody(None))
        await ann.until(lambda: connections[1:] and connections[1])
        assert connections == [["hello", "chat", "presence"], ["hello"]]
        assert "reconnecting" not in ann.states and not sent(ann, VoiceOffered)


class Listener:
    """A guest's end with no socket. Ann is the room's guest 1."""

    def __init__(self):
        self.session = Session(Request(address="ws://room.test"))
        self.heard, self.chat = [], []
        self.session.voice._link = SimpleNamespace(send=self.heard.append)
        self.session.chat.show = self.chat.append
        self.others = OtherGuests(self.session)
        self.welcome({1: "Ann"})

    def welcome(self, names):
        peers = [{"id": id_, "name": name} for id_, name in names.items()]
        self.others.receive({"type": "welcome", "peer_id": 9, "peers": peers})

    def receive(self, now, *frames, sender=1):
        self.others.receive_live(msgpack.encode([(sender, frame) for frame in frames]), now)


def speech(first, last):
    return [Voice(n / 100, n, b"opus", 0.05) for n in range(first, last)]


def test_a_guest_that_does_not_read_is_kept_the_latest_pose_and_no_stale_voice():
    room = Room(revision())
    (speaker, _), (slow, _) = seat_in(room, LIVE_HELLO), seat_in(room, LIVE_HELLO)
    for voice in speech(0, 1000):
        body = live_frames.body_of(Tracking(Pose((voice.sequence, 0, 0))), voice.time)
        for frame in (body, voice):
            room.receive_live(speaker, msgpack.encode(frame), voice.time)
    batch = live_frames.read_batch(live_frames.write_batch(slow.live.take(10.005)))
    assert [frame for _, frame in batch] == [body, *speech(976, 1000)]
    assert speaker.live.take(10.0) == []


def test_voice_that_was_held_up_on_its_way_is_dropped_but_a_lasting_delay_is_accepted():
    listener = Listener()
    listener.receive(500.0, BODY)
    listener.receive(503.0, *speech(0, 300))
    assert 270 < listener.heard[0].sequence < 280
    listener.heard.clear()
    for voice in speech(300, 700):
        listener.receive(voice.time + 500.5, voice)
    assert listener.heard[-100:][0].sequence == 600 and listener.heard[0].sequence > 300


def test_speaking_shows_while_voice_comes_and_personal_space_silences_it():
    listener = Listener()
    listener.session.receive(VisitorPose(EYES))
    listener.receive(0.0, BODY, *speech(0, 1))
    assert not listener.heard and latest_row(listener)["loudness"] == pytest.approx(0.05)
    listener.others.tick(0.3)
    assert latest_row(listener)["loudness"] == 0
    listener.session.receive(PeopleChoices(personal_space=False))
    listener.receive(0.3, *speech(30, 31))
    assert len(listener.heard) == 1


def test_a_choice_stays_with_its_person_when_the_rooms_ids_change():
    listener = Listener()
    listener.session.receive(PeopleChoices(muted=frozenset({"Di"}), ignored=frozenset({"Ann"})))
    listener.welcome(names := {1: "Cy", 2: "Ann", 3: "Di"})
    for id_, name in names.items():
        listener.others.receive({"type": "chat", "from": {"peer": id_, "name": name}, "text": "hi"})
        listener.receive(0.0, BODY, *speech(0, 1), sender=id_)
    assert [line.sender for line in listener.chat] == ["Cy", "Di"]
    assert [frame.speaker for frame in listener.heard] == ["Cy"]


@pytest.mark.parametrize(
    "frame",
    [
        Model("file:///etc/passwd"),
        Model("https://models.test/" + "a" * 1000),
        Voice(0.0, 0, bytes(1276), 0.0),
        Voice(0.0, 1 << 16, b"", 0.0),
        Voice(math.nan, 0, b"", 0.0),
        live_frames.body_of(Tracking(Pose((math.inf, 0, 0))), 0.0),
        live_frames.body_of(Tracking(EYES, height=50.0), 0.0),
        ["dance"],
    ],
)
def test_a_frame_out_of_bounds_is_not_passed_on(frame):
    room = Room(revision())
    (sender, _), (other, _) = seat_in(room, LIVE_HELLO), seat_in(room, LIVE_HELLO)
    for one in (BODY, frame):
        room.receive_live(sender, msgpack.encode(one), 0.0)
    assert len(relayed := other.live.take(0.0)) == 1 and not sender.dismissed
    assert live_frames.read_batch(live_frames.write_batch(relayed)) == [(1, BODY)]


def test_damaged_frames_raise_nothing_and_give_only_finite_poses():
    dice, room, listener = random.Random(1), Room(revision()), Listener()
    (sender, _), (other, _) = seat_in(room, LIVE_HELLO), seat_in(room, LIVE_HELLO)
    frames, poses = (BODY, Model(MODEL), *speech(0, 1), live_frames.Hidden()), 0

    def damaged(value):
        data = bytearray(msgpack.encode(value))
        for _ in range(dice.randrange(1, 4)):
            at = dice.randrange(len(data) + 1)
            data[at : at + dice.choice((0, 1, 1, 1, 9))] = dice.randbytes(dice.choice((0, 1, 1, 1)))
        return bytes(data)

    for frame in dice.choices(frames, k=3000):
        room.receive_live(sender, damaged(frame), 0.0)
        for batch in (live_frames.write_batch(other.live.take(0.0)), damaged([(1, frame)])):
            listener.others.receive_live(batch, 0.0)
        if listener.session.peer_poses:
            poses += 1
            assert math.hypot(*latest_row(listener)["poses"][1, 3:]) == pytest.approx(1)
    listener.others.receive_live(b"\x91" * 100_000, 0.0)
    assert poses > 100
