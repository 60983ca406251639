"""What the host of a shared room allows, refuses and remembers."""

import math

import aiohttp
import pytest

from tests.scene_sync.owf.kit import LIMITS, manifest, save, visiting
from tests.scene_sync.owf.sharing_kit import (
    BALL,
    BOULDER,
    BUTTON,
    CAPTION,
    DOOR,
    FREE,
    GROW,
    HELD,
    LID,
    ONCE,
    RESTING,
    SLIDE,
    SMASH,
    STAIN,
    START,
    TELEPORT,
    TICK,
    TOGGLE,
    VASE,
    WALL,
    Guest,
    Party,
    blow,
    entities,
)
from tests.scene_sync.owf.test_rooms import HELLO
from tests.support.asynchronous import asynchronous
from worldbridge.scene_sync.owf.live_frames import read_batch
from worldbridge.scene_sync.owf.messages import LIVE_KEY
from worldbridge.scene_sync.owf.server import Server
from worldbridge.scene_sync.owf.shared import damage, things
from worldbridge.scene_sync.owf.shared import host as host_module
from worldbridge.scene_sync.owf.shared.frames import TOO_FAST
from worldbridge.scene_sync.settings import LinkSettings
from worldbridge.scene_sync.source.messages import Refused, RoomRequest, Taken, Warned
from worldbridge.scene_sync.source.moves import Move, unpack_moves
from worldbridge.scene_sync.source.sharing import (
    Changed,
    Fire,
    Fired,
    Hit,
    Restored,
    Sharing,
    piece_key,
)


@pytest.fixture
def party():
    return Party()


def test_the_first_to_take_a_thing_holds_it_and_a_thrown_one_can_be_caught(party):
    ann, bob = party.guest(), party.guest()
    ann.take(BALL, at=(1, 0, 0))
    bob.take(BALL, at=(9, 9, 9))
    party.settle()
    assert bob.got(Refused) == [Refused(BALL, restore=False)] and not ann.got(Refused)
    assert bob.value(BALL, "position") == (1, 0, 0) and bob.losses() == ["somebody else holds it"]
    ann.move(BALL, (2, 0, 0), FREE)
    party.settle()
    bob.take(BALL, FREE)
    party.settle()
    assert bob.losses()[-1] == "somebody else has set it moving"
    ann.move(BALL, (3, 0, 0), FREE)
    bob.take(BALL, at=(4, 0, 0))
    party.settle()
    assert ann.losses() == ["somebody else has caught it"] and not ann.own
    assert ann.value(BALL, "position") == bob.value(BALL, "position") == (4, 0, 0) and bob.own


def test_a_late_refusal_does_not_end_a_later_hold(party):
    ann, bob = party.guest(), party.guest()
    ann.take(BALL)
    bob.take(BALL)
    ann.upload()
    bob.upload()
    ann.rest(BALL)
    bob.rest(BALL)
    bob.take(BALL, at=(5, 0, 0))
    party.settle()
    assert bob.own and not bob.got(Refused) and ann.value(BALL, "position") == (5, 0, 0)


@pytest.mark.parametrize(
    ("key", "at", "reason"),
    [
        (99, (0, 0, 0), "there is no such entity"),
        (WALL, (1, 0, 0), "it is not grabbable"),
        (BOULDER, (1, 0, 0), "it is not grabbable"),
        (BALL, (math.nan, 0, 0), "its numbers are not finite, or its rotation is none"),
        (BALL, (0, -20_000, 0), "that is outside the world"),
        (piece_key(1, 0, 0), (0, 0, 0), "there is no such piece"),
    ],
)
def test_a_take_is_checked_against_the_world(party, key, at, reason):
    ann, bob = party.guest(), party.guest()
    ann.take(key, at=at)
    party.settle()
    assert ann.losses() == [reason] and ann.got(Refused) == [Refused(key, restore=True)]
    assert not bob.got(Move) and ann.view() == bob.view()


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (Fire(99, 0), "there is no such entity"),
        (Fire(DOOR, -1), "the entity has no such trigger"),
        (Fire(WALL, 0), "the entity has no such trigger"),
        (Fire(DOOR, CAPTION), "that action happens to each guest alone"),
        (Fire(BUTTON, TELEPORT), "that action happens to each guest alone"),
        (Fire(BUTTON, SMASH, blow(DOOR)), "a fracture needs a blow on the entity that it breaks"),
        (Fire(BUTTON, STAIN, surface=((1e6, 0, 0), (0, 1, 0))), "that is outside the world"),
        (blow(WALL), "it is not breakable"),
        (blow(VASE, 2.0), "its strength is not from 0 to 1, or its rotation is none"),
        (blow(VASE, point=(math.inf, 0, 0)), "its numbers are not finite"),
    ],
)
def test_a_request_is_checked_against_the_world(party, request_, reason):
    ann, bob = party.guest(), party.guest()
    before = list(bob.heard)
    ann.ask(request_)
    party.settle()
    assert ann.denials() == [reason] and bob.heard == before


