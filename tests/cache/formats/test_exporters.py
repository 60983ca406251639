"""Files from many real exporters (Debian's assimp-testmodels), against independent loaders."""

from pathlib import Path

import assimp_py
import numpy as np
import pytest
import trimesh

from tests.cache.kit import corners, facing, load_file
from worldbridge.cache.errors import AssetError

ROOT = Path("/usr/share/assimp/models")
pytestmark = pytest.mark.skipif(not ROOT.is_dir(), reason="assimp-testmodels is not installed")

# Broken on purpose, or by a change of line endings on their way into the package.
BROKEN = ("wrongTypes", "SchemaFailures", "IndexOutOfRange", "MissingBin", "RecursiveNodes")
BROKEN += ("techniqueWebGL", "transparentTest.fbx", "pond.0.ply")
WITHOUT_TRIANGLES = ("TestNoRootNode", "Infinites", "point", "testline", "issue623")
WITHOUT_TRIANGLES += tuple(f"Mode_{number:02}" for number in (0, 1, 2, 3, 7, 8, 9, 10))
# assimp cannot read these or, for a few, counts otherwise; the numbers are from the files.
COUNTED = {
    "draco/2CylinderEngine.gltf": 110_336,
    "IncorrectVertexArrays/Cube.gltf": 46,
    "texcoord_crash.gltf": 10,
    "simple_skin.gltf": 8,
    "animation_with_skeleton.fbx": 2112,
    "box_UTF16BE.obj": 12,
    "box_longline.obj": 944,
    "box_mat_with_spaces.obj": 12,
    "concave_polygon.obj": 64,
    "space_in_material_name.obj": 64,
    "regr01.obj": 2710,
    "testmixed.obj": 12,
}
FILES = sorted(
    str(path.relative_to(ROOT))
    for folder in ("glTF2", "FBX", "OBJ", "PLY", "STL")
    for path in (ROOT / folder).rglob("*")
    if path.suffix.lower() in (".gltf", ".glb", ".fbx", ".obj", ".ply", ".stl")
    and not any(word in str(path) for word in BROKEN)
)


def by_assimp(path):
    steps = assimp_py.Process_Triangulate | assimp_py.Process_GlobalScale
    scene = assimp_py.import_file(str(path), steps | assimp_py.Process_PreTransformVertices)
    meshes = (np.reshape(mesh.vertices, (-1, 3))[np.array(mesh.indices)] for mesh in scene.meshes)
    return np.vstack(list(meshes)).reshape(-1, 3, 3)


def assert_alike(model, triangles):
    bounds = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])
    assert model.triangles == len(triangles)
    assert model.bounds == pytest.approx(bounds, abs=1e-3 * float(np.ptp(bounds)))
    ours, theirs = (np.linalg.norm(facing(t), axis=1).sum() for t in (corners(model), triangles))
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("name", FILES)
def test_triangles_bounds_and_area_agree_with_assimp(name):
    model = load_file(ROOT / name)
    if any(word in name for word in WITHOUT_TRIANGLES):
        assert model.triangles == 0
    elif counted := [count for end, count in COUNTED.items() if name.endswith(end)]:
        assert [model.triangles] == counted
    else:
        assert_alike(model, by_assimp(ROOT / name))


@pytest.mark.parametrize(
    "name",
    ["glTF2/2CylinderEngine-glTF-Binary/2CylinderEngine.glb", "OBJ/spider.obj", "PLY/Wuson.ply"],
)
def test_they_agree_with_trimesh(name):
    theirs = trimesh.load_scene(ROOT / name, process=False).to_mesh()
    assert_alike(load_file(ROOT / name), theirs.triangles)


@pytest.mark.parametrize(
    "name", ["box_orphant_embedded_texture", "embedded_ascii/box_embedded_texture_fragmented"]
)
def test_fbx_textures_are_taken_from_inside_the_file(name):
    model = load_file(ROOT / f"FBX/{name}.fbx")
    assert model.textures[model.materials[0].colour_map.source].mips[0].std() > 5


@pytest.mark.parametrize("name", ["FBX/transparentTest.fbx", "PLY/pond.0.ply"])
def test_damaged_files_are_called_so(name):
    with pytest.raises(AssetError, match="cut off"):
        load_file(ROOT / name)
