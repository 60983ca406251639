"""The messages mixer's channels, and the chat that goes over one of them."""

import json
import random
from contextlib import suppress
from uuid import UUID

import pytest

from tests.scene_sync.overte.domain.messages_mixer import MessagesMixer, packed, unpacked
from tests.scene_sync.overte.domain.network import Simulated
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.test_client import Caller
from tests.scene_sync.overte.worlds import boxes
from worldbridge.scene_sync.overte import packets, transport
from worldbridge.scene_sync.overte.messages.channels import read_message, write_message
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.wire import PacketError
from worldbridge.scene_sync.source.chat import IncomingChat
from worldbridge.scene_sync.source.messages import Chat, ChatStatus, Say

ANN = bytes(range(16))


@pytest.fixture
def domain():
    served = Domain(Simulated(), boxes(1))
    served.add_mixer(MessagesMixer)
    yield served
    assert not served.faults


def join(domain):
    mixer = domain.mixers[b"m"]
    before, caller = mixer.listens(), Caller(domain, roles=[b"m"])
    assert domain.network.run(20, lambda: mixer.listens() > before)
    return caller


def texts(caller):
    caller.network.run(1)
    return [chat.text for chat in caller.said(Chat)]


def test_the_captured_packets_are_read_whole_and_are_what_we_write(shared, domain):
    cases = json.loads((shared / "overte/captures/mixers.json").read_text())["cases"]
    real = {
        case["packet"]: transport.read_datagram(bytes.fromhex(case["hex"])).body
        for case in cases
        if case["packet"].startswith("Messages")
    }
    message = read_message(payload := packets.read_packet(real["MessagesData"]).payload)
    assert message[:2] == ("vircadia.unit.test", "test message") and message == unpacked(payload)

    channels, sent = join(domain).mixers[b"m"].channels, []

    def send(kind, payload):
        assert kind in packets.MESSAGES
        body = packets.write_packet(protocols()[-1], kind, payload, 0, b"secret")
        sent.append(body[:4] + bytes(16) + body[20:])  # the captures are not signed

    channels.context = channels.context._replace(send_reliably=send, session_id=message.sender)
    channels.subscribe(message.channel, print)
    channels.send(message.channel, message.body)
    channels.unsubscribe(message.channel, print)
    assert sent == [real[f"Messages{name}"] for name in ("Subscribe", "Data", "Unsubscribe")]


def test_any_channel_carries_text_and_bytes_until_it_is_left(domain):
    ours, theirs = (join(domain).mixers[b"m"].channels for _ in range(2))
    got, bodies = [], ["Zoë", b"\xff\0" * 3000, ""]
    ours.subscribe("score", got.append)
    domain.network.run(1)
    theirs.send("Score", "another channel")
    for body in bodies:
        theirs.send("score", body)
    domain.network.run(1)
    ours.unsubscribe("score", got.append)
    domain.network.run(1)
    assert got == [("score", body, theirs.context.session_id) for body in bodies]
    assert not domain.mixers[b"m"].listens("score")


def test_a_line_is_what_the_apps_send_and_reaches_those_in_range_but_not_its_speaker(domain):
    speaker, near, far = (join(domain) for _ in range(3))
    near.client.eyes, far.client.eyes, speaker.visit.name = (0, 2, 22), (0, 2, 24), "Ann_1"
    speaker.session.receive(Say("héllo 東京", position=(0, 2, 3)))
    speaker.session.receive(Say("all", everywhere=True))
    assert [texts(one) for one in (speaker, near, far)] == [[], ["héllo 東京", "all"], ["all"]]
    id = str(UUID(bytes=speaker.mixers[b"m"].channels.context.session_id))
    assert far.said(Chat) == [Chat(id, "Ann_1", "all", everywhere=True)]
    line = domain.mixers[b"m"].lines()[0]
    assert line.pop("timestamp") > 1.7e12
    assert line == {
        "action": "send_chat_message",
        "channel": "local",
        "message": "héllo 東京",
        "displayName": "Ann_1",
        "position": {"x": 0, "y": 2, "z": 3},
    }


def test_chat_returns_with_a_restarted_mixer(domain):
    caller = join(domain)
    mixer = domain.restart_mixer(b"m")
    assert domain.network.run(20, mixer.listens)
    mixer.chat(ANN, "Ann", "back")
    assert texts(caller) == ["back"]
    assert [status.available for status in caller.said(ChatStatus)] == [True, False, True]


def test_what_is_not_chat_costs_only_itself_and_the_rest_is_only_text(domain):
    caller, mixer = join(domain), domain.mixers[b"m"]
    wrong = [[], {"message": 5}, {"message": "x", "position": "here"}, {"message": " \n"}]
    wrong += [{"message": "x", key: "other"} for key in ("action", "channel")]
    for body in ("", "{", "[" * 30_000, "9" * 9000, b'{"message": "x"}', *map(json.dumps, wrong)):
        mixer.relay("chat", body, ANN)
    mixer.chat(ANN, "Ann", "x" * 200_000)
    domain.network.run(2)
    mixer.relay("chat", '{"message": "half \\ud83d", "displayName": null}', ANN)
    mixer.chat(ANN, "\x1b]0;A\x07" + "n" * 99, "a\x1b[2J\r\nb\u202e" + "c" * 2000, "LOCAL")
    assert texts(caller) == ["half", "a [2J b " + "c" * 991 + "…"]
    assert [chat.name for chat in caller.said(Chat)] == ["anonymous", "]0;A " + "n" * 58 + "…"]


def test_a_flood_is_bounded_and_leaves_others_heard():
    shown, warnings, now = [], set(), [100.0]
    chat = IncomingChat(shown.append, warnings.add, lambda: now[0])
    for _ in range(1000):
        chat.show(Chat("loud", "Loud", "spam"))
    chat.show(Chat("ann", "Ann", "hello"))
    assert len(shown) == 51 and shown[-1].text == "hello" and len(warnings) == 1
    for sender in range(3000):
        chat.show(Chat(sender, "Mask", "spam"))
    assert len(shown) == 250
    now[0] += 1
    chat.show(Chat("ann", "Ann", "still here"))
    assert shown[-1].text == "still here"


def test_damaged_messages_raise_nothing_but_packet_errors(domain):
    caller, chance = join(domain), random.Random(0)
    line = {"message": "hi", "channel": "local", "position": {"x": 1e300, "y": 2, "z": 3}}
    whole, channels = packed("chat", json.dumps(line), ANN), caller.mixers[b"m"].channels
    assert write_message(read_message(whole)) == whole
    for size in range(len(whole)):
        with pytest.raises(PacketError):
            read_message(whole[:size])
    for _ in range(3000):
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(whole))] = chance.choice(b'\0\xff"{}[]e9-,:\\')
        with suppress(PacketError):
            channels.receive(Kind.MESSAGES_DATA, bytes(damaged))
    assert caller.said(Chat)
