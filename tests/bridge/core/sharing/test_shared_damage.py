import random

import pytest

from tests.bridge.core.sharing.rooms import Party, act, breakable, click, host
from tests.scene_sync.owf.kit import box
from worldbridge.base.pose import Pose, Rig
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.fracture.precut import cells_ref
from worldbridge.core.effects.settings import EffectSettings, FractureSettings
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

CRATE = box(1, "crate", (0, 0.5, 0), **breakable(5))
WALL = box(2, "wall", (5, 1, 0), shape={"Cuboid": {"x": 3, "y": 2, "z": 0.4}}, **breakable(12))
MENDER = box(3, "mender", (-6, 1, 0), triggers=[click(act("crate", {"action": "show"}))])
ODD_SETTINGS = EffectSettings(fracture=FractureSettings(pieces_base=30, plane_jitter=0.8))


def test_a_break_gives_every_guest_the_same_pieces_in_the_same_places():
    lid = box(4, "lid", (0, 0.6, 0), parent=1, shape={"Cuboid": {"x": 1, "y": 0.2, "z": 1}})
    party = Party(CRATE, lid)
    ada, _ = party.join(lag=0.05), party.join(stride=4, effects=ODD_SETTINGS)
    ada.strike("crate")
    party.settle()
    late = party.join()
    party.settle()
    assert len(late.pieces()) == 10
    party.assert_alike()
    assert [len(guest.saw("FractureEvent")) for guest in party.guests] == [2, 2, 0]
    assert not late.shots
    assert not any(late.simulation.effects.feedback.shake)


def test_a_remnant_breaks_again_alike_though_two_guests_strike_it_at_once():
    party = Party(WALL)
    ada, ben = party.join(lag=0.05), party.join(lag=0.1)
    ada.strike("wall", 0.3, source=(9, 4, 1))
    party.settle()
    chipped = len(ben.pieces())
    assert chipped and ben.scene.find("remains of wall") is not None
    for guest in (ada, ben):
        guest.strike("remains of wall", 0.3, source=(1, 4, 1))
    party.settle()
    party.join()
    party.settle()
    assert len(ben.pieces()) > chipped
    assert len(ben.saw("FractureEvent")) == 2
    party.assert_alike()


def test_a_break_waits_for_a_model_and_is_cut_as_it_was_when_hit():
    spinner = {"id": 5, "name": "arm", "behaviors": [{"Spin": {"speed": 50}}]}
    statue = {"id": 6, "name": "statue", "parent": 5, "mesh_asset": {"path": "statue.glb"}}
    party = Party(spinner, statue | {"transform": {"position": [2, 1, 0]}} | breakable(4))
    model = model_of((primitives.mesh_of(Shape("box")), Material()))

    def load(guest):
        scene, slot = guest.scene, guest.scene.find("statue")
        scene.assets.provide(scene.values["geometry"][slot].asset, model)
        party.run(0.1)
        scene.assets.fail(cells_ref(scene.renderables.of(slot)))  # so it is cut as its box

    ada, ben = party.join(), party.join()
    load(ada)
    ada.strike("statue")
    party.run(1)
    assert not ben.pieces()
    load(ben)
    party.settle()
    assert len(ben.pieces()) == 4
    party.assert_alike()


def test_a_piece_can_be_carried_by_another_guest_and_mending_takes_all_away():
    party = Party(CRATE, MENDER)
    ada, ben = party.join(), party.join()
    ada.strike("crate")
    party.settle()
    key = max(ben.pieces())
    assert ben.simulation.grab(ben.pieces()[key])
    party.run(0.2)
    assert not ada.simulation.grab(ada.pieces()[key])
    before = ada.state()[key]
    for x in range(30):
        ben.simulation.place(Pose((x / 20, 1.7, 6)))
        party.run(TICK)
    ben.simulation.release()
    party.settle()
    assert ada.state()[key] != before
    party.assert_alike()
    ada.click("mender")
    party.run(0.2)
    assert [(guest.sees("crate"), guest.pieces()) for guest in party.guests] == [(True, {})] * 2


def test_marks_and_fractures_from_triggers_are_shared_and_marks_age():
    triggers = [click(host("decal", kind="scorch")), click(act("crate", host("fracture")))]
    party = Party(CRATE, box(4, "button", (-4, 1, 0), triggers=triggers))
    ada, ben = party.join(), party.join()
    ada.click("button")
    ben.strike("floor")
    party.settle()
    late = party.join()
    party.settle()
    assert (len(late.marks()), len(late.pieces())) == (2, 5)
    party.assert_alike()
    party.time += 100
    assert not party.join().marks()


