import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cache.kit import (
    TRIANGLE,
    Gltf,
    corners,
    encoded,
    facing,
    load_bytes,
    load_file,
    plain_image,
)
from worldbridge.cache.errors import AssetError

MODELS = Path(__file__).with_name("models")
EXPECTED = json.loads((MODELS / "expected.json").read_text())
SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]


def texel(model, use, uv=(0.5, 0.5)):
    texture = model.textures[use.source]
    u, v = np.reshape(use.transform, (2, 3)) @ (*uv, 1) % 1 * texture.side
    return texture.mips[0].reshape(texture.side, texture.side, 4)[int(v), int(u)].tolist()


def textured(data, **texture):
    file = Gltf()
    pbr = {"baseColorTexture": file.texture(data, **texture)}
    return file.show(material=file.add("materials", pbrMetallicRoughness=pbr))


@pytest.mark.parametrize("name", EXPECTED)
def test_files_that_other_loaders_misread(name):
    expected = EXPECTED[name]
    if "refused" in expected:
        with pytest.raises(AssetError, match=expected["refused"]):
            load_file(MODELS / name)
        return
    model = load_file(MODELS / name)
    assert model.triangles == expected["triangles"]
    assert model.bounds == pytest.approx(np.array(expected["bounds"]), abs=0.01)
    if "looks" in expected:
        assert (facing(corners(model))[:, 2] > 0).all()
    if "centre_srgb" in expected:
        assert texel(model, model.materials[0].colour_map)[:3] == expected["centre_srgb"]


@pytest.mark.parametrize(
    ("mode", "primitive", "indices"),
    [
        (0, "points", [0, 1, 2, 3]),
        (1, "lines", [0, 1, 2, 3]),
        (2, "lines", [0, 1, 1, 2, 2, 3, 3, 0]),
        (3, "lines", [0, 1, 1, 2, 2, 3]),
        (4, "triangles", [0, 1, 2]),
        (5, "triangles", [0, 1, 2, 1, 3, 2]),
        (6, "triangles", [1, 2, 0, 2, 3, 0]),
    ],
)
def test_every_primitive_mode(mode, primitive, indices):
    (mesh,) = Gltf().show(SQUARE, mode=mode).load().meshes
    assert (mesh.primitive, mesh.indices.tolist()) == (primitive, indices)


def test_interleaved_quantized_and_sparse_accessors():
    file = Gltf()
    rows = np.array([(9, -32768, 0, 0), (9, 32767, 0, 0), (9, 0, 32767, 0)], "<i2")
    packed = {"bufferView": file.view(rows.tobytes(), byteStride=8), "byteOffset": 2}
    common = {"type": "VEC3", "count": 3}
    points = file.add("accessors", componentType=5122, normalized=True, **packed, **common)
    changed = {"bufferView": file.view(b"\2"), "componentType": 5121}
    sparse = {
        "count": 1,
        "indices": changed,
        "values": {"bufferView": file.view(TRIANGLE[2].tobytes())},
    }
    offsets = file.add("accessors", componentType=5126, sparse=sparse, **common)
    file.show(attributes={"POSITION": points}, targets=[{"POSITION": offsets}])
    file.root["meshes"][0]["weights"] = [0.5]
    assert corners(file.load()).tolist() == [[[-1, 0, 0], [1, 0, 0], [0, 1.5, 0]]]
    file.root["nodes"][0]["weights"] = [2]
    assert file.load().bounds[1, 1] == 3


def test_only_the_default_scene_is_drawn_through_its_hierarchy():
    file = Gltf(scene=1, scenes=[{"nodes": [0]}, {"nodes": [2]}]).show()
    file.add("nodes", mesh=0, matrix=[2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 1, 0, 0, 1])
    file.add("nodes", children=[1], rotation=[0, 0, 0.5**0.5, 0.5**0.5], translation=[0, 0, 5])
    assert corners(file.load()) == pytest.approx(
        np.array([[(0, 1, 5), (0, 3, 5), (-2, 1, 5)]]), abs=1e-6
    )


