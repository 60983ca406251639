"""Files that are valid but unusual, or slightly wrong, as real exporters leave them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.cache.kit import TRIANGLE, Gltf, corners, facing, load_bytes, load_file, plain_image
from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.image import decode
from worldbridge.cache.processing.optimise import refine
from worldbridge.cache.processing.resample import texture_of
from worldbridge.cache.settings import Limits

FACET = struct.pack("<12fH", 0, 0, 1, *TRIANGLE.ravel(), 0)
LOOP = (
    "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
)
OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
FBX = """; FBX 7.4.0 project file
Objects: {
Geometry: 1, "Geometry::", "Mesh" {
Vertices: *9 { a: 0,0,0,1,0,0,0,1,0 }
PolygonVertexIndex: *3 { a: 0,1,-3 }
}
Model: 2, "Model::fin", "Mesh" { }
}
Connections: { C: "OO",1,2
C: "OO",2,0 }"""
UVS = np.array([(0, 0), (0.3, 0), (0, 1)])


def ply(element, rows):
    return (
        "ply\nformat ascii 1.0\nelement vertex 5\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element {element} 1\nproperty list int int vertex_indices\nend_header\n"
        f"0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 2 0\n{rows}\n"
    )


def binary_stl(count, facets):
    return b"made by hand".ljust(80) + struct.pack("<I", count) + FACET * facets


def png(bits, kind, row, clear):
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 2, 1, bits, kind, 0, 0, 0),
        b"tRNS" + struct.pack(f">{len(clear)}H", *clear),
        b"IDAT" + zlib.compress(b"\0" + row),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def test_integers_written_with_a_point():
    file = Gltf(scene=0.0, scenes=[{"nodes": [0.0]}])
    order = file.accessor([0, 1, 2], "u1", count=3.0, componentType=5121.0, byteOffset=0.0)
    assert file.show(indices=float(order), mode=4.0).load().triangles == 1


def test_colours_and_uvs_are_morphed_at_rest():
    file = Gltf()
    target = {"COLOR_0": file.accessor([(-2, 2, 0)] * 3), "TEXCOORD_0": file.accessor(UVS * 2)}
    base = {"COLOR_0": file.accessor([(1, 0, 0, 1)] * 3), "TEXCOORD_0": file.accessor(UVS)}
    file.show(attributes=base, targets=[target]).root["meshes"][0]["weights"] = [0.5]
    vertices = file.load().meshes[0].vertices
    assert (vertices["colour"] == (0, 255, 0, 255)).all()
    assert vertices["uv"] == pytest.approx(UVS * 2)


def with_uv_sets(sets, used):
    """The sets that the emissive, occlusion and normal maps use, and where each then samples."""
    file, kinds = Gltf(), ("emissive", "occlusion", "normal")[: len(used)]
    texture = file.texture(plain_image("red"))
    maps = {f"{k}Texture": texture | {"texCoord": n} for k, n in zip(kinds, used, strict=True)}
    attributes = {f"TEXCOORD_{n}": file.accessor(uvs) for n, uvs in enumerate(sets)}
    model = file.show(attributes=attributes, material=file.add("materials", **maps)).load()
    places = []
    for use in (getattr(model.materials[0], f"{kind}_map") for kind in kinds):
        stored = model.meshes[0].vertices[("uv", "uv2")[use.uv_set]].astype(float)
        places.append(np.column_stack([stored, np.ones(3)]) @ np.reshape(use.transform, (2, 3)).T)
    return places, model.warnings


@pytest.mark.parametrize("used", [(1,), (2,), (0, 1), (0, 2), (0, 3), (1, 2), (3, 1), (3, 0)])
def test_any_two_uv_sets_of_any_range_are_kept(used):
    sets = [UVS, UVS + 3000, UVS * 65535, UVS[::-1]]
    places, warnings = with_uv_sets(sets, used)
    assert not warnings
    assert np.array(places) == pytest.approx(np.array([sets[n] for n in used]), abs=1e-3)


@pytest.mark.parametrize(("count", "used"), [(3, (2, 1, 0)), (1, (2,))])
def test_a_third_or_missing_uv_set_is_warned_of(count, used):
    assert "TEXCOORD_2" in with_uv_sets([UVS] * count, used)[1][0]


@pytest.mark.parametrize(
    "fault",
    [
        {"normalTexture": {"index": -1}},
        {"normalTexture": {"index": "first"}},
        {"normalTexture": 7},
        {"normalTexture": {"index": 0, "texCoord": [1]}},
        {"normalTexture": {"index": 0, "extensions": {"KHR_texture_transform": {"scale": 2}}}},
        {"normalTexture": {"index": 1}},
        {"emissiveFactor": [1, 1]},
        {"alphaCutoff": "half"},
        {"extensions": []},
    ],
)
def test_a_bad_material_field_costs_only_itself(fault):
    file = Gltf()
    pbr = {"baseColorTexture": file.texture(plain_image("red"))}
    file.add("textures", source=9)
    model = file.show(material=file.add("materials", pbrMetallicRoughness=pbr, **fault)).load()
    assert model.materials[0].colour_map and len(model.warnings) == 1


def test_a_missing_material_is_the_default():
    model = Gltf().show(material=3).load()
    assert model.triangles == 1 and "materials[3]" in model.warnings[0]


@pytest.mark.parametrize("extension", ["EXT_texture_webp", "KHR_texture_basisu"])
def test_a_texture_falls_back_to_its_plain_source(tmp_path, extension):
    file, path = Gltf(images=[{"uri": "missing"}]), tmp_path / "a.glb"
    texture = file.texture(plain_image("red"), extensions={extension: {"source": 0}})
    path.write_bytes(file.show(material=file.add("materials", emissiveTexture=texture)).glb())
    assert load_file(path).textures[0].mips[-1].tolist() == [255, 0, 0, 255]
    file.root["images"][1] = {"uri": "plain.png"}
    source = file.load().materials[0].emissive_map.source
    assert source.alternatives == ("http://models.test/plain.png",)


@pytest.mark.parametrize(
    "image",
    [
        png(16, 0, b"\x80\x01\x80\x02", [0x8001]),
        png(16, 2, b"\x80\x01" * 3 + b"\x01\x01" * 3, [0x8001] * 3),
        png(2, 0, b"\x60", [1]),
    ],
)
def test_a_clear_colour_at_any_depth(image):
    assert np.asarray(decode(image, Limits()))[0, :, 3].tolist() == [0, 255]


def test_only_small_sharp_images_and_palettes_stay_uncompressed():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (128, 128, 3), np.uint8))
    assert refine(texture_of(noise), compress=True).format == "bc7"
    assert refine(texture_of(noise, sharp=True), compress=True).format == "rgba8"
    large = texture_of(noise.resize((1100, 20)), sharp=True)
    assert (large.side, large.exact) == (2048, False)


@pytest.mark.parametrize("side", [32, 100, 128])
def test_a_small_soft_image_is_enlarged_smoothly_but_swatches_are_kept(side):
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    puff = Image.fromarray((255 * np.exp(-3 * (x * x + y * y))).astype(np.uint8)).convert("RGB")
    soft = texture_of(puff)
    middle_row = soft.mips[0].reshape(soft.side, soft.side, 4)[soft.side // 2, :, 0].astype(int)
    assert (np.diff(middle_row[soft.side // 4 : soft.side * 3 // 8]) > 0).all()
    swatches = np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8)
    assert texture_of(
        Image.fromarray(swatches).resize((side, side), Image.Resampling.NEAREST)
    ).exact


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_blenders_obj_colours_are_linear(tmp_path, line_end):
    library = "# Blender 5.0.1 MTL File\nnewmtl a\nNs 250\nKd 0.5 0.2 0\nKe 0.1 0 0\n"
    (tmp_path / "a.mtl").write_text(library, newline=line_end)
    (tmp_path / "a.obj").write_text(f"#\nmtllib a.mtl\nusemtl a\n{OBJ}", newline=line_end)
    (material,) = load_file(tmp_path / "a.obj").materials
    assert (material.colour, material.emissive) == ((0.5, 0.2, 0, 1), (0.1, 0, 0))
    assert material.roughness == 0.5


def test_binary_stl_of_the_wrong_length():
    assert load_bytes(binary_stl(3, 3) + bytes(500)).triangles == 3
    with pytest.raises(AssetError, match="cut off"):
        load_bytes(binary_stl(9, 3))
    with pytest.raises(LimitError, match=r"limits\.triangles"):
        load_bytes(binary_stl(2**31, 3))


def test_text_stl_with_an_odd_name_or_no_end():
    assert load_bytes(f"solid vertex solid normal\n{LOOP}endsolid".encode() * 2).triangles == 2
    unended = load_bytes(f"solid\n{LOOP}".encode())
    assert unended.triangles == 1 and "endsolid" in unended.warnings[0]
    for length in (20, len(LOOP) + 5, len(LOOP) + 50):
        with pytest.raises(AssetError, match="cut off"):
            load_bytes(f"solid\n{(LOOP * 2)[:length]}".encode())


@pytest.mark.parametrize(
    "text",
    [OBJ, FBX, ply("face", "3 0 1 2"), f"solid a\n{LOOP}endsolid a\n"],
    ids=["obj", "fbx", "ply", "stl"],
)
def test_lines_that_end_in_cr_alone(text):
    assert load_bytes(text.replace("\n", "\r").encode()).triangles == 1


def test_a_format_is_told_after_any_length_of_preamble():
    assert load_bytes(("vn 0 0 1\n" * 9000 + OBJ).encode()).triangles == 1
    with pytest.raises(AssetError, match="HTML page"):
        load_bytes(b"<!--" + b" licence\n" * 9000 + b"-->\n<!DOCTYPE html>")


def test_ply_strips_face_one_way_and_other_elements_are_warned_of():
    model = load_bytes(ply("tristrips", "8 0 1 2 3 -1 2 3 4").encode())
    assert facing(corners(model))[:, 2].tolist() == [0.5] * 3
    assert "edge" in load_bytes(ply("edge", "2 0 1").encode()).warnings[0]
