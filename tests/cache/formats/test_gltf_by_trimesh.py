"""Why glTF has a reader of its own. If trimesh ever agrees with these, it could take over."""

import io

import trimesh

from tests.cache.kit import TRIANGLE, Gltf


def tops(gltf):
    """The model's height as we read it, and as trimesh does."""
    return gltf.load().bounds[1, 1], trimesh.load_scene(io.BytesIO(gltf.glb()), "glb").bounds[1, 1]


def test_trimesh_drops_morph_targets():
    gltf = Gltf(scenes=[{"nodes": [0]}])
    gltf.show(targets=[{"POSITION": gltf.accessor(TRIANGLE)}])
    gltf.root["meshes"][0]["weights"] = [1]
    assert tops(gltf) == (2, 1)


def test_trimesh_drops_skins():
    gltf = Gltf(scenes=[{"nodes": [0, 1]}], skins=[{"joints": [1]}])
    joints, weights = gltf.accessor([(0, 0, 0, 0)] * 3, "u1"), gltf.accessor([(1, 0, 0, 0)] * 3)
    gltf.add("nodes", mesh=gltf.mesh(attributes={"JOINTS_0": joints, "WEIGHTS_0": weights}), skin=0)
    gltf.add("nodes", translation=[0, 5, 0])
    assert tops(gltf) == (6, 1)
