from typing import get_args

import numpy as np
import pytest
import trimesh

from tests.support.scenes import scene_of, sync
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh, unpack_normals
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef, Shape, ShapeKind
from worldbridge.scene_sync.graph.primitives import mesh_of

REF = AssetRef("http://127.0.0.1/model.glb")
MODEL = model_of((make_mesh([(1, 1, 1), (3, 1, 1), (1, 2, 5)], [0, 1, 2]), Material()))


@pytest.mark.parametrize("kind", sorted(set(get_args(ShapeKind)) - {"plane", "disc", "quad"}))
def test_every_level_of_every_solid_is_closed_and_faces_outward(kind):
    mesh = mesh_of(Shape(kind, sides=5, ratio=0.3))
    for level in mesh.levels:
        faces = mesh.indices[level.first : level.first + level.length].reshape(-1, 3)
        assert trimesh.Trimesh(mesh.positions, faces).is_volume
        a, b, c = mesh.positions[faces.T]
        normals = unpack_normals(mesh.vertices["normal"])[faces].sum(axis=1)
        assert ((np.cross(b - a, c - a) * normals).sum(axis=1) > 0).all()


@pytest.mark.parametrize(
    ("fit", "box"),
    [
        ("authored", [(1, 1, 1), (3, 2, 5)]),
        ("box", [(-2, -2, -2), (2, 2, 2)]),
        ("pivot", [(2, 4, 1), (6, 8, 5)]),
    ],
)
def test_a_model_replaces_a_placeholder_of_the_entitys_size(fit, box):
    scene, _ = scene_of(Entity(geometry=ModelRef(REF, fit), size=(4, 4, 4)))
    assert not scene.renderables.of(0).solid
    np.testing.assert_allclose(scene.boxes[0], [(-2, -2, -2), (2, 2, 2)])
    scene.assets.provide(REF, MODEL)
    scene.update()
    assert scene.renderables.of(0).solid
    np.testing.assert_allclose(scene.boxes[0], box)


def test_an_asset_is_held_until_its_last_entity_goes():
    scene, publisher = scene_of(*(Entity(key=n, geometry=ModelRef(REF)) for n in range(2)))
    assert scene.renderable[0] == scene.renderable[1]
    for key in range(2):
        assert REF in scene.assets.owners
        publisher.remove(key)
        sync(publisher, scene)
    assert not scene.assets.owners
