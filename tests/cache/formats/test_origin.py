"""Models that lie far from their origin."""

import numpy as np
import pytest
import trimesh

from tests.cache.kit import Gltf, load_bytes

UTM = np.array([500_000.123, 5_400_000.456, 120])


def test_parts_clips_and_lights_move_together():
    gltf = Gltf(extensions={"KHR_lights_punctual": {"lights": [{"type": "point"}]}})
    gltf.add("nodes", translation=UTM.tolist(), children=[1, 2])
    gltf.add("nodes", mesh=gltf.mesh())
    gltf.add("nodes", translation=[0, 0.1, 0], extensions={"KHR_lights_punctual": {"light": 0}})
    keys = {"input": gltf.accessor([0, 1]), "output": gltf.accessor([(0, 0, 0), (0, 0.1, 0)])}
    channel = {"sampler": 0, "target": {"node": 1, "path": "translation"}}
    gltf.add("animations", samplers=[keys], channels=[channel])
    model = gltf.load()
    assert model.bounds[0] == pytest.approx((-0.5, -0.5, 0), abs=1e-5)
    assert model.lights["position"][0] == pytest.approx((-0.5, -0.4, 0), abs=1e-5)
    assert model.clips[0].palette[-1, 0, :, 3] == pytest.approx((-0.5, -0.4, 0), abs=1e-5)
    assert model.clips[0].reach == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize(("distance", "size"), [(90_000, 1), (500_000, 100_000)])
def test_a_model_that_is_near_for_its_size_stays(distance, size):
    gltf = Gltf()
    gltf.add("nodes", mesh=gltf.mesh(), translation=[distance, 0, 0], scale=[size] * 3)
    model = gltf.load()
    assert (model.bounds[0, 0], model.warnings) == (distance, ())


@pytest.mark.parametrize("file_type", ["off", "obj", "stl_ascii"])
@pytest.mark.parametrize("place", [(50_000.3, 50_000, 0), (0, 0, -3000.7)])
def test_a_small_mesh_keeps_its_shape_and_its_place(file_type, place):
    ball = trimesh.creation.icosphere(1, 0.01).apply_translation(place)
    model = load_bytes(ball.export(file_type=file_type).encode())
    points = model.meshes[0].positions + model.parts["matrix"][0, :, 3].astype(np.float64)
    assert np.linalg.norm(points - place, axis=1) == pytest.approx(0.01, abs=1e-6)
    assert model.warnings == ()
