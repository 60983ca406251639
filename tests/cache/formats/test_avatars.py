from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.cache.formats.fbx_kit import Fbx
from tests.cache.kit import load_file, plain_image
from tests.cache.rigs import (
    ARM,
    QUARTER_TURN,
    assert_poses_within_its_box,
    avatar_of,
    person,
    rotations_for,
    skinned,
    with_shapes,
)
from worldbridge.base import maths
from worldbridge.base.errors import LimitError
from worldbridge.cache.disk import baked
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.avatar.names import standard_names
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.matrices import composed, rotations_of

ASSIMP = Path("/usr/share/assimp/models")
RAISED = np.array([(1, 1, 0), (1, 2, 0), (0, 1, 0)])


def near(values):
    return approx(np.array(values), abs=1e-5)


def test_only_an_avatar_has_a_skeleton_and_it_survives_baking(tmp_path):
    model = person().load()
    assert model.skeleton is None and all(mesh.skin is None for mesh in model.meshes)
    with (tmp_path / "baked").open("wb") as file:
        baked.write(file, avatar_of(person(), tmp_path))
    skeleton = baked.read(tmp_path / "baked").skeleton
    assert skeleton.names == ("Hips", "Body", "LeftArm", "RightArm", "Cane")
    assert skeleton.parents.tolist() == [-1, -1, 0, 0, 3]
    assert skeleton.positions[2] == near((1, 1, 0))
    assert len(skeleton.binds) == 2


def test_skinned_and_rigid_meshes_follow_their_joints(tmp_path):
    model = avatar_of(person(), tmp_path)
    turned = rotations_for(model, LeftArm=QUARTER_TURN, RightArm=QUARTER_TURN)
    (arm, cane), _ = skinned(model, turned, hips=(0, 0, 3))
    assert arm == near(np.add(RAISED, (0, 0, 3)))
    assert cane == near([(-1, 1, 3), (-1, 2, 3), (-2, 1, 3)])


def test_rotations_are_absolute_and_a_joint_without_one_turns_with_its_parent(tmp_path):
    model = avatar_of(person(), tmp_path)
    (arm, cane), _ = skinned(model, rotations_for(model, Hips=QUARTER_TURN, LeftArm=(0, 0, 0, 1)))
    assert arm == near(np.add(ARM, (-1, 1, 0)))
    assert cane == near([(0, 0, 0), (0, 1, 0), (-1, 0, 0)])


@pytest.mark.parametrize("version", [0, 1])
def test_vrm_gives_its_bones_facing_mouth_and_toon_materials(version, tmp_path):
    side = 1 if version else -1
    file = with_shapes(person("abc", side, material=0), (0, 9, 0), (0, 2, 0))
    file.add("materials", extensions={"KHR_materials_unlit": {}})
    bones = {"hips": 2, "leftUpperArm": 0, "rightUpperArm": 1}
    if version:
        file.root["materials"][0]["extensions"]["VRMC_materials_mtoon"] = {}
        binds = [{"node": 3, "index": 1, "weight": 0.5}]
        vrm = {
            "humanoid": {"humanBones": {name: {"node": node} for name, node in bones.items()}},
            "expressions": {"preset": {"aa": {"morphTargetBinds": binds}}},
        }
    else:
        group = {"presetName": "a", "binds": [{"mesh": 0, "index": 1, "weight": 50}]}
        vrm = {
            "humanoid": {"humanBones": [{"bone": b, "node": n} for b, n in bones.items()]},
            "blendShapeMaster": {"blendShapeGroups": [group]},
            "materialProperties": [{"shader": "VRM/MToon"}],
        }
    file.root["extensions"] = {"VRMC_vrm" if version else "VRM": vrm}
    model = avatar_of(file, tmp_path)
    assert model.skeleton.standard == ("Hips", "", "LeftArm", "RightArm", "")
    (arm, _), _ = skinned(model, rotations_for(model), mouth=1)
    assert arm == near(np.add(ARM, (0, 1, 0)))
    assert model.parts["bounds"][0] == near([(1, 1, 0), (2, 2, 0)])
    assert (model.materials[0].unlit, model.materials[0].metallic) == (False, 0)


@pytest.mark.parametrize(
    "offset",
    [
        "jointRotationOffset2 = b = (1, 0, 0, 0)",
        "jointRotationOffset = LeftArm = (1,0,0,0)",
        "jointRotationOffset2 = b = (0, 1, 0, 0)\njointRotationOffset = b = (1, 0, 0, 0)",
    ],
)
def test_a_fst_renames_turns_and_scales(offset, tmp_path):
    file = with_shapes(person("abc"), (0, 9, 0), (0, 0, 2))
    file.root["meshes"][0]["extras"] = {"targetNames": ["jawOpen", "gape"]}
    keys = (
        "scale = 2\nty = 1\njointMap = Hips = a\njointMap = LeftArm = b\nbs = JawOpen = gape = 0.5"
    )
    model = avatar_of(file, tmp_path, f"{keys}\n{offset}")
    assert model.skeleton.unit == approx(2)
    sent = maths.multiply(QUARTER_TURN, (1, 0, 0, 0))
    (arm, _), _ = skinned(model, rotations_for(model, LeftArm=sent), mouth=1)
    assert arm == near(RAISED * 2 + (0, 1, 2))


def test_a_fst_turns_about_x_and_then_z(tmp_path):
    model = avatar_of(person("abc"), tmp_path, "rx = 90\nrz = 90")
    assert model.skeleton.positions[2] == near((0, 1, 1))