def test_what_is_held_still_is_kept_unless_its_owner_vanishes_freezes_or_falls_silent(party):
    still, gone, frozen, silent, watcher = (party.guest() for _ in range(5))
    for guest, key in ((still, BALL), (gone, VASE), (frozen, LID)):
        guest.take(key)
    silent.take(BOULDER, FREE)
    party.settle()
    gone.drop()
    frozen.frozen = True
    party.guests.remove(silent)
    for _ in range(8):
        party.settle(1.0)
    states = [watcher.value(key, "state") for key in (BALL, VASE, LID, BOULDER)]
    assert states == [HELD, RESTING, RESTING, RESTING]
    frozen.frozen = False
    frozen.frame()
    assert frozen.losses() == ["nothing was heard of it"] and still.own


def test_a_guest_who_reads_nothing_is_owed_only_each_things_last_move(party):
    ann, slow = party.guest(), party.guest()
    party.guests.remove(slow)
    ann.take(BALL)
    for step in range(50):
        ann.move(BALL, (step, 0, 0))
        party.settle(0.02)
    slow.download()
    slow.frame()
    assert [move.position for move in slow.got(Move)] == [(49, 0, 0)]


@pytest.mark.parametrize("strength", [1.0, 0.3])
def test_two_who_break_a_thing_at_once_get_one_break_whose_pieces_can_be_held(party, strength):
    ann, bob = party.guest(), party.guest()
    ann.ask(blow(VASE, strength, point=(1, 0, 0)))
    bob.ask(blow(VASE, strength))
    party.settle()
    assert ann.got(Hit) == [Hit(blow(VASE, strength, point=(1, 0, 0)), 1, own=True)]
    assert bob.got(Hit) == [Hit(ann.hits[0].blow, 1)] and len(bob.denials()) == 1
    bob.take(of_the_lid := piece_key(1, 1, 7))
    bob.take(piece_key(1, 2, 0))
    party.settle()
    assert ann.value(of_the_lid, "state") == HELD and bob.losses() == ["there is no such piece"]


def test_a_fracture_is_the_authors_and_chips_end_in_a_whole_break(party):
    ann = party.guest()
    for _ in range(damage.MOST_BREAKS + 1):
        ann.fire(BUTTON, SMASH, blow=blow(WALL))
        party.settle(1.0)
    assert [(hit.blow.strength, hit.blow.kind) for hit in ann.hits] == [
        *[(0.5, "shot")] * (damage.MOST_BREAKS - 1),
        (1.0, "shot"),
    ]
    assert ann.denials() == ["it is broken"]


def test_triggers_fire_at_the_authors_rate_however_many_guests_ask(party):
    guests = [party.guest() for _ in range(3)]
    for guest in guests:
        for entity, trigger in ((BUTTON, START), (BUTTON, ONCE), (DOOR, TOGGLE)):
            guest.fire(entity, trigger)
    for step in range(60):
        guests[step % 3].fire(BUTTON, TICK)
        party.settle(1 / 3)
    fired = [(event.entity, event.trigger) for event in guests[2].got(Fired)]
    assert fired[:3] == [(BUTTON, START), (BUTTON, ONCE), (DOOR, TOGGLE)]
    assert fired[3:] == [(BUTTON, TICK)] * 21
    assert guests[1].denials() == [*["the trigger is spent"] * 2, "the trigger has only just fired"]


def test_a_flood_is_refused_and_costs_only_its_sender(party):
    ann, bob = party.guest(), party.guest()
    for _ in range(100):
        ann.ask(blow(WALL, breaks=False))
    bob.fire(DOOR, TOGGLE)
    party.settle()
    assert ann.denials() == [TOO_FAST] * (100 - host_module.ASKS_AT_ONCE) and not bob.denials()
    assert len(ann.got(Warned)) == 1 and ann.value(DOOR, "visible") is False


def test_a_late_guest_joins_an_animation_where_it_has_got_to(party):
    ann = party.guest()
    ann.fire(DOOR, SLIDE)
    party.settle()
    party.settle(0.5)
    ann.fire(DOOR, GROW)
    party.settle()
    party.settle(1.5)
    (door,) = party.guest().got(Changed)
    assert (door.position, door.scale, door.elapsed) == ((2, 0, 0), (1, 1, 1), 1.5)
    party.settle(0.5)
    assert party.guest().got(Changed) == [Changed(DOOR, position=(2, 0, 0), scale=(3, 3, 3))]


