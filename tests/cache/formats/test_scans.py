"""OBJ, PLY and STL files as scanners and their software write them."""

import io
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from tests.cache.kit import corners, facing, load_bytes, load_file
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.bump import as_normal_map
from worldbridge.cache.formats.polygons import distinct_rows
from worldbridge.cache.types.mesh import unpack_normals

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
L_SHAPE = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
XYZ = ["property float x", "property float y", "property float z"]
CORNER_LIST = "property list uchar int vertex_indices"


def ply(header, body, layout="ascii"):
    head = "\n".join(["ply", f"format {layout} 1.0", *header, "end_header\n"]).encode()
    return head + (body.encode() if layout == "ascii" else body)


def square_ply(faces, properties=(), comments=()):
    header = [*comments, "element vertex 4", *XYZ, "element face 2", CORNER_LIST, *properties]
    return ply(header, "0 0 0\n1 0 0\n1 1 0\n0 1 0\n" + faces)


def with_material(folder, statements, library="a.mtl", written=None):
    (folder / library).write_text(f"newmtl a\n{statements}\n")
    (folder / "a.obj").write_text(f"mtllib {written or library}\n{TRIANGLE}usemtl a\nf 1 2 3\n")
    return load_file(folder / "a.obj")


def area(model):
    return np.linalg.norm(facing(corners(model)), axis=1).sum()


def by_trimesh(data, file_type):
    return trimesh.load_scene(io.BytesIO(data), file_type=file_type)


def test_trimesh_fills_in_a_concave_obj_face():
    data = ("".join(f"v {x} {y} {z}\n" for x, y, z in L_SHAPE) + "f 1 2 3 4 5 6\n").encode()
    assert (area(load_bytes(data)), by_trimesh(data, "obj").area) == (3, 4)


def test_trimesh_refuses_a_binary_ply_of_triangles_and_quads():
    header = ["element vertex 6", *XYZ, "element face 3", CORNER_LIST]
    faces = [(1, 2, 3, 4), (4, 5, 0), (4, 0, 1)]
    rows = b"".join(struct.pack(f"<B{len(face)}i", len(face), *face) for face in faces)
    data = ply(header, np.array(L_SHAPE, "<f4").tobytes() + rows, "binary_little_endian")
    assert area(load_bytes(data)) == 3
    with pytest.raises(ValueError, match="unexpected length"):
        by_trimesh(data, "ply")


def test_trimesh_finds_nothing_in_a_padded_stl_and_refuses_decimal_commas():
    box = trimesh.creation.box()
    padded = box.export(file_type="stl").ljust(1024, b"\0")
    assert (area(load_bytes(padded)), by_trimesh(padded, "stl").area) == (6, 0)
    with_commas = box.export(file_type="stl_ascii").replace(".", ",").encode()
    assert area(load_bytes(with_commas)) == 6
    with pytest.raises(ValueError):
        by_trimesh(with_commas, "stl")


@pytest.mark.parametrize(
    ("statements", "alpha"),
    [("Tr 1", 1), ("Tr 0", 1), ("Tr 0.25", 0.75), ("d 0.5\nTr 1", 0.5), ("d 0\nTr 1", 0)],
)
def test_mtl_transparency(tmp_path, statements, alpha):
    model = with_material(tmp_path, statements)
    assert model.materials[0].colour[3] == alpha
    assert any("invisible" in warning for warning in model.warnings) == (alpha == 0)


@pytest.mark.parametrize(
    "written", ['"old wall.mtl"', "'old wall.mtl'", "old wall.mtl", '"b c.mtl" old wall.mtl b.mtl']
)
def test_mtl_names_with_and_without_quotes(tmp_path, written):
    for other in ("b.mtl", "b c.mtl"):
        (tmp_path / other).write_text("newmtl b\n")
    model = with_material(tmp_path, "Kd 0 1 0", "old wall.mtl", written)
    assert (model.materials[0].colour, model.warnings) == ((0, 1, 0, 1), ())


@pytest.mark.parametrize("key", ["bump", "map_Bump", "norm"])
def test_every_kind_of_bump_map_is_read_with_its_strength(tmp_path, key):
    (material,) = with_material(tmp_path, f"{key} -bm 0.3 wall.png").materials
    assert (material.normal_map.source.kind, material.normal_scale) == ("bump", 0.3)


def test_heights_become_normals_that_lean_downhill():
    ramp = np.tile(np.arange(0, 256, 16, np.uint8), (256, 16))
    across, down = (as_normal_map(Image.fromarray(r).convert("RGB")) for r in (ramp, ramp.T))
    red, green, _ = across.getpixel((120, 120))
    assert red < 128 == green
    red, green, _ = down.getpixel((120, 120))
    assert red == 128 < green
    for level in [(0, 0, 0), (128, 128, 128), (200, 200, 200), (160, 70, 40)]:
        assert as_normal_map(Image.new("RGB", (8, 8), level)).getpixel((4, 4)) == (128, 128, 255)
    for normal in [(128, 128, 255), (150, 120, 250), (140, 128, 0)]:
        assert as_normal_map(image := Image.new("RGB", (8, 8), normal)) is image