@pytest.mark.parametrize(
    "line", ["scale = big", "scale = 0", "tx = nan", "jointRotationOffset = a = (1)"]
)
def test_a_bad_fst_key_is_named(line, tmp_path):
    with pytest.raises(AssetError, match=f"its {line.split()[0]} "):
        avatar_of(person(), tmp_path, line)


@pytest.mark.parametrize("place", ["maps", ".", None])
def test_separate_images_come_with_the_avatar(place, tmp_path):
    file = person(material=0)
    texture = file.add("textures", source=file.add("images", uri="coat.png"))
    file.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": texture}})
    if place:
        (tmp_path / place).mkdir(exist_ok=True)
        (tmp_path / place / "coat.png").write_bytes(plain_image("red"))
    model = avatar_of(file, tmp_path, "texdir = maps")
    if place:
        coat = model.textures[model.materials[0].colour_map.source]
        assert coat.mips[0][:3].tolist() == [255, 0, 0]
        with pytest.raises(LimitError, match=r"limits\.avatar_texels"):
            avatar_of(file, tmp_path, "texdir = maps", Limits(avatar_texels=100))
    else:
        assert model.materials[0].colour_map is None and "coat.png" in model.warnings[0]


@pytest.mark.parametrize("fst", [None, ""])
@pytest.mark.parametrize(
    ("name", "limit"), [("bytes", 500), ("triangles", 1), ("parts", 1), ("joints", 4)]
)
def test_an_avatar_over_a_limit_is_refused_by_name(name, limit, fst, tmp_path):
    limits = Limits(**{f"avatar_{name}": limit})
    with pytest.raises(LimitError, match=rf"limits\.avatar_{name}"):
        avatar_of(person(), tmp_path, fst, limits)
    assert person().load(limits).triangles == 2


def test_fbx_joints_go_depth_first_from_the_last_and_its_mouth_opens(tmp_path):
    file = Fbx()
    geometry = file.mesh(file.node(name="Head", kind="Mesh"))
    hips = file.node(name="mixamorig:Hips")
    file.node(hips, name="mixamorig:LeftUpLeg")
    head = file.node(file.node(hips, name="Spine"), name="mixamorig:Head")
    file.cluster(file.add("Deformer", "Skin", to=geometry), head, [0, 1, 2], [1, 1, 1])
    blend = file.add("Deformer", "BlendShape", to=geometry)
    for name, z in (("face.blink", 9), ("face.Mouth_Open", 1)):
        channel = file.add("Deformer", "BlendShapeChannel", to=blend, name=name)
        file.add("Geometry", "Shape", to=channel, fields={"Indexes": [0], "Vertices": [0, 0, z]})
    model = avatar_of(file.data(), tmp_path)
    assert model.skeleton.standard == ("Hips", "Spine", "Head", "LeftUpLeg", "")
    (face,), _ = skinned(model, rotations_for(model, Head=QUARTER_TURN), mouth=0.5)
    assert face == near([(0, 0, 0.5), (0, 1, 0), (-1, 0, 0)])


@pytest.mark.parametrize(
    "names",
    [
        "mixamorigHips,mixamorig1:Spine,Spine1,LeftUpLeg,LeftLeg,RightForeArm,LeftHandPinky1",
        "hips,spine,chest,thigh.L,shin.L,DEF-forearm.R,f_pinky.01.L",
        "pelvis,spine_01,spine_02,thigh_l,calf_l,lowerarm_r,pinky_01_l",
        "J_Bip_C_Hips,J_Bip_C_Spine,J_Bip_C_Chest,J_Bip_L_UpperLeg,J_Bip_L_LowerLeg,"
        "J_Bip_R_LowerArm,J_Bip_L_Little1",
        "Hips,Spine,Chest,Left leg,Left knee,Right elbow,LittleFinger1_L",
        "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 L Thigh,Bip01 L Calf,Bip01 R Forearm,"
        "LeftLittleProximal",
    ],
)
def test_the_usual_names_of_joints(names):
    names = ["thigh_twist_01_l", "IK_foot.L", *names.split(",")]
    expected = ",,Hips,Spine,Spine1,LeftUpLeg,LeftLeg,RightForeArm,LeftHandPinky1"
    assert ",".join(standard_names(names, [""] * 9, range(9))) == expected


def test_rotations_are_found_whatever_the_scale():
    random = np.random.default_rng(1)
    quaternions = np.vstack([np.eye(4), random.normal(size=(50, 4))])
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    found = rotations_of(composed(np.zeros(3), quaternions, random.uniform(0.01, 9, (54, 3))))
    assert np.abs((found * quaternions).sum(axis=1)) == approx(1)


@pytest.mark.parametrize(
    "name",
    [
        "glTF2/simple_skin/simple_skin.gltf",
        "FBX/animation_with_skeleton.fbx",
        "FBX/huesitos.fbx",
        "FBX/cubes_with_mirroring_and_pivot.fbx",
    ],
)
@pytest.mark.skipif(not ASSIMP.is_dir(), reason="assimp-testmodels is not installed")
def test_others_rigs_rest_as_they_do_unposed_and_stay_in_their_boxes(name):
    plain, model = (load_file(ASSIMP / name, kind=kind) for kind in ("model", "avatar"))
    parts, _ = skinned(model, model.skeleton.rotations[None])
    boxes = np.array([(points.min(axis=0), points.max(axis=0)) for points in parts])
    assert boxes == approx(plain.parts["bounds"], abs=1e-4 * float(np.ptp(plain.bounds)))
    assert_poses_within_its_box(model)
