"""What a script may not do to the visitor, or in their name."""

import json

import pytest

from tests.scene_sync.overte.domain.messages_mixer import MessagesMixer, ScriptServer
from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.scripting.harness import id_text, identity, on_preload
from tests.scene_sync.overte.scripting.visiting import after, area, on
from tests.scene_sync.overte.worlds import Visiting, entity
from worldbridge.core.events import TravelRequested
from worldbridge.core.scripts.consent import ACT_SECONDS, FIRST_PAUSE
from worldbridge.scene_sync.overte.scripting import stored_values
from worldbridge.scene_sync.overte.scripting.messaging import DOMAIN_RATE
from worldbridge.scene_sync.source.messages import Warned
from worldbridge.scene_sync.source.scripts import Listeners, ScriptStatus

THERE = "hifi://elsewhere"
GO = f"Window.location = '{THERE}'"
PORTAL = area(on(enterEntity=GO))
HEAR = "Messages.messageReceived.connect((channel, text, _, local) => print(channel, text, local));"


def test_entering_or_clicking_allows_one_journey(visit):
    assert visit(PORTAL).play(walk=(0, 1.7, -4)).journeys == [THERE]
    twice = f"{GO}; Script.setTimeout(() => location = 'hifi://second', 100)"
    assert visit(area(on(clickDownOnEntity=twice))).play(click="area").run(1).journeys == [THERE]


@pytest.mark.parametrize(
    "entities",
    [
        [on_preload(GO)],
        [area(on(enterEntity=GO), at=(0, 1, 0))],
        [area(on(enterEntity=GO), at=(20, 1, 0)), after(1, "MyAvatar.position = [20, 1, 0]")],
        [area(on(enterEntity=GO), at=(20, 1, 0)), after(1, "MyAvatar.position = [20, 1, 1.1]")],
        [area(on(enterEntity=GO), at=(9, 1, -5), size=(4, 9, 9)), after(0.5, "THROW")],
        [area(on(enterEntity=GO), at=(20, 1, 0)), after(1, "BRING(0)")],
        [area(on(enterEntity=GO), at=(20, 1, 0)), after(1, "BRING(-1.5)")],
    ],
    ids=["unprompted", "arrival", "teleport", "threshold", "throw", "zone over", "zone ahead"],
)
def test_what_a_walking_visitor_did_not_do_themselves_only_asks(visit, entities):
    bring = "((z) => Entities.editEntity('%s', {position: Vec3.sum(MyAvatar.position, [0, 0, z])}))"
    throw = "MyAvatar.velocity = [9, 6, 0]"
    *others, last = entities
    if isinstance(last, str):
        last = last.replace("BRING", bring % id_text(2)).replace("THROW", throw)
    world = visit(*others, last).run(2, move=(0, 0, 1))
    assert not world.journeys and world.consent.question.address == THERE
    world.simulation.answer(go=True)
    assert world.run(0.1).journeys == [THERE]


@pytest.mark.parametrize(
    "code",
    [
        "",
        f"Entities.editEntity('{id_text(2)}', {{position: MyAvatar.position}})",
        f"Entities.editEntity('{id_text(3)}', {{dimensions: [99, 9, 99]}})",
        f"Entities.editEntity('{id_text(4)}', {{position: MyAvatar.position}})",
        "MyAvatar.position = [20, 1, 0]",
    ],
    ids=["walked in", "parent brought", "grown", "teleporter brought", "visitor carried"],
)
def test_a_link_that_a_script_sets_off_only_asks(visit, code):
    def extended(**keys):
        return json.dumps({"worldbridge": keys})

    to_the_link = {"action": "teleport", "destination": [20, 1.7, 0]}
    teleporter = extended(triggers=[{"on": {"event": "area_enter"}, "action": to_the_link}])
    link = extended(link={"address": THERE, "on": "enter"})
    world = visit(
        area("", at=(20, 1, 0)),
        area("", at=(0, 0, 0), parentID=id_text(2), userData=link),
        area("", at=(-20, 1, 0), userData=teleporter),
        after(0.2, code),
    )
    requests = []
    world.simulation.subscribe(TravelRequested, requests.append)
    world.run(0.5, move=(0, 0, 1))
    if code:
        assert not requests and world.consent.question.address == THERE
    else:
        world.play(move=(20, 1.7, 0))
        assert requests == [TravelRequested(THERE)] and not world.consent.question


def test_an_old_click_allows_nothing(visit):
    late = f"Script.setTimeout(() => {GO}, {ACT_SECONDS * 1000 + 200})"
    world = visit(area(on(clickDownOnEntity=late))).play(click="area").run(ACT_SECONDS + 0.5)
    assert not world.journeys and world.consent.question


def test_a_question_is_not_swapped_and_is_not_put_again_for_ever_longer(visit):
    world = visit(on_preload("let n = 0; Script.setInterval(() => location = `w${n++}`, 100)"))
    assert world.run(1).consent.question.address == "hifi://w0"
    for pause in (FIRST_PAUSE, 2 * FIRST_PAUSE):
        world.simulation.answer(go=False)
        world.simulation._frame.time += pause - 1
        world.consent.request(THERE)
        assert not world.consent.question
        world.simulation._frame.time += 1
        world.consent.request(THERE)
        assert world.consent.question


