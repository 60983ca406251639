import numpy as np
import pytest
from msgspec import structs

from tests.cache.rigs import (
    QUARTER_TURN,
    assert_poses_within_its_box,
    avatar_of,
    person,
    rotations_for,
    skinned,
    with_shapes,
)
from tests.xr.render.studio import DARK, gl_calls, make_scene, quad, view_of
from worldbridge.base import humanoid
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import unpack_normals
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.graph.figure import figure, hand
from worldbridge.xr.render.gl.buffers import StreamBuffer

AT_REST, RAISED = (1.3, 1.3), (0.7, 1.3)
"""Points that the person's arm covers."""


def white_person(folder, mode="OPAQUE"):
    file = with_shapes(person(material=0), (0, 5, 0))
    file.root["meshes"][0]["extras"] = {"targetNames": ["mouthOpen"]}
    pbr = {"baseColorFactor": [1, 1, 1, 0.9]}
    unlit = {"KHR_materials_unlit": {}}
    file.add("materials", extensions=unlit, alphaMode=mode, pbrMetallicRoughness=pbr)
    return avatar_of(file, folder)


def add(scene, model, **fields):
    slot = scene.add_local(Entity(**fields), model)
    scene.update()
    return slot


def looking_at(x, y):
    return view_of((x, y, 1), (x, y, 0), fov=10)


def covers(studio, scene, x, y):
    return studio.middle(scene, looking_at(x, y))[0] > 200


@pytest.mark.parametrize("mode", ["OPAQUE", "MASK", "BLEND"])
def test_a_posed_entity_is_drawn_and_culled_where_its_joints_put_it(studio, tmp_path, mode):
    scene, model = make_scene(), white_person(tmp_path, mode)
    slot = add(scene, model)
    assert covers(studio, scene, *AT_REST) and not covers(studio, scene, *RAISED)
    scene.set_joints(slot, rotations_for(model, LeftArm=QUARTER_TURN))
    assert covers(studio, scene, *RAISED) and not covers(studio, scene, *AT_REST)
    scene.set_joints(slot, rotations_for(model), hips=(20, 0, 0), mouths=1)
    assert covers(studio, scene, 21.3, 6.3)


def test_its_shadow_takes_the_pose(studio, tmp_path):
    sun = Light("directional", intensity=3, direction=(0, -1, -1), shadows=True)
    wall = quad(material=Material(), size=(20, 20, 1), position=(0, 0, -3))
    scene, model = (
        make_scene(wall, environment=structs.replace(DARK, sun=sun)),
        white_person(tmp_path),
    )
    scene.set_joints(add(scene, model), rotations_for(model, LeftArm=QUARTER_TURN))
    shaded, lit = (studio.middle(scene, looking_at(x, y - 3))[0] for x, y in (RAISED, AT_REST))
    assert shaded < 30 < 150 < lit


def test_poses_stay_with_their_entities_as_others_come_and_go(studio, tmp_path):
    scene, model = make_scene(), white_person(tmp_path)
    raised = rotations_for(model, LeftArm=QUARTER_TURN)
    first, second = add(scene, figure(), position=(9, 0, 0)), add(scene, model)
    scene.set_joints(first, humanoid.REST_ROTATIONS[None])
    scene.set_joints(second, raised)
    assert covers(studio, scene, *RAISED)
    scene.remove_local(first)
    third = add(scene, model, position=(0, 5, 0))
    scene.set_joints(third, rotations_for(model))
    assert set(scene.poses.blocks) == {second, third}
    assert covers(studio, scene, *RAISED) and covers(studio, scene, 1.3, 6.3)


def test_the_old_model_holds_its_pose_until_the_new_one_is_uploaded(studio, tmp_path, monkeypatch):
    scene, model = make_scene(), white_person(tmp_path)
    slot = add(scene, model)
    scene.set_joints(slot, rotations_for(model, LeftArm=QUARTER_TURN))
    assert covers(studio, scene, *RAISED)
    scene.write(slot, geometry=white_person(tmp_path))
    scene.update()
    scene.set_joints(slot, rotations_for(model))
    with monkeypatch.context() as patches:
        patches.setattr(studio.renderer._gpu_assets, "upload", lambda *_, **__: None)
        assert studio.draw(scene, looking_at(*RAISED)).read()[16, 16, 0] > 200
    assert covers(studio, scene, *AT_REST) and not covers(studio, scene, *RAISED)


def test_more_people_take_no_more_calls(studio, tmp_path, monkeypatch):
    calls, fills, fill = [], [], StreamBuffer.fill
    monkeypatch.setattr(StreamBuffer, "fill", lambda *both: (fills.append(1), fill(*both)))
    for count in (1, 12):
        scene = make_scene()
        slots = [add(scene, white_person(tmp_path)) for _ in range(count)]
        scene.set_joints(slots, np.ones((count, 5, 4)))
        studio.shoot(scene)
        scene.set_joints(slots, np.ones((count, 5, 4)))
        fills.clear()
        calls.append((gl_calls(lambda scene=scene: studio.draw(scene)), len(fills)))
    assert calls[0] == calls[1]


def test_set_joints_gives_positions_and_ignores_what_it_cannot_use():
    scene = make_scene(quad())
    slots = [0, add(scene, figure())]
    positions = scene.set_joints(slots, np.full((2, 3, 4), np.nan), hips=(0, 0, 1))
    assert not positions[0].any()
    assert positions[1] == pytest.approx(np.add(humanoid.REST_POSITIONS, (0, 0, 1)), abs=1e-6)
    with pytest.raises(ValueError, match=r"must be \(2, joints, 4\)"):
        scene.set_joints(slots, np.zeros((1, 3, 4)))


def test_our_figure_faces_outwards_and_is_the_same_on_both_sides():
    model = figure()
    assert_poses_within_its_box(model)
    assert model.bounds[0, 0] == pytest.approx(-model.bounds[1, 0])
    for mesh in model.meshes:
        a, b, c = mesh.positions[mesh.faces].transpose(1, 0, 2)
        normals = unpack_normals(mesh.vertices["normal"])[mesh.faces].sum(axis=1)
        assert ((np.cross(b - a, c - a) * normals).sum(axis=1) > 0).mean() > 0.99
        assert (np.cross(a, b) * c).sum() > 0
        assert mesh.levels[-1].length < mesh.levels[0].length / 4


@pytest.mark.parametrize("finger", humanoid.FINGERS)
def test_each_finger_of_our_figure_bends_alone(finger):
    name, model = f"RightHand{finger}", hand("right")
    (_, resting), _ = skinned(model, rotations_for(model))
    (_, bent), _ = skinned(model, rotations_for(model, **{f"{name}3": (0, 0, 0, 1)}))
    moved = resting[np.abs(bent - resting).max(axis=1) > 1e-4]
    tip = humanoid.REST_POSITIONS[humanoid.INDEX[f"{name}4"]]
    assert len(moved) and np.linalg.norm(moved - tip, axis=1).max() < 0.035