def test_gpu_instances_share_one_mesh():
    file = Gltf().show()
    columns = {
        "TRANSLATION": file.accessor([(0, 0, 0), (5, 0, 0)]),
        "SCALE": file.accessor([(1, 1, 1), (2, 2, 2)]),
    }
    file.root["nodes"][0] |= {
        "extensions": {"EXT_mesh_gpu_instancing": {"attributes": columns}},
        "translation": [0, 1, 0],
    }
    model = file.load()
    assert (len(model.meshes), model.triangles, model.bounds.tolist()) == (
        1,
        2,
        [[0, 1, 0], [7, 3, 0]],
    )


@pytest.mark.parametrize(
    ("interpolation", "values", "at_a_quarter"),
    [("LINEAR", [0, 4], 1), ("STEP", [0, 4], 0), ("CUBICSPLINE", [0, 0, 0, 0, 4, 0], 0.625)],
)
def test_a_skin_follows_its_joints_and_not_its_node(interpolation, values, at_a_quarter):
    file = Gltf()
    joints = file.accessor([(0, 0, 0, 0), (0, 0, 0, 0), (1, 0, 0, 0)], "u1")
    weights = file.accessor([(255, 0, 0, 0)] * 3, "u1", normalized=True)
    mesh = file.mesh(attributes={"JOINTS_0": joints, "WEIGHTS_0": weights})
    file.root["nodes"] = [
        {"mesh": mesh, "skin": 0, "translation": [9, 9, 9]},
        {},
        {"translation": [0, 0, 1]},
    ]
    file.add("skins", joints=[1, 2])
    keys = {"input": file.accessor([0, 2]), "output": file.accessor([(x, 0, 1) for x in values])}
    channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
    file.add(
        "animations",
        name="slide",
        samplers=[keys | {"interpolation": interpolation}],
        channels=[channel],
    )
    model = file.load()
    (clip,) = model.clips
    assert corners(model).tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 1]]]
    assert (clip.name, clip.duration) == ("slide", 2) and clip.reach >= 3
    moved = clip.palette[(len(clip.palette) - 1) // 4, model.parts["joint"][0] + 1]
    assert moved[0, 3] == pytest.approx(at_a_quarter)


def test_vertex_colours_a_second_uv_set_and_samplers():
    file = Gltf()
    uvs = [(0, 0), (0.5, 0), (0, 0.25)]
    colours = file.accessor([(65535, 14146, 0, 32768)] * 3, "u2", normalized=True)
    sampler = file.add("samplers", wrapS=33071, wrapT=33648, magFilter=9728)
    occlusion = file.texture(plain_image("red"), sampler=sampler) | {"texCoord": 1}
    material = file.add("materials", occlusionTexture=occlusion, alphaMode="MASK", alphaCutoff=0.2)
    model = file.show(
        attributes={"COLOR_0": colours, "TEXCOORD_1": file.accessor(uvs)}, material=material
    ).load()
    vertices, (material,) = model.meshes[0].vertices, model.materials
    assert vertices["colour"][0].tolist() == [255, 128, 0, 128]
    assert (vertices["uv2"] == uvs).all()
    use = material.occlusion_map
    assert (use.uv_set, use.wrap, use.nearest) == (1, ("clamp", "mirror"), True)
    assert (material.alpha_mode, material.alpha_cutoff, model.textures[0].srgb) == (
        "mask",
        0.2,
        False,
    )


def test_material_extensions():
    file = Gltf()
    turned = {"KHR_texture_transform": {"rotation": math.pi / 2, "scale": [2, 3], "offset": [0, 1]}}
    extensions = {
        "KHR_materials_unlit": {},
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_pbrSpecularGlossiness": {
            "diffuseFactor": [0, 0, 0, 1],
            "specularFactor": [1, 0.8, 0.3],
            "glossinessFactor": 0.75,
            "diffuseTexture": file.texture(plain_image("red")) | {"extensions": turned},
        },
    }
    file.show(material=file.add("materials", emissiveFactor=[1, 0.5, 0], extensions=extensions))
    (gold,) = file.load().materials
    assert (gold.unlit, gold.emissive, gold.roughness) == (True, (4, 2, 0), 0.25)
    assert (gold.metallic, *gold.colour) == pytest.approx((1, 1, 0.8, 0.3, 1), abs=1e-3)
    assert gold.colour_map.transform == pytest.approx((0, 3, 0, -2, 0, 1))

    glossy = extensions["KHR_materials_pbrSpecularGlossiness"]
    glossy["specularGlossinessTexture"] = file.texture(plain_image("white"))
    model = file.load()
    assert texel(model, model.materials[0].roughness_map)[1:3] == [64, 255]
    glossy["specularGlossinessTexture"] = file.texture(b"not an image")
    assert "image format" in file.load().warnings[0]