def test_obj_corners_of_every_form_in_one_file():
    text = f"""{TRIANGLE}vt 0.25 1
vn 0 0 1
f 1 2/1 3//1
  f\t1/1/1 2/ \\
3// # a comment
v 5 5 5
vt 0.5
f -1/-1/-1 -2/-2 1//-1"""
    (mesh,) = load_bytes(text.encode()).meshes
    vertices = mesh.vertices[mesh.indices]
    assert vertices["position"][:, 0].tolist() == [0, 1, 0, 0, 1, 0, 5, 0, 0]
    assert vertices["uv"][:, 0].tolist() == [0, 0.25, 0, 0.25, 0, 0, 0.5, 0.25, 0]
    assert unpack_normals(vertices["normal"])[:, 2].tolist() == [0, 0, 1, 1, 0, 0, 1, 0, 1]
    with pytest.raises(AssetError, match="the corner 'x'"):
        load_bytes(f"{TRIANGLE}f 1 2 x\n".encode())


def test_obj_elements_gather_by_material():
    uses = "usemtl Mat #1\nf 1 2 3\nusemtl b\nl 1 2 3\nf 1 2\nusemtl Mat #1\nf 3 2 1\np 1 2\n"
    model = load_bytes((TRIANGLE + uses).encode())
    names = [model.materials[number].name for number in model.parts["material"]]
    assert names == ["Mat #1", "b", "Mat #1"]
    found = [(mesh.primitive, mesh.indices.tolist()) for mesh in model.meshes]
    assert found == [("triangles", [0, 1, 2, 2, 1, 0]), ("lines", [0, 1, 1, 2]), ("points", [0, 1])]


@pytest.mark.parametrize(
    ("faces", "warning"),
    [
        ("3 0 1 2 7 7\n3 0 2 3 7\n", "surplus values"),
        ("3 0 1 2\n3 0 2 3\n3 1 2 3\n", "more than its header declares"),
        ("3 0 1 2 3 0 2 3", None),
        ("3\n0 1 2\n\n3 0\n2 3\n", None),
    ],
)
def test_ply_rows_that_are_long_wrapped_or_run_together(faces, warning):
    model = load_bytes(square_ply(faces))
    assert (model.triangles, area(model)) == (2, 1)
    assert [warning in text for text in model.warnings] == ([True] if warning else [])


def test_ply_faces_take_their_own_texture_or_none():
    comments = ["comment TextureFile a.png", 'comment TextureFile "b c.png"']
    properties = ["property list uchar float texcoord", "property int texnumber"]
    model = load_bytes(square_ply("3 0 1 2 6 0 0 1 0 1 1 1\n3 0 2 3 0 -1\n", properties, comments))
    plain, textured = (material.colour_map for material in model.materials)
    assert (plain, textured.source.url) == (None, "http://models.test/b%20c.png")
    mesh = model.meshes[1]
    assert mesh.vertices["uv"][mesh.indices].tolist() == [[0, 1], [1, 1], [1, 0]]
    assert not model.warnings


def test_a_gaussian_splat_is_coloured_points_and_says_so():
    header = ["element vertex 1", *XYZ, *(f"property float f_dc_{n}" for n in range(3))]
    model = load_bytes(ply(header, "0 0 0 9 1 -9\n"))
    assert model.meshes[0].vertices["colour"].tolist() == [[255, 199, 0, 255]]
    assert "Gaussian splat" in model.warnings[0]
    with pytest.raises(AssetError, match="no x, y and z"):
        load_bytes(ply(["element vertex 1", "property uint packed_position"], "7\n"))


@pytest.mark.parametrize("file_type", ["obj", "ply", "stl"])
def test_text_in_survey_coordinates_keeps_its_millimetres(file_type):
    points = np.array([(0, 0, 0), (0.012, 0, 0), (0, 0.034, 0)]) + np.array([512345, 5412345, 120])
    rows = [f"{x:.3f} {y:.3f} {z:.3f}\n" for x, y, z in points]
    data = {
        "obj": f"v {'v '.join(rows)}f 1 2 3\n".encode(),
        "ply": ply(
            ["element vertex 3", *XYZ, "element face 1", CORNER_LIST], "".join(rows) + "3 0 1 2"
        ),
        "stl": f"solid\nouter loop\nvertex {'vertex '.join(rows)}endloop\nendsolid\n".encode(),
    }[file_type]
    size = np.ptp(corners(load_bytes(data))[0], axis=0)
    assert size == pytest.approx([0.012, 0.034, 0], abs=1e-6)


def test_distinct_rows_keep_their_order():
    rows = np.random.default_rng(1).integers(0, 30, (40_000, 3))
    kept, renumbered = distinct_rows(rows)
    assert kept.tolist() == sorted(np.unique(rows, axis=0, return_index=True)[1])
    assert (rows[kept][renumbered] == rows).all()
