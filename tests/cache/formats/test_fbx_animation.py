"""FBX skins, blend shapes and clips."""

import shutil
import subprocess
from pathlib import Path

import DracoPy
import numpy as np
import pytest

from tests.cache.formats.fbx_kit import CUBIC, LINEAR, STEP, TICKS, TRIANGLE, Fbx, posed
from tests.cache.kit import LIMITS, corners, facing, load_bytes, load_file
from worldbridge.cache.formats.fbx import geometry, tree

SAMPLES = Path("/usr/share/assimp/models/FBX")
MOVE = "Lcl Translation"


@pytest.mark.skipif(not (SAMPLES.is_dir() and shutil.which("assimp")), reason="assimp is missing")
@pytest.mark.parametrize(
    ("name", "tolerance"),
    # assimp and Worldbridge keep different joints of a vertex that has more than four.
    [("huesitos", 0.002), ("animation_with_skeleton", 0.02)],
)
def test_poses_agree_with_assimps_conversion_to_gltf(name, tolerance, tmp_path):
    source, converted = SAMPLES / f"{name}.fbx", tmp_path / "model.glb"
    subprocess.run(["assimp", "export", source, converted], check=True, capture_output=True)
    ours, theirs = load_file(source), load_file(converted)
    assert ours.clips[0].name == theirs.clips[0].name
    assert ours.clips[0].duration == pytest.approx(theirs.clips[0].duration)
    size, moved = np.ptp(ours.bounds), []
    for seconds in (0, 0.2, ours.clips[0].duration):
        # assimp leaves the file in centimetres.
        a, b = (
            np.unique(points.reshape(-1, 3), axis=0)
            for points in (posed(ours, seconds), posed(theirs, seconds) / 100)
        )
        distances = np.linalg.norm(a[:, None] - b, axis=2)
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < tolerance * size
        moved.append(np.abs(posed(ours, seconds) - corners(ours)).max())
    assert max(moved) > 2 * tolerance * size


def slopes(first, last, weights=0):
    return np.append(np.array([first, last], "f4").view("i4"), [weights, 0])


def beyond(kind, times=-1):
    return {"Post-Extrapolation": {"Type": kind, "Repetition": times}}


@pytest.mark.parametrize(
    ("flags", "fields", "seconds", "x"),
    [
        (LINEAR, {}, 0.3, 3),
        (STEP, {}, 0.9, 0),
        (STEP, {}, 1, 10),
        (STEP | 0x100, {}, 0.1, 10),
        (CUBIC, {"KeyAttrDataFloat": slopes(0, 0)}, 0.2, 1.04),
        (CUBIC, {"KeyAttrDataFloat": slopes(-8, 0)}, 0.5, 4),
        # Handles of weight 0.6 and 1/3 put the curve's middle at 0.6 s.
        (CUBIC | 0x1000000, {"KeyAttrDataFloat": slopes(0, 0, 5999)}, 0.6, 5),
        (0x6108, {}, 0.2, 1.04),  # Maya's automatic tangents, which are flat at the ends
        (LINEAR, {}, 1.3, 10),
        (LINEAR, beyond("R"), 1.3, 3),
        (LINEAR, beyond("M"), 1.3, 7),
        (LINEAR, beyond("A"), 2.3, 23),
        (LINEAR, beyond("A", 1), 2.3, 20),
        (CUBIC, beyond("K") | {"KeyAttrDataFloat": slopes(0, 2)}, 2, 12),
    ],
)
def test_curves(flags, fields, seconds, x):
    file = Fbx()
    parent = file.node(Lcl_Translation=(0, 1, 0))
    file.mesh(file.node(parent))
    file.animate(file.layer(seconds=3), parent, MOVE, {0: 0, 1: 10}, flags, **fields)
    model = load_bytes(file.data())
    assert posed(model, seconds)[0, 0] == pytest.approx((x, 1, 0), abs=2e-3)
    assert model.clips[0].stepped == bool(flags & STEP)
    assert not model.warnings


def test_a_curve_arrives_at_a_stepped_key_with_the_slope_that_it_was_given():
    file = Fbx()
    file.mesh(node := file.node())
    runs = {"KeyAttrFlags": [CUBIC, STEP], "KeyAttrRefCount": [1, 2]}
    file.animate(file.layer(), node, MOVE, {0: 0, 1: 0, 2: 9}, **runs)
    assert posed(load_bytes(file.data()), 0.5)[0, 0, 0] == 0


def test_empty_takes_are_dropped_and_a_take_without_a_range_spans_its_keys():
    file = Fbx()
    file.mesh(node := file.node())
    file.animate(file.layer("Take 001", 3), node, MOVE, {0: 0, 1: 0})
    file.animate(file.layer("walk"), node, MOVE, {2: 5, 4: 7})
    model = load_bytes(file.data())
    assert [(clip.name, clip.duration) for clip in model.clips] == [("walk", 2)]
    assert (posed(model, 1)[0, 0, 0], model.clips[0].reach) == pytest.approx((6, 7))


