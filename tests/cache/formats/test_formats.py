import gzip
import struct

import numpy as np
import pytest

from tests.cache.kit import Gltf, corners, facing, load_bytes, load_file
from worldbridge.cache.errors import AssetError

L_SHAPE = [(0, 0, 0), (2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0)]
CONCAVE = [2, 3, 4, 5, 0, 1]


def assert_is_the_l_shape(model):
    areas = facing(corners(model))[:, 2]
    assert (areas >= 0).all() and areas.sum() == pytest.approx(3)


def ply(layout, faces):
    header = f"""ply
format {layout} 1.0
element vertex 6
property float x
property float y
property float32 z
element face {len(faces)}
property list uchar int vertex_indices
property uchar red
property uchar green
property uchar blue
end_header
""".replace("\n", "\r\n").encode()
    if layout == "ascii":
        rows = [*L_SHAPE, *([len(face), *face, 255, 128, 0] for face in faces)]
        return header + "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
    order = ">" if "big" in layout else "<"
    packed = (struct.pack(f"{order}B{len(f)}i3B", len(f), *f, 255, 128, 0) for f in faces)
    return header + np.array(L_SHAPE, f"{order}f4").tobytes() + b"".join(packed)


@pytest.mark.parametrize("layout", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    "faces",
    [
        [CONCAVE],
        [[0, 1, 2, 3], [0, 3, 4, 5]],
        [[0, 1, 2], [3, 4, 5, 0, 2]],
        [[3, 4, 5, 0], [0, 1, 2], [0, 2, 3]],
    ],
)
def test_ply_faces_of_any_shape_and_mix(layout, faces):
    model = load_bytes(ply(layout, faces))
    assert_is_the_l_shape(model)
    assert (model.meshes[0].vertices["colour"] == (255, 128, 0, 255)).all()
    with pytest.raises(AssetError, match="cut off"):
        load_bytes(ply(layout, faces)[:-5])


def test_obj_with_a_concave_face_and_its_material(tmp_path):
    lines = ["mtllib my file.mtl", *(f"v {x} {y} {z}" for x, y, z in L_SHAPE), "usemtl Chêne clair"]
    lines.append("f " + " ".join(str(corner - 6) for corner in CONCAVE))
    (tmp_path / "l.obj").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    library = "newmtl Chêne clair\nKd 1 0.5 0\nd 0.5\nmap_Kd -s 2 2 1 C:\\art\\oak wood.png\n"
    (tmp_path / "my file.mtl").write_bytes(library.encode("cp1252"))
    model = load_file(tmp_path / "l.obj")
    assert_is_the_l_shape(model)
    (material,) = model.materials
    assert material.colour == pytest.approx((1, 0.214, 0, 0.5), abs=1e-3)
    assert material.colour_map.source.url == (tmp_path / "oak wood.png").as_uri()
    assert material.colour_map.transform[0] == 2


def test_stl_whose_binary_header_starts_like_text():
    data = b"solid thing".ljust(80) + struct.pack(
        "<I12fH", 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0
    )
    text = b"SOLID a\nFACET NORMAL 0 0 1\nOUTER LOOP\nVERTEX 0 0 0\nVERTEX 1 0 0\nVERTEX 0 2 0\n"
    for file in (data, text + b"ENDLOOP\nENDFACET\nENDSOLID a\n"):
        assert corners(load_bytes(file)).tolist() == [[[0, 0, 0], [1, 0, 0], [0, 2, 0]]]
    with pytest.raises(AssetError, match="cut off"):
        load_bytes(data[:-9])


def test_text_fbx_with_inches_z_up_and_a_pivot():
    def numbers(**values):
        lines = (
            f'P: "{name.replace("_", " ")}", "", "", "", {value}' for name, value in values.items()
        )
        return "Properties70: {\n" + "\n".join(lines) + "\n}"

    text = f"""; FBX 7.4.0 project file
GlobalSettings: {{ {numbers(UpAxis=2, FrontAxis=1, FrontAxisSign=-1, UnitScaleFactor=2.54)} }}
Objects: {{
  Geometry: 1, "Geometry::", "Mesh" {{
    Vertices: *9 {{ a: 0,0,0,100,0,0,0,0,100 }}
    PolygonVertexIndex: *3 {{ a: 0,1,-3 }}
  }}
  Model: 2, "Model::fin", "Mesh" {{ {numbers(RotationPivot="100,0,0", Lcl_Rotation="0,0,90")} }}
}}
Connections: {{ C: "OO",1,2
C: "OO",2,0 }}"""
    expected = np.array([[(1, 0, 1), (1, 0, 0), (1, 1, 1)]]) * 2.54
    assert corners(load_bytes(text.encode())) == pytest.approx(expected, abs=1e-5)


def test_the_format_is_told_by_content_even_through_gzip(tmp_path):
    (tmp_path / "model.obj").write_bytes(gzip.compress(Gltf().show().glb()))
    assert load_file(tmp_path / "model.obj").triangles == 1


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\xef\xbb\xbf\n<!DOCTYPE html><title>Sign in</title>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"", "empty"),
        (b'{"error": "expired"}', "JSON, but not glTF"),
        (b'{"asset": {"version": "1.0"}}', "only glTF 2"),
        (Gltf().show().glb()[:-8], "cut off"),
        (bytes(range(256)), "no format"),
    ],
)
def test_what_is_not_a_model_is_named(data, reason):
    with pytest.raises(AssetError, match=reason):
        load_bytes(data)
