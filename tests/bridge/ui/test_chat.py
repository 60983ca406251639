"""Chat, the people and the microphone, as someone in the test domain works them."""

import msgspec
import numpy as np
import pytest

from tests.scene_sync.overte.domain.avatar_mixer import AvatarMixer
from tests.scene_sync.overte.domain.messages_mixer import MessagesMixer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.worlds import boxes
from worldbridge import cli
from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import EditKey, Hand, Input
from worldbridge.base.pose import Pose
from worldbridge.control import client, messages
from worldbridge.core.chat.conversation import Line
from worldbridge.core.events import ChatEvent
from worldbridge.settings import load_settings
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.chat_lines import ChatLines
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField


def test_chatting_with_someone_and_ignoring_them(start):
    network = Loopback()
    domain = Domain(network, boxes(1))
    messages, avatars = domain.add_mixer(MessagesMixer), domain.add_mixer(AvatarMixer)
    ann, events = avatars.add_bot("Ann", (0, 0, -3)), []

    def ann_says(text):
        with network.lock:
            messages.chat(ann.id, "Ann", text, "local")

    def bubbles():
        return [text.text for text in world.scene.values["text"][world.scene.alive] if text]

    with network:
        user = start(domain.url)
        world = user.app.world
        world.simulation.subscribe(ChatEvent, events.append)
        user.until(lambda: world.link.has_chat and messages.listens())
        ann_says("Привет")
        user.until(lambda: user.sees("Привет") and "Привет" in bubbles())
        user.app._publish()
        assert [person.name for person in user.app._control._full_report().worlds[0].people] == [
            "Ann"
        ]

        eyes = world.simulation.eyes.position
        user.frame(in_headset=False, typed=(EditKey.ENTER, "w"), move=(0, 0, 1))
        for _ in range(5):
            user.frame(in_headset=False, typed=("m",), move=(0, 0, 1), mute=True, talk=True)
        user.frame(in_headset=False, typed=(EditKey.ENTER,), talk=True)
        user.frame(in_headset=False, talk=True)
        assert world.simulation.eyes.position == pytest.approx(eyes)
        assert user.app.microphone.serial == 0

        user.press_menu()
        for words in ("Chat", "Nearby", "Shift", "H", "x", "Erase", "#+=", "àéñ", "é", "Enter"):
            user.choose(words)
        user.until(lambda: len(messages.lines()) == 2)
        said = [(line["message"], line["channel"]) for line in messages.lines()]
        assert said == [("wmmmmm", "local"), ("Hé", "domain")]

        for words in ("People", "Mute", "Ignore"):
            user.choose(words)
        user.until(lambda: any(guest.ignored for guest in avatars.guests.values()))
        assert len(world.simulation.choices.muted) == 1 and "Привет" not in bubbles()
        user.choose("Chat")
        assert user.sees("Hé") and not user.sees("Привет")
        for words in ("People", "Unignore", "Unmute", "Personal space"):
            user.choose(words)
        user.until(lambda: not any(guest.ignored for guest in avatars.guests.values()))
        ann_says("bye")
        user.until(lambda: len(events) >= 4)
    assert [event.text for event in events] == ["Привет", "wmmmmm", "Hé", "bye"]
    assert msgspec.to_builtins(events[1]) | {"t": 0} == {
        "event": "chat",
        "t": 0,
        "from": "Visitor",
        "text": "wmmmmm",
    }
    assert not world.simulation.choices.muted
    user.until(lambda: not load_settings().visitor.personal_space)
    assert not domain.faults


def test_a_line_that_nobody_could_hear_is_refused_and_kept(start):
    user = start()
    with pytest.raises(WorldbridgeError, match="nobody can hear you: Worldbridge is in no world"):
        user.app.world.say("hello")
    user.choose("Chat", mouse=True)
    user.frame(in_headset=False, typed=("hello", EditKey.ENTER))
    assert user.sees("nobody can hear you") and user.sees("hello|")


def test_the_microphone_follows_its_buttons_and_its_sign_follows_it(start):
    user = start()
    microphone = user.app.microphone

    def after(**fields):
        user.ui.before(0.0, Input(in_headset=True, **fields))
        user.ui.after(user.shown, {})
        return microphone.wanted

    def sign():
        return user.ui.canvas.layer.state.panels[-1].quads

    user.choose("Settings")
    user.choose("Sound")
    user.choose("Voices")
    user.until(lambda: load_settings().sound.voices < 0.2)
    user.choose("Close")
    closed, button = sign(), Hand(Pose(), primary=True)
    assert not after() and sign() is closed
    assert [after(mute=True), after(mute=True), after()] == [True] * 3
    assert (sign()[0, 8:] != closed[0, 8:]).any()
    assert [after(mute=True), after(talk=True), after()] == [False, True, False]
    assert [after(left=button), after(), after(left=button), after()] == [True, True, False, False]
    user.app.change_setting("voice.push_to_talk", True)
    assert [after(left=button), after(), after(left=button)] == [True, False, True]
    user.ui.release_buttons()
    assert not microphone.wanted


def test_the_microphones_sign_never_lies_over_the_menu(start):
    user = start()
    for yaw, panels in ((0.0, 1), (1.5, 2)):
        user.frame(head=Pose(Input().head.position, maths.from_yaw_pitch(yaw)))
        assert user.ui.menu.is_open and len(user.ui.canvas.layer.state.panels) == panels


def test_say_takes_words_that_begin_with_a_dash_but_no_mistyped_option(monkeypatch, capsys):
    monkeypatch.setattr(client, "ask", (asked := []).append)
    assert cli.run(["say", "Hello", "-5.5", "degrees", "--everywhere", "-_-"]) == 0
    assert cli.run(["say", "--evrywhere", "Hello"]) == cli.USAGE_STATUS
    assert "--evrywhere" in capsys.readouterr().err
    assert cli.run(["say", "-hot", "-5h", "--", "--everywhere", "-h"]) == 0
    assert cli.run(["say", "-h"]) == 0 and "Usage" in capsys.readouterr().out
    assert asked == [
        messages.Say("Hello -5.5 degrees -_-", True),
        messages.Say("-hot -5h --everywhere -h"),
    ]


def test_a_long_line_appears_whole_over_several_frames():
    canvas, text = Canvas(), " ".join(f"w{number}" for number in range(220))
    lines, counts = ChatLines([Line(1, "A", text, False, 0.0)], 0.04), [0]
    for _ in range(15):
        lines.draw(canvas.panel(Pose(), 1.0), Area(0, 0, 0.8, 0.35))
        canvas.finish()
        counts.append(len(quads := canvas.layer.state.panels[0].quads))
    assert np.diff(counts).max() < 200 and counts[-1] == len("A" + text.replace(" ", ""))
    assert quads[:, 2].max() < 0.8 and quads[:, 1].max() < 0.01


def test_a_field_edits_at_its_caret_and_takes_a_paste_as_one_bounded_line():
    field, key = TextField("", longest=8), EditKey
    for typed in ("bd", key.LEFT, "c", key.HOME, key.BACKSPACE, "ax", key.LEFT, key.DELETE):
        field.type(typed)
    assert field.text == "abcd"
    for typed in (key.END, key.RIGHT, "e\n\x1bfghij"):
        field.type(typed)
    assert field.text == "abcde f"