@pytest.mark.parametrize("address", ["file:///etc/passwd", "python://x", "https://a.example/page"])
def test_a_script_leads_only_where_a_link_may(visit, address):
    world = visit(area(on(clickDownOnEntity=f"location = '{address}'"))).play(click="area")
    assert not (world.journeys or world.consent.question)
    assert "is not the address of a world" in world.warnings[0]


def test_an_empty_address_leads_nowhere_and_is_no_mistake(visit):
    code = "location = ''; location.handleLookupString(LocationBookmarks.getHomeLocationAddress())"
    world = visit(area(on(clickDownOnEntity=code))).play(click="area")
    assert world.journeys == []
    assert len(world.warnings) == 1 and "uses LocationBookmarks" in world.warnings[0]


def test_the_microphone_and_the_avatar_are_out_of_reach(scripted):
    tries = """Audio.muted = false; Audio.pushToTalk = false; MyAvatar.skeletonModelURL = "a.fst";
        MyAvatar.useFullAvatarURL("https://a.example/a.fst"); print("went on");"""
    world = scripted(on_preload(tries)).advance(0.1)
    assert world.printed == ["went on"] and len(world.warnings) == 4
    assert {type(message) for message in world.messages} <= {Warned, ScriptStatus, Listeners}


def test_a_refused_write_is_reported_and_does_not_stop_strict_code(scripted):
    names = ["MyAvatar.scale", "MyAvatar.displayName", "location.href", "Camera.position"]
    writes = "".join(f"{name} = 2;" for name in names)
    world = scripted(on_preload(f"'use strict'; {writes} print(MyAvatar.scale)")).advance()
    assert world.printed == ["1"]
    assert [warning.split(" uses ")[1].split(",")[0] for warning in world.warnings] == names


def test_messages_pass_between_scripts_but_not_on_any_chat_channel(scripted):
    channels = r"""["chat", "Chat", " CHAT ", "Chat-Typing", "chat\0x", "ｃｈａｔ", "chateau"]"""
    send = "Messages.subscribe(c); Messages.sendMessage(c, 'a'); Messages.sendLocalMessage(c, 'b')"
    unheard = "Messages.sendMessage('nobody', 'c')"
    sender = on_preload(f"for (const c of {channels}) {{ {send} }} {unheard}")
    world = scripted(on_preload(HEAR), sender).advance(0.1)
    assert world.printed == ["chateau a false", "chateau b true"]
    assert ["may not use the chat" in warning for warning in world.warnings] == [True]


def test_a_script_that_floods_messages_is_stopped_and_the_others_go_on(scripted):
    flood = "Script.update.connect(() => { for (let i = 50; i--;) Messages.sendMessage('a', i) })"
    world = scripted(on_preload(flood), after(1, "print('alive')")).advance(1.1)
    assert world.printed == ["alive"] and "100 messages a second" in world.warnings[0]


def test_stored_values_belong_to_one_world_are_bounded_and_outlast_only_a_visit(scripted):
    count = """const n = Settings.getValue("n", {v: 0}).v; Settings.setValue("n", {v: n + 1});
        Settings.setValue("big", "x".repeat(100000)); print(n, Settings.getValue("other"))"""

    def printed(address, *, lockstep=False):
        world = scripted(on_preload(count), request={"address": address, "lockstep": lockstep})
        world.do(world.host.catch_up)
        assert "cannot store more" in world.warnings[0]
        return world.printed[0].strip()

    one, two = "https://a.example/w.json?id=1", "https://a.example/w.json?id=2"
    assert [printed(one), printed(two), printed(one, lockstep=True)] == ["0", "0", "0"]
    assert printed(f"{one}?location=/spot") == "1"
    assert stored_values.path_for(one).stat().st_size < 100


def test_messages_and_server_calls_cross_a_live_domain_at_a_limited_rate():
    answer = f"""Messages.subscribe("chat"); Messages.subscribe("bell");
        Messages.messageReceived.connect((channel, text) => {{
            Entities.callEntityServerMethod("{id_text(7)}", "heard", [channel, text, 5]);
            Messages.sendMessage("chat", "forged");
            for (let i = 150; i--;) Messages.sendMessage("noise", MyAvatar.sessionUUID);
        }});"""
    network = Loopback()
    domain = Domain(network, [entity(name, script=on_preload(answer)) for name in "abc"])
    mixer, server = domain.add_mixer(MessagesMixer), domain.add_mixer(ScriptServer)
    with network, Visiting(domain.url) as visit:
        visit.until(lambda: mixer.listens("bell") and mixer.listens("chat"))
        with network.lock:
            mixer.chat(bytes(16), "Ann", "a secret")
            mixer.relay("bell", "ding", bytes(16))
        visit.until(
            lambda: server.calls and len(mixer.relayed) > DOMAIN_RATE and visit.warnings[1:]
        )
    assert server.calls[0] == (identity(7), "heard", ["bell", "ding", "5"])
    (guest,) = {guest for guest, _ in mixer.counts}
    assert {(c, text.strip("{}").replace("-", "")) for c, text in mixer.relayed} == {
        ("noise", guest.hex())
    }
    assert any("may send the domain only" in warning for warning in visit.warnings)
    assert not domain.faults
