import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import scene_of
from worldbridge.base import maths
from worldbridge.core.physics.queries import cast, triangles_in
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Shape

BOX = Shape("box")


def test_a_ray_meets_the_nearest_thing_that_is_shown():
    scene, _ = scene_of(
        Entity(key=1, geometry=BOX, position=(0, 0, -9)),
        Entity(key=2, geometry=BOX, position=(0, 0, -5), size=(1, 1, 2)),
        Entity(key=3, geometry=BOX, position=(0, 0, -2), visible=False),
    )
    hit = cast(scene, (0, 0, 0), (0, 0, -1), 20)
    assert (hit.slot, hit.distance, hit.normal) == (scene.slots[2], 4, (0, 0, 1))
    assert cast(scene, (0, 0, 0), (0, 0, -1), 3.9) is None
    beyond = cast(scene, (0, 0, 0), (0, 0, -1), 20, accept=lambda slot: slot != hit.slot)
    assert beyond.point == (0, 0, -8.5)


@given(st.tuples(*[st.floats(-1, 1)] * 3))
def test_rays_from_every_side_meet_a_distant_sphere_at_its_radius(side):
    centre, side = (9000.0, 50.0, -9000.0), maths.unit(side, (0, 1, 0))
    scene, _ = scene_of(Entity(geometry=Shape("sphere"), position=centre, scale=(2, 2, -2)))
    hit = cast(scene, maths.add(centre, side, 5), maths.scaled(side, -1), 10)
    assert hit.distance == pytest.approx(4, abs=0.01)
    assert maths.dot(hit.normal, side) > 0.99


@pytest.mark.parametrize("mirror", [1, -1])
def test_triangles_in_a_box_face_outwards(mirror):
    scene, _ = scene_of(Entity(geometry=BOX, size=(4, 2, 4), scale=(mirror, 1, 1)))
    ((_, corners),) = triangles_in(scene, (-0.1, 0.9, -0.1), (0.1, 1.1, 0.1))
    outwards = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert outwards.tolist() == [[0, 16, 0]] * 2
    assert triangles_in(scene, (-0.1, 0, -0.1), (0.1, 0.1, 0.1)) == []
