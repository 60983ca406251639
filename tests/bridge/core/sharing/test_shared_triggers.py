import pytest

from tests.bridge.core.sharing.rooms import Party, act, click, host
from tests.bridge.core.visits import words_shown
from tests.scene_sync.owf.kit import box
from worldbridge.core.ticks import TICK

TOGGLE = {"action": "toggle"}
SLIDE = {"action": "animate", "to": [4, 1, 0], "duration": 1}
LAMP = box(2, "lamp", (3, 1, 0))


def button(*triggers):
    return box(1, "button", (0, 1, 0), triggers=list(triggers))


def test_a_guests_own_act_shows_at_once_and_reaches_everybody_once():
    party = Party(button(click(act("lamp", TOGGLE))), LAMP)
    ada, ben = party.join(lag=0.1), party.join()
    ada.click("button")
    party.run(TICK)
    assert (ada.sees("lamp"), ben.sees("lamp")) == (False, True)
    for _ in range(20):
        party.run(TICK)
        assert not ada.sees("lamp")
    late = party.join()
    assert not (ben.sees("lamp") or late.sees("lamp"))
    assert [len(guest.saw("TriggerEvent")) for guest in party.guests] == [1, 1, 0]


def test_an_act_that_the_room_refuses_gives_way():
    party = Party(button(click(act("lamp", TOGGLE), cooldown=9), click(SLIDE, cooldown=9)), LAMP)
    party.join().click("button")
    party.run(1.2)
    late = party.join(lag=0.1)
    late.click("button")
    party.run(TICK)
    assert late.sees("lamp")
    party.run(0.3)
    assert not late.sees("lamp")
    party.assert_alike()


def test_an_animation_never_jumps_back_and_a_late_guest_joins_it_midway():
    party = Party(button(click(SLIDE)))
    ada, xs = party.join(lag=0.1), []
    ada.click("button")
    for _ in range(30):
        party.run(TICK)
        xs.append(ada.position("button")[0])
    assert xs == sorted(xs)
    assert party.join().position("button")[0] == pytest.approx(1.8, abs=0.2)


def test_timers_and_start_triggers_fire_once_for_the_whole_room():
    timer = {"on": {"event": "timer", "interval": 0.5}, "action": TOGGLE}
    party = Party(button(timer, {"on": {"event": "start"}, "action": act("lamp", TOGGLE)}), LAMP)
    for _ in range(3):
        party.join()
        party.run(0.1)
    party.run(3)
    events = [event.on for event in party.guests[0].saw("TriggerEvent")]
    assert events.count("start") == 1
    assert events.count("timer") in (6, 7)
    assert not any(guest.sees("lamp") for guest in party.guests)


def test_captions_items_and_teleports_stay_personal_but_what_is_taken_is_gone_for_all():
    actions = [
        {"action": "show_text", "text": "Mine"},
        host("give_item", item="star"),
        act("lamp", {"action": "teleport", "destination": [9, 1.7, 9]}),
        {"action": "remove"},
        host("give_item", item="too late"),
    ]
    party = Party(button(*map(click, actions)), LAMP)
    ada, ben = party.join(), party.join()
    ada.click("button")
    party.run(0.5)
    assert [guest.simulation.inventory.items for guest in party.guests] == [{"star"}, set()]
    assert [words_shown(guest.scene) for guest in party.guests] == [["Mine"], []]
    assert [round(guest.simulation.eyes.position[0]) for guest in party.guests] == [9, 0]
    assert not ben.sees("button")


def test_a_save_resets_only_what_it_changed():
    other = box(3, "door", (-3, 1, 0), triggers=[click(SLIDE, once=True)])
    pressed = button(click(act("lamp", TOGGLE)))
    party = Party(pressed, LAMP, other)
    ada, ben = party.join(), party.join()
    ada.click("button")
    ada.click("door")
    party.run(1.2)
    party.save(pressed, LAMP, other | {"material": {"color": [1, 0, 0, 1]}})
    party.run(0.1)
    assert (ben.position("door"), ben.sees("lamp")) == ((-3, 1, 0), False)
    ben.click("door")
    party.run(1.2)
    assert ada.position("door") == (4, 1, 0)


def test_a_room_that_is_not_shared_leaves_each_guest_alone():
    party = Party(button(click(TOGGLE)), shared=False)
    ada, ben = party.join(), party.join()
    ada.click("button")
    party.run(0.1)
    assert (ada.sees("button"), ben.sees("button")) == (False, True)
