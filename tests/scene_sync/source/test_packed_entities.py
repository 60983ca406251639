import sys

import numpy as np

from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Light, Shape
from worldbridge.scene_sync.source.packed_entities import PackedEntities


def test_every_field_comes_back_and_equal_components_are_shared():
    full = Entity(
        key=(1 << 63) - 1,
        id=0,
        name="Å",
        kind="",
        parent=0,
        position=(np.float64(0.1), 1e8 + 1e-7, -3),
        rotation=(0.0, 1.0, 0.0, 0.0),
        scale=(0.0, 0.0, 0.0),
        visible=np.False_,
        size=(1.0, 2.0, 3.0),
        offset=(4.0, 5.0, 6.0),
        colour=(0.1, 0.2, 0.3, 0.0),
        geometry=Shape("box"),
        no_shadow=False,
    )
    world = {e.key: e for e in (full, Entity(key=1, geometry=Shape("box"), no_shadow=False))}
    packed = PackedEntities(world)
    assert dict(packed) == world
    assert packed[1].geometry is packed[full.key].geometry


def test_components_are_let_go_with_their_last_entity():
    light = Light()
    unused = sys.getrefcount(light)
    packed = PackedEntities({key: Entity(key=key, light=light) for key in (1, 2)})
    packed[1] = Entity(key=1, light=light, name="again")
    packed[1] = Entity(key=1)
    assert packed[2].light is light
    del packed[2]
    assert (sys.getrefcount(light), list(packed)) == (unused, [1])
