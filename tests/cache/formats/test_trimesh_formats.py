"""The formats that trimesh reads for us."""

import io
import zipfile

import numpy as np
import pytest
import trimesh

from tests.cache.kit import corners, facing, load_bytes, load_file
from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.trimesh_formats import step
from worldbridge.cache.settings import Limits

BOX = trimesh.creation.box((1, 2, 4))
SQUARE = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
XAML = """<Viewport3D xmlns="http://schemas.microsoft.com/winfx/2006/xaml/presentation">
<ModelVisual3D>{}<GeometryModel3D><MeshGeometry3D Positions="0,0,0 1,0,0 0,2,0"
Normals="0,0,1 0,0,1 0,0,1" TriangleIndices="0,1,2"/></GeometryModel3D></ModelVisual3D>
</Viewport3D>"""
THREE_MF = """<model unit="inch" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">
<resources><basematerials id="1"><base displaycolor="#FF0000"/><base displaycolor="#0000FF80"/>
</basematerials><object id="2" name="sign" pid="1" pindex="0"><mesh><vertices>
<vertex x="0" y="0" z="0"/><vertex x="1" y="0" z="0"/><vertex x="0" y="0" z="2"/></vertices>
<triangles><triangle v1="0" v2="1" v3="2"/><triangle v1="2" v2="1" v3="0" p1="1"/></triangles>
</mesh></object></resources><build><item objectid="2"/></build></model>"""
PRODUCT = """<Model_3dxml><ProductStructure root="1"><Reference3D id="1" name="plate"/>
<ReferenceRep id="2" format="TESSELLATED" associatedFile="urn:3DXML:a.3DRep"/>
<InstanceRep id="3"><IsAggregatedBy>1</IsAggregatedBy><IsInstanceOf>2</IsInstanceOf></InstanceRep>
</ProductStructure></Model_3dxml>"""
SHAPE = """<Root><Rep><Faces><Face triangles="0 1 2"/></Faces><VertexBuffer>
<Positions>0 0 0,100 0 0,0 200 0</Positions><Normals>0 0 1,0 0 1,0 0 1</Normals>
</VertexBuffer></Rep></Root>"""
ENTITIES = '<!DOCTYPE a [<!ENTITY b "c">]>'


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def as_3mf(model):
    return zipped({"_rels/.rels": "<Relationships/>", "3D/3dmodel.model": model})


def as_3dxml(shape):
    manifest = "<Manifest><Root>a.3dxml</Root></Manifest>"
    return zipped({"Manifest.xml": manifest, "a.3dxml": PRODUCT, "a.3DRep": shape})


def dxf(units, entities):
    header = f"0 SECTION 2 HEADER 9 {units} 0 ENDSEC"
    return "\n".join(f"{header} 0 SECTION 2 ENTITIES {entities} 0 ENDSEC 0 EOF".split()).encode()


def size(model):
    return np.ptp(model.bounds, axis=0)


def face_colours(model):
    [mesh] = model.meshes
    return mesh.vertices["colour"][mesh.faces[:, 0]].tolist()


