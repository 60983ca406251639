"""A world comes back as it is drawn, and opens again the same."""

import json

import assimp_py
import numpy as np
import pytest
import trimesh
from PIL import Image

from tests.cache.kit import load_file
from tests.support.scenes import scene_of
from worldbridge import api
from worldbridge.app.scene_report import report_scene
from worldbridge.cache.processing.optimise import refine
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.texture import Texture
from worldbridge.cli import run
from worldbridge.export.files import ENDINGS, save
from worldbridge.export.graph import to_trimesh
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Shape, Text

BOX = Shape("box")


def exported(*entities):
    return to_trimesh(scene_of(*entities)[0], pytest.fail)


def assert_opens_the_same(path, report):
    triangles = sum(entity.triangles for entity in report.entities if entity.visible)
    model = load_file(path)
    assert (model.triangles, model.warnings) == (triangles, ())
    np.testing.assert_allclose(model.bounds, report.bounds, atol=1e-3)
    flags = assimp_py.Process_PreTransformVertices | assimp_py.Process_Triangulate
    meshes = assimp_py.import_file(str(path), flags).meshes
    assert sum(mesh.num_faces for mesh in meshes) == triangles


def test_the_demo_opens_again_with_the_same_triangles_and_bounds(tmp_path):
    with api.open_world("demo") as visit:
        scene = visit.to_trimesh()
        scene.export(path := tmp_path / "demo.glb")
        assert_opens_the_same(path, report_scene(visit.scene, []))
        assert {e.name for e in visit.entities() if e.visible} <= set(scene.graph.nodes)
    assert len(scene.geometry) < len(scene.graph.nodes_geometry)


def test_an_overte_export_opens_again_with_the_same_triangles_and_bounds(tmp_path):
    trimesh.creation.cone(1, 3).export(tmp_path / "cone.glb")
    turned = {"rotation": {"x": 0.6, "y": 0, "z": 0, "w": 0.8}}
    sized = {"dimensions": {"x": 1, "y": 2, "z": 5}, "position": {"x": 3, "y": 1, "z": 0}}
    entities = [
        {"id": "{1}", "type": "Model", "modelURL": "cone.glb", **sized, **turned},
        {"id": "{2}", "type": "Sphere", "parentID": "{1}", **sized, **turned},
    ]
    (world := tmp_path / "world.json").write_text(json.dumps({"Entities": entities}))
    with api.open_world(world) as visit:
        report = report_scene(visit.scene, [])
    assert all(entity.triangles for entity in report.entities)
    path = tmp_path / "world.glb"
    assert run(["export", str(world), "-o", str(path)]) == 0
    assert_opens_the_same(path, report)


def test_hierarchy_names_and_instances_are_kept_and_what_is_not_drawn_is_left_out():
    scene = exported(
        Entity(key=1, name="world", geometry=BOX, size=(9, 9, 9), position=(1, 0, 0)),
        Entity(key=2, name="leg", geometry=BOX, parent=1, position=(0, 2, 0)),
        Entity(key=3, name="leg", geometry=BOX, parent=1),
        Entity(key=4, name="hidden", geometry=BOX, visible=False),
        Entity(key=5, name="sign", text=Text("Hello", background=(1, 1, 1, 1))),
    )
    parents = scene.graph.transforms.parents
    assert parents["leg"] == parents["leg_1"] == "world_1"
    assert (
        scene.graph["leg"][0].tolist()
        == trimesh.transformations.translation_matrix((1, 2, 0)).tolist()
    )
    assert (len(scene.geometry), len(scene.graph.nodes_geometry)) == (1, 3)


def test_compressed_textures_colours_lines_and_points_come_back(tmp_path):
    pixels = np.full((256, 256, 4), 255, np.uint8)
    pixels[:128, :, :3] = 200, 40, 10
    texture = refine(Texture(256, "rgba8", (pixels.ravel(),)), compress=True)
    assert texture.format == "bc7"
    use = TextureUse(0, transform=(2, 0, 0, 0, 1, 0.25), wrap=("clamp", "mirror"))
    material = Material("paint", (0.002, 0.5, 1, 1), emissive=(4, 2, 0), unlit=True, colour_map=use)
    colours = [(3, 100, 250, 255)] * 3
    pieces = [
        (make_mesh(np.eye(3), [0, 1, 2], uvs=np.eye(3, 2), colours=colours), material),
        (make_mesh(np.eye(3), [0, 1], colours=colours, primitive="lines"), Material()),
        (make_mesh(np.eye(3), [0, 1, 2], colours=colours, primitive="points"), Material()),
    ]
    scene, _ = scene_of()
    scene.add_local(Entity(colour=(1, 0.5, 1, 1)), model_of(*pieces, textures=(texture,)))
    save(to_trimesh(scene, pytest.fail), path := tmp_path / "out.glb")

    model = load_file(path)
    assert [mesh.primitive for mesh in model.meshes] == ["triangles", "lines", "points"]
    firsts = [mesh.vertices["colour"][0].tolist() for mesh in model.meshes]
    assert firsts == [[3, 100, 250, 255], [3, 71, 250, 255], [3, 71, 250, 255]]
    assert model.meshes[0].vertices["uv"].tolist() == [[2, 0.25], [0, 1.25], [0, 0.25]]
    back = model.materials[0]
    assert (back.name, back.unlit, back.emissive) == ("paint", True, (4, 2, 0))
    assert (back.colour, back.colour_map.wrap) == (pytest.approx((0.002, 0.25, 1, 1)), use.wrap)
    image = Image.frombytes("RGBA", (256, 256), model.textures[0].mips[0].tobytes())
    np.testing.assert_allclose(image, pixels.astype(int), atol=2)


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending_is_one_file_that_keeps_a_mirrored_solid(tmp_path, ending):
    entity = Entity(geometry=BOX, size=(1, 2, 3), scale=(-1, 1, 1), position=(5, 0, 0))
    save(exported(entity), path := tmp_path / f"out{ending}")
    assert list(tmp_path.iterdir()) == [path]
    mesh = trimesh.load_scene(path).to_mesh()
    assert (mesh.volume, mesh.bounds[0].tolist()) == (pytest.approx(6), [4.5, -1, -1.5])


def test_an_unknown_ending_or_an_empty_world_is_refused_in_one_line(tmp_path, capsys):
    assert run(["export", "demo", "-o", str(tmp_path / "out.fbx")]) == 1
    assert capsys.readouterr().err.endswith("must end in .glb, .gltf, .obj, .ply, .stl, .off\n")
    with pytest.raises(api.WorldbridgeError, match="nothing to export"):
        save(exported(), tmp_path / "out.glb")