def test_the_time_unit_of_fbx_2020():
    file = Fbx(FBXHeaderVersion=1004, OtherFlags={"TCDefinition": 0})
    file.mesh(node := file.node())
    file.animate(file.layer(), node, MOVE, {0: 0, 141_120_000 / TICKS: 1})
    assert load_bytes(file.data()).clips[0].duration == pytest.approx(1)


def test_points_follow_their_bones_or_else_their_node_and_are_not_welded_together():
    file = Fbx()
    mesh = file.mesh(file.node(Lcl_Translation=(0, 0, 5)), TRIANGLE * 2, (0, 1, -3, 3, 4, -6))
    skin, still, moving = file.add("Deformer", "Skin", to=mesh), file.node(), file.node()
    file.cluster(skin, still, [1, 3, 4, 5], [3, 1, 1, 1])
    file.cluster(skin, moving, [0, 1], [1, 1])
    file.animate(file.layer(), moving, MOVE, {0: 0, 1: 4})
    model = load_bytes(file.data())
    expected = np.array([[(4, 0, 0), (2, 0, 0), (0, 1, 5)], TRIANGLE])
    assert posed(model, 1) == pytest.approx(expected, abs=1e-3)
    assert posed(model, 0) == pytest.approx(corners(model))


def test_a_mirroring_bone_keeps_the_front_outwards():
    file = Fbx()
    skin = file.add("Deformer", "Skin", to=file.mesh(file.node()))
    file.cluster(skin, file.node(Lcl_Scaling=(-1, 1, 1)), [0, 1, 2], [1, 1, 1])
    assert facing(corners(load_bytes(file.data()))) == pytest.approx(np.array([(0, 0, 0.5)]))


def test_a_baked_meshs_skin_finds_its_points_by_their_old_numbers(monkeypatch):
    file = Fbx()
    skin = file.add("Deformer", "Skin", to=file.add("Geometry", "Mesh", to=file.node()))
    file.cluster(skin, file.node(Lcl_Translation=(0, 0, 2)), [7], [1])
    root = tree.parse(file.data(), LIMITS)
    monkeypatch.setattr(geometry, "_DRACO_CONTROL_POINT", 102)  # DracoPy writes no higher than 127
    numbers = {102: np.array([[5], [7], [6]], "u4")}
    packed = DracoPy.encode(np.array(TRIANGLE, "f4"), [[0, 1, 2]], generic_attributes=numbers)
    root.child("Objects").child("Geometry").children.append(tree.Record("DracoMesh", [packed]))
    monkeypatch.setattr(tree, "parse", lambda *_: root)  # text cannot hold the bytes
    found = sorted(corners(load_bytes(file.data()))[0].round(2).tolist())
    assert found == [[0, 0, 0], [0, 1, 0], [1, 0, 2]]


def shaped(file, full, *heights, percent=0):
    blend = file.add("Deformer", "BlendShape", to=file.mesh(file.node()))
    fields = {"FullWeights": full, "DeformPercent": percent}
    channel = file.add("Deformer", "BlendShapeChannel", to=blend, fields=fields)
    for z in heights:
        fields = {"Indexes": [0, 1], "Vertices": [0, 0, z] * 2}
        file.add("Geometry", "Shape", to=channel, fields=fields)
    return channel


@pytest.mark.parametrize(("seconds", "z"), [(0, 0), (0.2, 2), (0.7, 2.5), (1, 1), (1.2, 0)])
def test_a_blend_passes_through_its_shapes_in_turn(seconds, z):
    file = Fbx()
    channel = shaped(file, [40, 100], 4, 1, percent=10)
    file.animate(file.layer(), channel, "DeformPercent", {0: 0, 2: 200}, component="DeformPercent")
    model = load_bytes(file.data())
    assert corners(model)[0, :, 2] == pytest.approx([1, 1, 0])
    assert posed(model, seconds)[0, :, 2] == pytest.approx([z, z, 0], abs=1e-5)


def test_blender_weights_each_point_of_a_shape():
    shaped(file := Fbx(), [25, 100], 4, percent=100)
    assert corners(load_bytes(file.data()))[0, :, 2] == pytest.approx([1, 4, 0])


def test_fbx_2011_keeps_shapes_inside_the_geometry():
    file = Fbx()
    mesh = file.mesh(file.node(), fields={"Shape": {"Indexes": [0], "Vertices": [0, 0, 4]}}, up=25)
    file.animate(file.layer(), mesh, "up", {0: 0, 1: 100}, component="up")
    model = load_bytes(file.data().replace(b"Shape: {", b'Shape: "up" {'))
    assert (corners(model)[0, 0, 2], posed(model, 0.5)[0, 0, 2]) == pytest.approx((1, 2))


@pytest.mark.parametrize(
    ("word", "layer", "slot", "flags"),
    [("Visibility", 0, "Visibility", STEP), ("layers", 1, MOVE, STEP), ("tension", 0, MOVE, 0x208)],
)
def test_animation_that_is_left_out_is_warned_of(word, layer, slot, flags):
    file = Fbx()
    file.mesh(node := file.node())
    stack = file.add("AnimationStack")
    layers = [file.add("AnimationLayer", to=stack) for _ in range(2)]
    file.animate(layers[layer], node, slot, {0: 1, 1: 0}, flags)
    (warning,) = load_bytes(file.data()).warnings
    assert word in warning