def test_a_guest_who_rejoins_loses_what_they_did_alone_and_finds_what_they_missed():
    party = Party(CRATE, WALL)
    ada, ben = party.join(), party.join()
    ben.disconnect()
    party.run(0.1)
    ben.strike("wall")
    ben.strike("floor")
    ada.strike("crate")
    party.run(1)
    assert (ben.sees("wall"), ben.sees("crate")) == (False, True)
    ben.connect()
    party.settle()
    assert (ben.sees("wall"), ben.sees("crate")) == (True, False)
    party.assert_alike()


@pytest.mark.parametrize("seed", range(2))
def test_random_acts_converge(seed):
    def slide(x):
        return {"action": "animate", "to": [x, 4, -9], "duration": 0.4}

    actions = [
        act("door", {"action": "toggle"}),
        act("door", slide(-3)),
        act("door", slide(3)),
        act("crate", {"action": "toggle"}),
        act("wall", {"action": "show"}),
        host("fracture", entity="crate"),
        host("decal"),
    ]
    buttons = [
        box(10 + n, f"button {n}", (2 * n - 8, 1, 20), triggers=[click(action, cooldown=n % 2)])
        for n, action in enumerate(actions)
    ]
    chance, party = random.Random(seed), Party(CRATE, WALL, box(4, "door", (0, 4, -9)), *buttons)
    party.join(lag=0.02), party.join(lag=0.15), party.join(lag=0.05, stride=3)
    for _ in range(40):
        guest, roll = chance.choice(party.guests), chance.random()
        if roll < 0.6:
            guest.click(chance.choice(buttons)["name"])
        elif roll < 0.95:
            source = (chance.uniform(-9, 9), chance.uniform(1, 4), 3)
            guest.strike(chance.choice(["crate", "wall"]), chance.choice([0.05, 0.3, 1]), source)
        else:
            guest.disconnect()
            guest.connect()
        party.run(chance.choice([0, 0.05, 0.2]))
    party.settle()
    party.join()
    party.settle()
    party.assert_alike()


def test_a_dropped_crate_breaks_for_all_and_a_carried_thing_wakes_its_pieces():
    loose = {"ext-physics": {"body": "dynamic"}}
    party = Party(CRATE | loose, box(2, "broom", (0, 0.5, 4), **loose))
    ada, ben = party.join(lag=0.05), party.join()
    assert ada.simulation.grab(ada.scene.find("crate"))
    ada.simulation.rig_override = Rig(position=(0, 9, 6))
    party.run(0.5)
    ada.simulation.release()
    party.settle()
    assert len(ben.pieces()) == 5
    party.assert_alike()
    before = ada.state()
    assert ben.simulation.grab(ben.scene.find("broom"))
    x, _, z = ben.scene.position(ben.pieces()[max(ben.pieces())])
    for step in range(41):
        ben.simulation.place(Pose((x * step / 40, 1.7, 6 + (z - 4) * step / 40)))
        party.run(TICK)
    ben.simulation.release()
    party.settle()
    assert any(ada.state()[key] != before[key] for key in ben.pieces())
    party.assert_alike()


@pytest.mark.parametrize(("what", "watchers"), [("crate", 2), ("piece", 1), ("piece", 0)])
def test_what_a_vanished_guest_held_falls_for_everybody(what, watchers):
    party = Party(CRATE | {"ext-physics": {"body": "dynamic"}})
    ada, *_ = (party.join(lag=0.05 * n) for n in range(1 + watchers))
    if what == "piece":
        ada.strike("crate")
        party.settle()
    assert ada.simulation.grab(max(ada.pieces().values(), default=ada.scene.find("crate")))
    ada.simulation.rig_override = Rig(position=(4, 2, 6))
    party.run(0.5)
    ada.disconnect()
    party.guests.remove(ada)
    for _ in range(2):
        late = party.join()
        party.settle()
        party.assert_alike()
    slots = list(late.pieces().values()) or [late.scene.find("crate")]
    assert late.scene.boxes[slots, 0, 1].max() < 0.8
    assert max(row.position[1] for row in party.room.shared._things.rows.values()) < 1.5
