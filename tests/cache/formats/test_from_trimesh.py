"""trimesh's geometry as a model."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.transformations import translation_matrix
from trimesh.visual import TextureVisuals
from trimesh.visual.material import MultiMaterial, PBRMaterial, SimpleMaterial

from worldbridge.base.errors import LimitError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.mesh import unpack_normals

UTM = (500_000.123, 5_400_000.456, 120)


def convert(source, **limits):
    return model_of_trimesh(source, LoadContext(Limits(**limits), {}))


def test_edges_stay_sharp_unless_normals_are_given():
    box = trimesh.creation.box()
    assert not unpack_normals(convert(box).meshes[0].vertices["normal"]).any()
    box.vertex_normals = box.vertices / 0.75**0.5
    normals = unpack_normals(convert(box).meshes[0].vertices["normal"])
    assert normals == pytest.approx(box.vertex_normals, abs=1e-3)


def test_a_scene_keeps_its_hierarchy_and_shares_meshes():
    scene = trimesh.Scene()
    scene.graph.update("arm", matrix=translation_matrix((0, 2, 0)))
    scene.add_geometry(trimesh.creation.box(), "hand", "box", "arm", translation_matrix((1, 0, 0)))
    scene.graph.update("foot", geometry="box")
    model = convert(scene)
    assert (model.node_names, model.node_parents) == (("arm", "foot", "hand"), (-1, -1, 0))
    assert (len(model.meshes), model.parts["node"].tolist()) == (1, [1, 2])
    assert model.bounds == pytest.approx(scene.bounds)
    with pytest.raises(LimitError, match="24 triangles"):
        convert(scene, triangles=23)


def test_face_colours_do_not_run_into_each_other():
    box = trimesh.creation.box()
    box.visual.face_colors = colours = [(20 * n, 0, 0, 255) for n in range(12)]
    [mesh] = convert(box).meshes
    assert (mesh.vertices["colour"][mesh.faces] == np.array(colours)[:, None]).all()


def test_materials_and_images():
    box, image = trimesh.creation.box(), Image.new("RGB", (64, 64), "red")
    both = MultiMaterial([SimpleMaterial(image), PBRMaterial(baseColorFactor=(0, 255, 0, 51))])
    box.visual = TextureVisuals(np.full((8, 2), 0.25), both, face_materials=[0] * 4 + [1] * 8)
    model = convert(box)
    pictured, clear = model.materials
    assert [len(mesh.faces) for mesh in model.meshes] == [4, 8]
    assert model.meshes[0].vertices["uv"][0].tolist() == [0.25, 0.75]
    assert pictured.colour == pytest.approx((1, 1, 1, 1))
    assert model.textures[pictured.colour_map.source].mips[0][:3].tolist() == [255, 0, 0]
    assert (clear.colour, clear.alpha_mode) == ((0, 1, 0, 0.2), "blend")


@pytest.mark.parametrize(
    ("source", "primitive", "indices"),
    [
        (trimesh.PointCloud(np.eye(3), colors=(255, 0, 0)), "points", 3),
        (trimesh.load_path([[(0, 0), (1, 0)], [(2, 2), (3, 2)]]), "lines", 4),
        (trimesh.load_path([(0, 0, 0), (1, 0, 0), (1, 1, 1)]), "lines", 4),
        (trimesh.voxel.VoxelGrid(np.ones((2, 1, 1), bool), np.diag([2, 2, 2, 1])), "triangles", 60),
    ],
)
def test_other_geometry(source, primitive, indices):
    model = convert(source)
    assert (model.meshes[0].primitive, len(model.meshes[0].indices)) == (primitive, indices)
    assert model.bounds[:, : source.bounds.shape[1]] == pytest.approx(source.bounds)


def test_voxels_face_outwards():
    [mesh] = convert(trimesh.voxel.VoxelGrid(np.ones((2, 3, 1), bool))).meshes
    assert trimesh.Trimesh(mesh.positions, mesh.faces).volume == pytest.approx(6)


def test_distant_geometry_keeps_its_shape_and_its_spacing():
    scene = trimesh.Scene(trimesh.creation.box((0.1, 0.1, 0.1)).apply_translation(UTM))
    beside = translation_matrix(np.add(UTM, (0.2, 0.2, 0)))
    scene.add_geometry(trimesh.creation.box((0.1, 0.1, 0.1)), transform=beside)
    model = convert(scene)
    assert model.bounds[1] == pytest.approx((0.15, 0.15, 0.05), abs=1e-5)
    assert model.parts["matrix"][:, 1, 3] == pytest.approx((-0.1, 0.1), abs=1e-5)
    assert "500000.223, 5400000.556" in model.warnings[0]
