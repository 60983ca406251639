"""The local layer: what `Scene.write` changes, how long that holds, and claims."""

import pytest
from msgspec.structs import replace

from tests.support.scenes import scene_of, sync
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import COMPONENTS, Entity
from worldbridge.scene_sync.components.visuals import Light, Shape, Text
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, SCALE
from worldbridge.scene_sync.source.publisher import Publisher

DOOR = Entity(key=1, geometry=Shape("box"), light=Light())
CHANGES = {  # each field's local value, and the one that the server later sends
    "position": ((5, 0, 0), (0, 1, 0)),
    "rotation": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "scale": ((2, 2, 2), (3, 3, 3)),
    "size": ((2, 2, 2), (3, 3, 3)),
    "offset": ((1, 0, 0), (0, 1, 0)),
    "colour": ((1, 0, 0, 1), (0, 1, 0, 1)),
    "geometry": (Shape("cone"), Shape("sphere")),
    "light": (None, Light(colour=(1, 0, 0))),
    "text": (Text("ours"), Text("theirs")),
    "only_in_zones": ((2, 3), (4,)),
}


def read(scene, name):
    if name in COMPONENTS:
        return scene.values[name][0]
    columns = {"position": POSITION, "rotation": ROTATION, "scale": SCALE}
    return tuple(scene.pose[0, columns[name]] if name in columns else getattr(scene, name)[0])


def serve(scene, publisher, entity=DOOR, **fields):
    publisher.put(replace(entity, **fields))
    sync(publisher, scene)


def resync(scene, *entities):
    scene.expect_everything_again()
    (publisher := Publisher(Limits())).replace(entities)
    sync(publisher, scene)
    return publisher


@pytest.mark.parametrize("name", CHANGES)
def test_a_local_value_holds_until_the_server_changes_that_field(name):
    ours, theirs = CHANGES[name]
    scene, publisher = scene_of(DOOR)
    scene.write(0, **{name: theirs})
    scene.write(0, **{name: ours})
    others = {other: values[1] for other, values in CHANGES.items() if other != name}
    serve(scene, publisher, **others)
    assert read(scene, name) == ours
    publisher = resync(scene, DOOR)
    assert read(scene, name) == ours
    serve(scene, publisher, **{name: theirs})
    assert read(scene, name) == theirs
    serve(scene, publisher)
    assert read(scene, name) == getattr(DOOR, name)


def test_a_hidden_entity_stays_hidden_while_the_server_moves_it():
    scene, publisher = scene_of(DOOR)
    scene.write(0, visible=False)
    serve(scene, publisher, position=(0, 1, 0))
    assert (scene.position(0), scene.shown[0]) == ((0, 1, 0), False)


def test_a_component_that_the_server_dropped_while_away_clears_the_local_one():
    scene, _ = scene_of(DOOR)
    scene.write(0, light=Light(colour=(1, 0, 0)))
    resync(scene, replace(DOOR, light=None))
    assert read(scene, "light") is None


def test_a_write_reaches_trackers_and_what_is_derived():
    scene, _ = scene_of(replace(DOOR, visible=False), Entity(key=2, parent=1))
    (lights := scene.track(Topic.LIGHT)).clear()
    scene.write([0, 1], light=Light(), geometry=Shape("box"), size=(2, 4, 6))
    scene.write(1, own_visibility=True)
    scene.update()
    assert lights.take().tolist() == [0, 1]
    assert scene.boxes[1].tolist() == [[-1, -2, -3], [1, 2, 3]]
    assert scene.shown[:2].tolist() == [False, True]


def test_an_unknown_field_is_refused_by_name():
    with pytest.raises(TypeError, match="world"):
        scene_of(DOOR)[0].write(0, world=0)


def test_a_claim_defers_only_the_transform_fields_that_the_server_changes():
    scene, publisher = scene_of(DOOR)
    scene.claim(0, "left hand")
    scene.write(0, position=(5, 0, 0), rotation=(1, 0, 0, 0))
    (placed := scene.track(Topic.LOCAL, Topic.SERVED)).clear()
    serve(scene, publisher, position=(1, 0, 0))
    serve(scene, publisher, position=(2, 0, 0), colour=(1, 0, 0, 1))
    assert (scene.position(0), read(scene, "colour")) == ((5, 0, 0), (1, 0, 0, 1))
    assert not placed
    scene.end_claim(0, "left hand")
    scene.update()
    assert (scene.position(0), read(scene, "rotation")) == ((2, 0, 0), (1, 0, 0, 0))
    assert placed
    serve(scene, publisher, position=(3, 0, 0))
    assert scene.position(0) == (3, 0, 0)


def test_only_the_latest_owner_ends_a_claim():
    scene, publisher = scene_of(DOOR)
    scene.claim(0, "left hand")
    serve(scene, publisher, position=(1, 0, 0))
    scene.claim(0, "right hand")
    scene.end_claim(0, "left hand")
    assert read(scene, "position") == (0, 0, 0)
    scene.end_claim(0, "right hand")
    assert read(scene, "position") == (1, 0, 0)


def test_a_reused_slot_inherits_neither_a_claim_nor_local_values():
    scene, publisher = scene_of(DOOR)
    scene.claim(0, "left hand")
    scene.write(0, geometry=Shape("cone"), colour=(1, 0, 0, 1))
    publisher.remove(DOOR.key)
    sync(publisher, scene)
    serve(scene, publisher, key=2, position=(1, 0, 0))
    assert scene.slots == {2: 0}
    assert (scene.position(0), read(scene, "colour")) == ((1, 0, 0), DOOR.colour)
    assert read(scene, "geometry") == DOOR.geometry
