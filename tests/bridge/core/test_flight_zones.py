from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.visits import FLOOR, box, run, visit, words_shown
from tests.scene_sync.overte.worlds import Opened, entity
from worldbridge.scene_sync.graph.zones import Zones
from worldbridge.scene_sync.overte import local_layer

NOTICE = "This part of the world does not allow flying."
OUTER = entity("outer", "Zone", dimensions=[500, 500, 500], flyingAllowed=False)
ZONES = Opened(OUTER, entity("inner", "Zone", dimensions=[20, 20, 20]))


def flying_at(height, *entities):
    simulation = visit(*entities, at=(0, height, 0), fly=True)
    Zones(simulation.scene).update(simulation.eyes.position)
    run(simulation, 2)
    return simulation


def test_a_flier_comes_down_and_is_told_why():
    simulation = flying_at(5, FLOOR, ZONES["outer"])
    assert simulation.visitor.character.feet[1] == approx(0, abs=0.01)
    assert words_shown(simulation.scene) == [NOTICE]
    run(simulation, 3)
    assert not words_shown(simulation.scene)
    run(simulation, toggle_flight=True)
    assert not simulation.visitor.character.flying
    assert words_shown(simulation.scene) == [NOTICE]


def test_the_smallest_zone_decides():
    assert flying_at(5, FLOOR, ZONES["outer"], ZONES["inner"]).visitor.character.flying


def test_a_zone_that_a_script_added_has_no_say():
    world, identity = Opened(), b"s" * 16
    local_layer.add(world.store, identity, "Zone", 0.0)
    local_layer.edit(world.store, identity, {"name": "sky", "dimensions": (20.0, 20.0, 20.0)})
    world.store.publish()
    assert not flying_at(5, FLOOR, ZONES["outer"], world["sky"]).visitor.character.flying


def test_flight_goes_on_where_there_is_no_floor():
    simulation = flying_at(5, replace(FLOOR, position=(200, 0, 0)), ZONES["outer"])
    assert simulation.eyes.position[1] == approx(5)
    assert not words_shown(simulation.scene)


def test_nobody_is_dropped_while_they_pass_through_something():
    slab = box((0, 4.5, 0), (9, 0.2, 9))
    assert flying_at(5, FLOOR, slab, ZONES["outer"]).visitor.character.flying