FILES = {
    "off": (BOX.export(file_type="off").encode(), 12, (1, 2, 4)),
    "dae": (BOX.export(file_type="dae"), 12, (1, 2, 4)),
    "zae": (zipped({"box.dae": BOX.export(file_type="dae")}), 12, (1, 2, 4)),
    "3mf": (BOX.export(file_type="3mf"), 12, (0.001, 0.004, 0.002)),
    "3dxml": (as_3dxml(SHAPE), 1, (0.1, 0.2, 0)),
    "xaml": (XAML.format("").encode("utf-16"), 1, (1, 2, 0)),
    "binvox": (b"#binvox 1\ndim 2 2 2\nscale 1\ndata\n\x01\x08", 48, (2, 2, 2)),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_format_is_told_by_content_and_shown_in_its_units(kind):
    data, triangles, metres = FILES[kind]
    model = load_bytes(data)
    assert (model.triangles, model.warnings) == (triangles, ())
    assert size(model) == pytest.approx(metres)


@pytest.mark.parametrize("kind", FILES)
def test_limits_and_cut_files(kind):
    data, triangles, _ = FILES[kind]
    with pytest.raises(LimitError, match=r"limits\.triangles"):
        load_bytes(data, Limits(triangles=triangles - 1))
    with pytest.raises(AssetError):
        load_bytes(data[: len(data) * 9 // 10])


@pytest.mark.parametrize(
    "data",
    [
        as_3mf(ENTITIES + THREE_MF),
        as_3dxml(ENTITIES + SHAPE),
        (ENTITIES + XAML.format("")).encode("utf-16"),
        ENTITIES.encode() + FILES["dae"][0],
    ],
    ids=["3mf", "3dxml", "xaml", "dae"],
)
def test_xml_entities_are_refused(data):
    with pytest.raises(AssetError, match="declares entities"):
        load_bytes(data)


def test_3mf_colours_and_units():
    model = load_bytes(as_3mf(THREE_MF))
    assert face_colours(model) == [[255, 0, 0, 255], [0, 0, 255, 128]]
    assert model.bounds[1] == pytest.approx((0.0254, 0.0508, 0))
    assert model.node_names == ("sign",)


def test_off_colours_and_concave_faces():
    dart = load_bytes(b"# a dart\nOFF\n4 1 0\n0 0 0\n2 1 0\n4 0 0\n2 3 0\n4 0 1 2 3 1.0 0 0\n")
    assert facing(corners(dart))[:, 2].tolist() == [2, 2]
    assert face_colours(dart) == [[255, 0, 0, 255]] * 2
    points = SQUARE.replace("\n", " 0 128 0 255\n")
    assert face_colours(load_bytes(f"COFF 4 1 0\n{points}3 0 1 2\n".encode())) == [[0, 128, 0, 255]]


@pytest.mark.parametrize(
    ("columns", "colour", "warned"),
    [
        ("", 203, False),
        (" 10 20 30", 10, False),
        (" 0 0 1", 203, False),
        (" -1200 10 20 30", 10, True),
        (" 120 10 0 0", 10, True),
        (" 10 20 30 255", 10, False),
        (" 10 20 30 0.5", 10, True),
        (" 0.6 0.8 0.1 10 20 30", 10, True),
        (" 1 2 3 4 5", 203, True),
    ],
)
def test_xyz_is_told_by_name_and_takes_only_bytes_for_colours(tmp_path, columns, colour, warned):
    (path := tmp_path / "scan.XYZ").write_text(
        "//X Y Z\n4\n" + SQUARE.replace("\n", f"{columns}\n")
    )
    model = load_file(path)
    assert model.meshes[0].vertices["colour"][:, 0].tolist() == [colour] * 4
    assert bool(model.warnings) == warned


@pytest.mark.parametrize(
    ("names", "colour"),
    [
        ("I R G B", [20, 30, 40, 255]),
        ("Red Green Blue Intensity", [10, 20, 30, 255]),
        ("R G B A", [10, 20, 30, 40]),
    ],
)
def test_an_xyz_heading_says_where_the_colour_is(tmp_path, names, colour):
    (path := tmp_path / "scan.xyz").write_text(f"//X Y Z {names}\n1 2 3 10 20 30 40\n")
    assert load_file(path).meshes[0].vertices["colour"].tolist() == [colour]


@pytest.mark.parametrize(
    "line",
    [
        "1,5 -2,25 3",
        "1,5;-2,25;3",
        "1,5, -2,25, 3",
        "1.5,-2.25,3",
        "1.5, -2.25, 3,",
        "1.5 ,-2.25 ,3",
    ],
)
def test_xyz_commas_are_decimal_or_part_the_columns(tmp_path, line):
    (path := tmp_path / "scan.xyz").write_text(f"{line}\n" * 2)
    model = load_file(path)
    assert (model.bounds.tolist(), model.warnings) == ([[1.5, -2.25, 3]] * 2, ())


def test_a_survey_keeps_its_precision(tmp_path):
    far = trimesh.creation.box((0.1, 0.2, 0.4)).apply_translation((500_000.01, 5_400_000.02, 9))
    np.savetxt(path := tmp_path / "scan.xyz", far.vertices, "%.3f")
    for model in load_file(path), load_bytes(far.export(file_type="off").encode()):
        assert size(model) == pytest.approx((0.1, 0.2, 0.4), abs=1e-5)
        assert "5400000.020" in model.warnings[0]


def test_dxf_units_and_what_it_leaves_out():
    line = "0 LINE 10 0 20 0 30 0.0 11 300 21 100 31 0.0"
    model = load_bytes(dxf("$INSUNITS 70 4", line))
    assert (size(model), model.warnings) == (pytest.approx((0.3, 0.1, 0)), ())
    model = load_bytes(dxf("$LUNITS 70 2", f"{line} 0 3DFACE 30 2.5"))
    assert size(model) == pytest.approx((300, 100, 0))
    assert "3DFACE" in model.warnings[0]
    assert "shown flat" in model.warnings[1]


def test_openctm():
    pytest.importorskip("openctm")
    counts = np.array([8, 12, 0, 0, 0, 0], "<u4").tobytes()
    body = (
        b"INDX" + BOX.faces.astype("<u4").tobytes() + b"VERT" + BOX.vertices.astype("<f4").tobytes()
    )
    model = load_bytes(b"OCTM\x05\0\0\0RAW\0" + counts + body)
    assert (model.triangles, size(model).tolist()) == (12, [1, 2, 4])


def test_a_voxel_grid_is_measured_before_it_is_read():
    with pytest.raises(LimitError, match=r"limits\.download_bytes"):
        load_bytes(b"#binvox 1\ndim 9000 9000 9000\ndata\n\x01\xff")


def test_step_names_its_extra_and_reads_no_other_file(monkeypatch):
    monkeypatch.setattr(step, "find_spec", lambda name: None)
    with pytest.raises(AssetError, match=r"install worldbridge\[step\]"):
        load_bytes(b"ISO-10303-21;\nHEADER;")
    with pytest.raises(AssetError, match="refers to other files"):
        load_bytes(b"ISO-10303-21;\nDATA;\n#1=DOCUMENT_FILE('wheel.stp','','',#2,'',$);")