def test_the_state_for_a_late_guest_stops_growing(party, monkeypatch):
    monkeypatch.setattr(things, "MOST_PIECES", 20)
    ann = party.guest()
    ann.ask(blow(VASE))
    party.settle()
    for index in range(damage.MOST_MARKS + 20):
        ann.ask(blow(WALL, breaks=False, point=(index, 0, 0)))
        ann.fire(DOOR, TOGGLE)
        ann.take(piece := piece_key(1, 0, index))
        ann.rest(piece)
        party.now += 1
        ann.upload()
    late = party.guest()
    assert [point[0] for _, point in late.marks] == [*range(20, damage.MOST_MARKS + 20)]
    assert (len(late.got(Move)), len(late.got(Changed)), len(late.got(Fired))) == (20, 1, 0)
    assert all(hit.past and hit.age >= 0 for hit in late.got(Hit))


def test_a_save_resets_what_it_changes_and_leaves_the_rest(party):
    ann, bob = party.guest(), party.guest()
    ann.take(BALL)
    ann.ask(blow(VASE))
    ann.take(piece := piece_key(1, 0, 0))
    bob.fire(DOOR, TOGGLE)
    bob.take(BOULDER, FREE)
    party.settle()
    party.entities[VASE] |= {"name": "urn"}
    del party.entities[BOULDER]
    party.save()
    party.settle()
    assert bob.got(Restored) == [Restored((VASE, LID, BOULDER))]
    assert list(ann.own) == [BALL] and not bob.own and ann.got(Refused)[0].thing == piece
    late = party.guest()
    assert late.view() == ann.view() == bob.view() and not late.hits
    assert (late.value(DOOR, "visible"), late.value(BALL, "state")) == (False, HELD)


def test_events_and_moves_wait_for_the_entities_that_they_name(party):
    ann = party.guest()
    ann.take(BOULDER, FREE)
    ann.fire(DOOR, TOGGLE)
    party.settle()
    late = Guest(party)
    late.join()
    late.download()
    deltas = [late.session.publisher.cut(1) for _ in party.entities]
    kinds = [[type(message).__name__ for message in delta.messages] for delta in deltas]
    assert kinds == [*[[]] * 6, ["ConnectionStatus", "RoomEvents", "OthersMoved"]]


def test_a_room_that_is_not_shared_hears_nothing_and_says_nothing():
    party = Party(shared=False)
    ann = party.guest()
    ann.take(BALL)
    ann.fire(DOOR, TOGGLE)
    assert ann.shared.take() == [] and not ann.got(Sharing)


@asynchronous
async def test_over_sockets_guests_share_until_a_restart_and_a_plain_one_sees_none_of_it(tmp_path):
    folder = save(tmp_path, manifest(*entities().values()))
    written = (folder / "manifest.json").read_bytes()

    def serving(port):
        return Server(folder, LIMITS, shared=True).listening("127.0.0.1", port)

    def events(visit):
        return visit.session.publisher.room_events.take().events

    server = serving(0)
    _, port = await server.__aenter__()
    address, link = f"ws://127.0.0.1:{port}", LinkSettings(longest_retry=0.1)
    async with (
        visiting(address, link=link) as ann,
        visiting(address, link=link) as bob,
        aiohttp.ClientSession() as http,
        http.ws_connect(f"{address}/session") as plain,
    ):
        await plain.send_json(HELLO | {LIVE_KEY: 1})
        assert not [key for key in await plain.receive_json() if "shared" in key or "state" in key]
        ann.session.receive(RoomRequest(Fire(DOOR, TOGGLE)))
        ann.session.receive(Taken(held := Move(BALL, HELD, (1.0, 2.0, 3.0))))
        await bob.until(lambda: bob.session.others_moves)
        assert unpack_moves(bob.session.others_moves.take()) == [held]
        assert events(bob) == (Sharing(True, True), Fired(DOOR, TOGGLE), Changed(DOOR, False))
        await plain.send_json({"type": "ping", "t": 1})
        while (frame := await plain.receive()).type == aiohttp.WSMsgType.BINARY:
            assert read_batch(frame.data)
        assert frame.json() == {"type": "pong", "t": 1}
        await plain.close()
        await server.__aexit__(None, None, None)
        await bob.until(lambda: bob.session.publisher.room_events)
        assert events(bob) == (Sharing(False),)
        assert unpack_moves(bob.session.others_moves.take()) == [Move(BALL, RESTING, held.position)]
        async with serving(port):
            await bob.until(lambda: bob.session.publisher.room_events)
            assert events(bob) == (Sharing(True, True),) and not bob.session.others_moves
    assert [file.read_bytes() for file in folder.iterdir()] == [written]
