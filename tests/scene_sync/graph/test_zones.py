import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.scenes import scene_of, sync
from worldbridge.base.maths import from_euler_degrees, from_yaw_pitch
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Fog, Sky, Zone
from worldbridge.scene_sync.graph.zones import Zones

RED, BLUE, MIST = Sky((1, 0, 0)), Sky((0, 0, 1)), Fog(density=0.5)
OUTER = Entity(key=1, size=(100, 100, 100), zone=Zone(sky=RED, fog=MIST))
INNER = Entity(key=2, position=(10, 0, 0), size=(4, 4, 4), zone=Zone(sky=BLUE))
FURNITURE = Entity(key=3, only_in_zones=(2,))


def test_the_smallest_zone_wins_and_inherits_the_rest():
    scene, _ = scene_of(INNER, OUTER)
    zones = Zones(scene)
    for x, sky, fog in ((10, BLUE, MIST), (13, RED, MIST), (60, Sky(), Fog()), (9, BLUE, MIST)):
        zones.update((x, 0, 0))
        assert (scene.environment.sky, scene.environment.fog) == (sky, fog)


@pytest.mark.parametrize(
    ("change", "sky", "masked"),
    [
        ({}, BLUE, False),
        ({"position": (30, 0, 0)}, RED, True),
        ({"size": (1, 1, 1), "offset": (0, 2, 0)}, RED, True),
        ({"visible": False}, RED, False),
        ({"zone": None}, RED, False),
    ],
)
def test_a_zone_that_changes_around_a_still_viewer(change, sky, masked):
    scene, publisher = scene_of(INNER, OUTER, FURNITURE)
    zones = Zones(scene)
    zones.update((10, 0, 0))
    publisher.put(replace(INNER, **change))
    sync(publisher, scene)
    zones.update((10, 0, 0))
    assert (scene.environment.sky, scene.masked[scene.slots[3]]) == (sky, masked)


def test_a_mask_goes_with_its_rule_or_its_zone():
    scene, publisher = scene_of(INNER, FURNITURE, replace(FURNITURE, key=4))
    zones = Zones(scene)
    for change, masked in (
        (lambda: None, [True, True]),
        (lambda: publisher.put(Entity(key=3)), [False, True]),
        (lambda: publisher.remove(2), [False, False]),
    ):
        change()
        sync(publisher, scene)
        zones.update((0, 0, 0))
        assert scene.masked[[scene.slots[3], scene.slots[4]]].tolist() == masked


@given(
    st.sampled_from(["box", "ellipsoid", "cylinder"]),
    st.lists(st.tuples(*[st.floats(-0.9, 0.9)] * 3), max_size=40),
)
def test_no_crossing_is_missed_on_any_walk(volume, steps):
    far = 9000.0
    turned = from_yaw_pitch(math.pi / 2)
    zone = Entity(key=2, position=(far, 0, 0), rotation=turned, size=(2, 3, 6), zone=Zone(volume))
    scene, _ = scene_of(zone, FURNITURE)
    zones, x, y, z = Zones(scene), 0.0, 0.0, 0.0
    for dx, dy, dz in steps:
        x, y, z = x + dx, y + dy, z + dz
        zones.update((far + x, y, z))
        u, v, w = abs(x) / 3, abs(y) / 1.5, abs(z)
        reach = {
            "box": max(u, v, w),
            "ellipsoid": math.hypot(u, v, w),
            "cylinder": max(v, math.hypot(u, w)),
        }[volume]
        assert scene.masked[scene.slots[3]] == (reach > 1) or abs(reach - 1) < 1e-6


@given(st.tuples(*[st.sampled_from([-135, -90, 0, 20, 90, 180])] * 3))
def test_a_sky_turns_with_its_zone(degrees):
    turn, sky = from_euler_degrees(degrees), Sky(texture=AssetRef("sky.png", "sky"))
    scene, _ = scene_of(Entity(key=1, rotation=turn, scale=(1, 2, 3), zone=Zone(sky=sky)))
    Zones(scene).update((0, 0, 0))
    assert abs(np.dot(scene.environment.sky.rotation, turn)) == pytest.approx(1)
