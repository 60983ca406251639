"""FBX scenes at rest, and the FST files that name them."""

import base64
import struct
import zlib

import numpy as np
import pytest

from tests.cache.formats.fbx_kit import TRIANGLE, Fbx
from tests.cache.kit import corners, facing, load_bytes, load_file, plain_image
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.fbx.tree import parse
from worldbridge.cache.settings import Limits


def binary(order, version, records):
    """`records` are names with their packed values."""
    data = b"Kaydara FBX Binary  \0\x1a" + bytes([order == ">"]) + struct.pack(order + "I", version)
    head = struct.Struct(order + ("QQQB" if version >= 7500 else "IIIB"))
    for name, values in records:
        body = name + b"".join(values)
        end = len(data) + head.size + len(body)
        data += head.pack(end, len(values), len(body) - len(name), len(name)) + body
    return data


@pytest.mark.parametrize("version", [7400, 7500])
@pytest.mark.parametrize("order", "<>")
def test_binary_files_of_either_byte_order(order, version):
    raw = struct.pack(order + "2d", 1.5, -2)
    packed = zlib.compress(raw)
    values = [
        b"I" + struct.pack(order + "i", 258),
        b"Z\xff",
        b"d" + struct.pack(order + "III", 2, 0, len(raw)) + raw,
        b"d" + struct.pack(order + "III", 2, 1, len(packed)) + packed,
    ]
    (record,) = parse(binary(order, version, [(b"A", values), (b"", [])]), Limits()).children
    assert [np.ravel(v).tolist() for v in record.values] == [[258], [-1], [1.5, -2], [1.5, -2]]


def test_a_file_too_old_to_have_a_header_is_called_old():
    with pytest.raises(AssetError, match="it is FBX 3;"):
        load_bytes(binary("<", 3000, [(b"Model", [])]))


def test_text_arrays_may_hold_comments_and_what_windows_prints_for_nan():
    values = parse(b"A: *3 { a: 1, ;one\n-1.#IND,2 }", Limits()).value("A")
    assert values == pytest.approx([1, np.nan, 2], nan_ok=True)


@pytest.mark.parametrize(
    ("creator", "above", "own", "triangles"),
    [
        ("Maya", {"Visibility": 0}, {}, 0),
        ("Maya", {"Visibility": 0}, {"Visibility_Inheritance": 0}, 1),
        ("Blender", {"Visibility": 0}, {}, 1),
        ("Blender", {}, {"Visibility": 0}, 0),
        ("Maya", {"Show": 0}, {}, 1),
        ("Maya", {}, {"Show": 0}, 0),
    ],
)
def test_hidden_nodes(creator, above, own, triangles):
    file = Fbx(Creator=creator)
    file.mesh(file.node(file.node(**above), **own))
    model = load_bytes(file.data())
    assert model.triangles == triangles
    assert ("all its meshes are hidden" in model.warnings) == (not triangles)


def test_coarse_levels_and_hidden_layers_are_left_out_with_their_descendants():
    file = Fbx()
    group = file.node(kind="LodGroup")
    holders = [file.node(parent) for parent in (group, group, 0)]
    for x, holder in enumerate(holders):
        file.mesh(file.node(holder, Lcl_Translation=(x, 0, 0)))
    file.link(holders[2], file.add("CollectionExclusive", "DisplayLayer", Show=0))
    assert corners(load_bytes(file.data())) == pytest.approx(np.array([TRIANGLE]))


@pytest.mark.parametrize(("kind", "x", "y"), [(0, 2, 3), (1, 3, 2), (2, 1, 1)])
def test_the_three_ways_to_inherit_scale(kind, x, y):
    file = Fbx()
    place = {"Lcl_Rotation": (0, 0, 90), "Lcl_Translation": (1, 0, 0)}
    file.mesh(file.node(file.node(Lcl_Scaling=(2, 3, 1)), InheritType=kind, **place))
    expected = np.array([[(2, 0, 0), (2, x, 0), (2 - y, 0, 0)]])
    assert corners(load_bytes(file.data())) == pytest.approx(expected, abs=1e-6)


def test_a_node_that_another_aims_at_is_not_its_child():
    file = Fbx()
    file.mesh(target := file.node())
    file.link(target, file.node(kind="Camera"), "LookAtProperty")
    assert load_bytes(file.data()).triangles == 1


def test_a_distant_mesh_keeps_its_shape():
    file = Fbx()
    file.mesh(file.node(), np.array(TRIANGLE) / 10 + 5e6)
    assert facing(corners(load_bytes(file.data()))) == pytest.approx(np.array([(0, 0, 0.005)]))


def textured(file, path, content=None):
    file.mesh(node := file.node())
    material, name = file.add("Material", to=node), {"RelativeFilename": path}
    texture = file.add("Texture", to=material, slot="DiffuseColor", fields=name)
    file.add("Video", to=texture, fields=name | ({"Content": content} if content else {}))


def test_an_embedded_image_serves_its_own_path_and_no_other_of_that_name():
    file = Fbx()
    text = base64.b64encode(plain_image("red")).decode()
    textured(file, "wood/a.png", f'{text[:7]}",\n"{text[7:]}')
    textured(file, "wood\\a.png")
    textured(file, "stone/a.png")
    model = load_bytes(file.data())
    sources = [model.materials[n].colour_map.source for n in model.parts["material"]]
    assert sources[:2] == [0, 0]
    assert sources[2].url == "http://models.test/stone/a.png"


def test_an_fsts_texdir_is_tried_before_the_models_own_paths(tmp_path):
    textured(file := Fbx(), "maps/a b.png")
    (tmp_path / "m.fbx").write_bytes(file.data())
    (tmp_path / "m.fst").write_text("filename = m.fbx\ntexdir = skins\\red\nrx = 0\n")
    model = load_file(tmp_path / "m.fst")
    ref = model.materials[0].colour_map.source
    places = [(tmp_path / folder / "a b.png").as_uri() for folder in ("skins/red", "maps")]
    assert [ref.url, ref.alternatives[0]] == places
    assert not model.warnings


@pytest.mark.parametrize(
    ("word", "record", "kind", "more"),
    [
        ("NURBS", "Geometry", "NurbsSurface", {}),
        ("curves", "Geometry", "Line", {}),
        ("caches", "Deformer", "VertexCacheDeformer", {}),
        ("constraints", "Constraint", "Aim", {}),
        ("rotation", "Texture", "", {"Rotation": (0, 0, 30)}),
        ("quaternion", "Deformer", "Skin", {"fields": {"SkinningType": "DualQuaternion"}}),
        ("smooth", "Geometry", "Mesh", {"fields": {"Smoothness": 3, "PreviewDivisionLevels": 2}}),
        ("loose edges", "Geometry", "Mesh", {"fields": {"PolygonVertexIndex": [0, -2]}}),
    ],
)
def test_what_is_left_out_is_warned_of(word, record, kind, more):
    file = Fbx()
    file.mesh(file.node())
    file.add(record, kind, **more)
    (warning,) = load_bytes(file.data()).warnings
    assert word in warning
