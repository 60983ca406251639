import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.scenes import as_a_huge_world, scene_of, sync
from worldbridge.base import maths
from worldbridge.base.errors import LimitError
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.matrices import composed
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity
from worldbridge.scene_sync.components.motion import Bob
from worldbridge.scene_sync.components.visuals import Light, Shape
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.publisher import Publisher

BOX = Shape("box")
keys = st.integers(0, 9)
entities = st.builds(
    Entity,
    key=keys,
    parent=st.integers(-1, 9),
    position=st.tuples(*[st.integers(-3, 3).map(float)] * 3),
    rotation=st.integers(0, 5).map(lambda n: maths.about((1, n, 2), n)),
    scale=st.sampled_from([(1.0, 1.0, 1.0), (2.0, 0.5, -1.0)]),
    visible=st.sampled_from([True, True, False]),
    geometry=st.sampled_from([None, BOX, Shape("cone")]),
)


def plain_answer(world, key, seen=()):
    """The world matrix and whether it shows, by recursion; None in a cycle or with no parent."""
    if key == NO_PARENT:
        return np.eye(4), True
    if key in seen or key not in world:
        return None
    entity = world[key]
    if (above := plain_answer(world, entity.parent, (*seen, key))) is None:
        return None
    local = composed(entity.position, entity.rotation, entity.scale)
    return above[0] @ local, above[1] and entity.visible


@given(st.lists(st.lists(entities | keys, max_size=8), max_size=8), st.integers(1, 200))
def test_any_edits_in_any_batches_give_what_plain_recursion_gives(batches, cost_limit):
    scene, publisher = scene_of()
    for batch in batches:
        for edit in batch:
            publisher.put(edit) if isinstance(edit, Entity) else publisher.remove(edit)
        sync(publisher, scene, cost_limit)
        assert scene.slots.keys() == publisher.entities.keys()
        for key, slot in scene.slots.items():
            answer = plain_answer(publisher.entities, key)
            assert scene.shown[slot] == (answer is not None and answer[1])
            assert scene.renderables.of(slot).key.geometry == publisher.entities[key].geometry
            if answer:
                np.testing.assert_allclose(scene.world[slot], answer[0][:3], atol=1e-9)


def test_nesting_stops_at_the_limit():
    scene, _ = scene_of(*(Entity(key=n, parent=n - 1) for n in reversed(range(300))))
    assert sorted(scene.key[scene.shown]) == list(range(256))


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e30])
def test_a_place_that_is_not_finite_costs_only_its_entity(bad):
    warnings, scene = [], Scene()
    publisher = Publisher(Limits(), warnings.append)
    publisher.replace(
        [Entity(key=1, name="lost", position=(bad, 0, 0), geometry=BOX), Entity(key=2)]
    )
    sync(publisher, scene)
    assert scene.key[scene.shown].tolist() == [2]
    assert np.isfinite(scene.world).all()
    assert ["lost" in warning for warning in warnings] == [True]


def test_too_many_entities_are_refused_by_the_limits_name():
    with pytest.raises(LimitError, match=r"limits\.entities"):
        Publisher(Limits(entities=2)).replace(Entity(key=n) for n in range(3))


def test_a_new_source_sweeps_what_vanished_and_disturbs_nothing_else():
    kept = Entity(key=1, geometry=BOX, light=Light())
    scene, _ = scene_of(kept, Entity(key=2))
    local = scene.add_local(Entity())
    scene.write(scene.slots[1], position=(5, 0, 0))
    (track := scene.track(Topic.GEOMETRY)).take()
    scene.expect_everything_again()
    publisher = Publisher(Limits())
    publisher.replace([replace(kept, light=None)])
    sync(publisher, scene)
    slot = scene.slots[1]
    assert (len(scene), scene.alive[local], scene.values["light"][slot]) == (1, True, None)
    assert scene.position(slot) == (5, 0, 0)
    assert slot not in track.take()


def test_a_flood_coalesces_and_is_cut_to_the_cost_limit():
    scene, publisher = scene_of(*(Entity(key=n) for n in range(100)))
    for step in range(50):
        for key in range(100):
            publisher.put(Entity(key=key, position=(step, 0, 0)))
    deltas = []
    while publisher.pending:
        scene.apply(delta := publisher.cut(25))
        deltas.append(delta)
    scene.update()
    assert len(deltas) == 4
    assert (scene.world[:100, 0, 3] == 49).all()


def test_a_delta_holds_few_new_looks_but_many_entities_of_known_ones():
    scene, publisher = scene_of()
    counts = []
    for first in (0, 1000):
        for n in range(50):
            publisher.put(Entity(key=first + n, geometry=Shape("prism", 3 + n)))
        counts.append(0)
        while publisher.pending:
            scene.apply(publisher.cut(1000))
            counts[-1] += 1
    assert counts == [5, 2]


@pytest.mark.parametrize("steps", [1, 5, 100])
def test_room_prepared_ahead_is_like_any_other(steps):
    plain, prepared = Scene(), Scene()
    for _ in range(steps):
        prepared.allocate_spare_capacity()
    for scene in (plain, prepared):
        scene.add_local(Entity(geometry=BOX, position=(1, 2, 3)))
        scene.allocate_spare_capacity()
        scene.update()
    for (ours, name), (theirs, _) in zip(prepared._columns(), plain._columns(), strict=True):
        np.testing.assert_array_equal(ours[name], theirs[name], strict=True)


def test_one_slot_may_be_written_with_a_list_of_one_value():
    scene = Scene()
    slot = scene.add_local(Entity())
    scene.write([slot], position=[(1, 2, 3)], colour=[(0, 1, 0, 1)], visible=[True])
    scene.update()
    assert scene.position(slot) == (1, 2, 3)


@given(st.lists(st.lists(entities | keys, max_size=8), max_size=8), st.integers(1, 200))
def test_packed_entities_and_shared_kernels_give_the_same_scene(batches, cost_limit):
    def outcome():
        scene, publisher = scene_of()
        for batch in batches:
            for edit in batch:
                publisher.put(edit) if isinstance(edit, Entity) else publisher.remove(edit)
            sync(publisher, scene, cost_limit)
        slots = scene.served_slots()
        columns = scene.key, scene.world, scene.boxes, scene.shown, scene.values["geometry"]
        return dict(publisher.entities), [column[slots].tolist() for column in columns]

    usual = outcome()
    with as_a_huge_world():
        assert outcome() == usual


def test_what_moves_by_itself_gets_neighbouring_slots_however_deltas_divide_the_world():
    world = [Entity(key=n, behaviours=None if n % 10 else (Bob(),)) for n in range(8000)]
    layouts = []
    for cost_limit in (700, 1 << 62):
        scene, publisher = scene_of()
        publisher.replace(world)
        sync(publisher, scene, cost_limit)
        layouts.append(scene.slots)
    assert layouts[0] == layouts[1]
    assert len(set(scene.slots.values())) == scene.alive.sum() == 8000 > scene.count - 40
    steps = np.diff([scene.slots[key] for key in range(4000, 8000, 10)])
    assert (steps == 1).mean() > 0.9


def test_a_component_takes_memory_only_once_an_entity_has_it():
    scene, publisher = scene_of(Entity(key=1), Entity(key=2))
    assert scene.values["light"].strides == (0,)
    publisher.put(Entity(key=2, light=Light()))
    sync(publisher, scene)
    assert scene.values["light"][scene.served_slots()].tolist() == [None, Light()]