@pytest.mark.parametrize(
    ("mode", "value", "format", "expected"),
    [
        ("1", 1, "PNG", (255, 255, 255, 255)),
        ("L", 100, "PNG", (100, 100, 100, 255)),
        ("LA", (100, 50), "PNG", (100, 100, 100, 50)),
        ("I;16", 0x8000, "PNG", (128, 128, 128, 255)),
        ("P", (10, 20, 30), "PNG", (10, 20, 30, 255)),
        ("RGBA", (200, 20, 30, 0), "PNG", (200, 20, 30, 0)),
        ("CMYK", (255, 0, 255, 0), "JPEG", (0, 255, 0, 255)),
        ("RGB", (200, 100, 50), "WEBP", (200, 100, 50, 255)),
    ],
)
def test_every_image_mode(mode, value, format, expected):
    model = textured(encoded(Image.new(mode, (5, 3), value), format)).load()
    assert texel(model, model.materials[0].colour_map) == pytest.approx(expected, abs=3)


def test_a_damaged_image_costs_only_itself():
    model = textured(plain_image("red")[:-30]).load()
    assert (model.triangles, model.materials[0].colour_map, len(model.warnings)) == (1, None, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_gltf_in_any_encoding(encoding):
    assert load_bytes(("\r\n" + Gltf().show().text()).encode(encoding)).triangles == 1


def test_corners_that_are_not_finite_never_leave_the_loader():
    model = Gltf().show([*TRIANGLE, *TRIANGLE + math.nan]).load()
    assert model.triangles == 1 and np.isfinite(model.meshes[0].positions).all()


def test_ktx2_without_its_decoder_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    model = textured((MODELS / "uastc.ktx2").read_bytes()).load()
    assert model.triangles and "need the package opengl-basisu" in model.warnings[0]


@pytest.mark.parametrize("codec", ["etc1s", "uastc"])
def test_ktx2_from_the_basis_encoder(codec):
    pytest.importorskip("opengl_basisu")
    file = textured((MODELS / f"{codec}.ktx2").read_bytes())
    file.root["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    file.root["extensionsRequired"] = ["KHR_texture_basisu"]
    model = file.load()
    top, bottom = (texel(model, model.materials[0].colour_map, (0.5, v)) for v in (0.2, 0.8))
    assert top + bottom == pytest.approx([255, 0, 0, 255, 0, 0, 255, 128], abs=8)


@pytest.mark.parametrize(("strength", "warnings"), [(0, 0), (0.5, 1)])
def test_an_effect_that_is_not_shown_is_named(strength, warnings):
    file = Gltf()
    coat = {"KHR_materials_clearcoat": {"clearcoatFactor": strength}}
    model = file.show(material=file.add("materials", extensions=coat)).load()
    assert model.warnings == ("its materials are shown without their clearcoat",) * warnings


def test_a_glb_of_version_1_is_called_that_whatever_length_it_gives():
    with pytest.raises(AssetError, match="it is glTF 1,"):
        load_bytes(b"glTF\1\0\0\0\xff\xff\0\0" + bytes(20))


def test_primitives_that_are_not_a_list_are_named():
    with pytest.raises(AssetError, match=r"meshes\[0\].primitives is not a list"):
        Gltf(nodes=[{"mesh": 0}], meshes=[{"primitives": {"a": {}}}]).load()
