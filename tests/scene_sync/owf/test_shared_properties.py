"""Guests of a shared room agree in the end, whatever they do, and no frame harms either end."""

import math
import random

import pytest
from msgspec import msgpack, to_builtins

from tests.scene_sync.owf import sharing_kit as kit
from tests.scene_sync.owf.sharing_kit import BALL, BUTTON, DOOR, FREE, HELD, VASE, WALL, Party, blow
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.triggers import Animate
from worldbridge.scene_sync.owf.shared import frames
from worldbridge.scene_sync.source import sharing
from worldbridge.scene_sync.source.moves import Move

ODD = [None, True, -1, 0, 2**63 - 1, -(2**63), 1e300, math.nan, -math.inf, "", "take", [], {}, [[]]]


def act(chance, guest):
    place = tuple(float(chance.randrange(-9, 9)) for _ in "xyz")
    pieces = [sharing.piece_key(hit.number, 0, 1) for hit in guest.hits[-2:]]
    key, own = chance.choice([*guest.party.entities, BALL, VASE, *pieces]), list(guest.own)
    match chance.randrange(7):
        case 0 | 1:
            guest.take(key, chance.choice([HELD, FREE]), place)
        case 2 if own:
            guest.move(chance.choice(own), place, chance.choice([HELD, FREE]))
        case 3 if own:
            guest.rest(chance.choice(own), place)
        case 4:
            guest.fire(DOOR, chance.choice([*range(6), *range(4)]))
        case 5:
            trigger = chance.choice([*range(8), kit.MEND, kit.NUDGE])
            guest.fire(BUTTON, trigger, blow=blow(WALL), surface=(place, (0.0, 1.0, 0.0)))
        case 6:
            strength, breaks = chance.choice([0.3, 1.0]), chance.random() < 0.5
            guest.ask(blow(key, strength, breaks=breaks, point=place, pose=Pose(place)))


def upset(chance, party, guest):
    match chance.randrange(8):
        case 0 | 1 | 2:
            guest.drop()
        case 3 | 4 | 5:
            key = chance.choice(list(party.entities))
            party.entities[key] |= {"transform": {"position": [chance.randrange(9), 0, 0]}}
            party.save()
        case 6:
            party.now += 6
            party.room.shared.free_timed_out()
        case 7 if chance.random() < 0.3:
            party.restart()


@pytest.mark.parametrize("seed", range(12))
def test_guests_who_act_join_and_drop_at_random_end_with_one_world(seed):
    chance, party = random.Random(seed), Party()
    guests = [party.guest() for _ in range(4)]
    for _ in range(400):
        guest, party.now = chance.choice(guests), party.now + chance.random() / 20
        match chance.randrange(40) // 3:
            case 0 if not guest.connection:
                guest.join()
            case 1 | 2:
                guest.upload()
            case 3 | 4:
                guest.download(chance.randrange(1, 20))
            case 5 | 6:
                guest.frame()
            case 13:
                upset(chance, party, guest)
            case _:
                act(chance, guest)
    for guest in guests:
        if not guest.connection:
            guest.join()
    party.settle()
    assert sum(BALL in guest.own for guest in guests) <= 1
    for guest in guests:
        for key in list(guest.own):
            guest.rest(key, guest.value(key, "position"))
    party.settle(3.0)
    late = party.guest().view()
    for guest in guests:
        assert guest.view() == late
        assert {guest.value(key, "state") for key in late[0]} <= {None, kit.RESTING}


def spoilt(chance, value):
    """The value, with one thing somewhere inside it replaced or left out."""
    if not (isinstance(value, dict | list | tuple) and value) or chance.random() < 0.1:
        return chance.choice(ODD)
    copy = dict(value) if isinstance(value, dict) else list(value)
    where = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[where] = spoilt(chance, copy[where])
    if chance.random() < 0.05:
        del copy[where]
    return copy


def is_finite(value):
    if isinstance(value, dict | list | tuple):
        return all(map(is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or abs(value) <= 1e9


ROW = frames.row_of(Move(BALL, HELD, (1.0, 2.0, 3.0)))
BLOW = sharing.Blow(VASE, (1.0, 0, 0), (0, 1.0, 0), strength=0.2, pose=Pose((1.0, 0, 0)))


def test_no_frame_from_a_guest_harms_the_room():
    chance, party = random.Random(1), Party()
    sender, watcher = party.guest(), party.guest()
    requests = [
        frames.Take(ROW, 1),
        frames.Rest(ROW),
        frames.Ask(BLOW),
        frames.Ask(sharing.Fire(BUTTON, kit.SMASH, blow(WALL))),
        frames.Ask(sharing.Fire(BUTTON, kit.STAIN, surface=((0, 0, 0), (0, 1, 0)))),
    ]
    for _ in range(3000):
        frame = to_builtins(frames.Requests(tuple(chance.sample(requests, 2)), (ROW,)))
        data = bytearray(msgpack.encode(spoilt(chance, frame)))
        if chance.random() < 0.3:
            data[chance.randrange(len(data))] = chance.randrange(256)
        party.now += 0.1
        party.room.receive_live(sender.connection, bytes(data), party.now)
        watcher.download()
    watcher.frame()
    assert len(watcher.got(sharing.Hit)) > 50 and is_finite(to_builtins(watcher.heard))
    assert not sender.connection.dismissed and party.guest().view()[:2] == watcher.view()[:2]


def test_no_frame_from_a_host_harms_a_guest():
    chance, guest = random.Random(2), Party().guest()
    turning = Animate("rotation", (0.0, 0.0, 0.0, 1.0))
    events = [
        sharing.Changed(DOOR, True, (1.0, 0, 0), (0, 0, 0, 1.0), (1.0, 1, 1), turning, 0.5, (1,)),
        sharing.Hit(BLOW, 1, age=2.0),
        sharing.Fired(BUTTON, kit.STAIN, ((0, 0, 0), (0, 1, 0))),
        sharing.Restored((VASE, BALL)),
        sharing.Denied(VASE, "no"),
        frames.Lost(BALL, 1, "no"),
        frames.Placed(ROW),
    ]
    for _ in range(1500):
        guest.tell(spoilt(chance, to_builtins(chance.choice(events))))
        guest.shared.receive_moves(msgpack.encode(spoilt(chance, {"moves": [to_builtins(ROW)]})))
        guest.frame()
    assert len(guest.heard) > 100 and is_finite(to_builtins(guest.heard))
    assert all(len(event.animation.to) == 4 for event in guest.got(sharing.Changed) if turns(event))


def turns(event):
    return event.animation and event.animation.channel == "rotation"
