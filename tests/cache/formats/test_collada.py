"""Collada: what trimesh reads, and what we add to it."""

import io

import numpy as np
import pytest
import trimesh

from tests.cache.kit import corners, facing, load_bytes
from worldbridge.base.errors import LimitError
from worldbridge.cache.settings import Limits

BOUND = """<bind_material><technique_common><instance_material symbol="s" target="#m"/>
</technique_common></bind_material>"""
DART = f'<instance_geometry url="#dart">{BOUND}</instance_geometry>'
IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"
SKIN = f"""<library_controllers><controller id="skin"><skin source="#dart">
<bind_shape_matrix>{IDENTITY}</bind_shape_matrix>
<source id="j"><Name_array>bone</Name_array><technique_common><accessor>
<param name="JOINT"/></accessor></technique_common></source>
<source id="b"><float_array>{IDENTITY}</float_array><technique_common><accessor>
<param name="TRANSFORM"/></accessor></technique_common></source>
<source id="w"><float_array>1</float_array><technique_common><accessor>
<param name="WEIGHT"/></accessor></technique_common></source>
<joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#b"/>
</joints>
<vertex_weights><input semantic="JOINT" source="#j" offset="0"/>
<input semantic="WEIGHT" source="#w" offset="1"/><vcount>1 1 1 1</vcount><v>0 0 0 0 0 0 0 0</v>
</vertex_weights></skin></controller></library_controllers>"""
RED = "<diffuse><color>0.5 0 0 1</color></diffuse>"


def collada(nodes=f"<node>{DART}</node>", asset="", look=RED, points="0 0 0 2 1 0 4 0 0 2 3 0"):
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_images><image id="i"><init_from>maps/old%20wall.png</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON>
<newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
<newparam sid="t"><sampler2D><source>f</source></sampler2D></newparam>
<technique><phong>{look}</phong></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m" name="paint"><instance_effect url="#e"/></material>
</library_materials><library_geometries><geometry id="dart"><mesh><source id="p">
<float_array>{points}</float_array><technique_common><accessor><param name="X"/><param name="Y"/>
<param name="Z"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices><polylist material="s">
<input semantic="VERTEX" source="#v" offset="0"/><vcount>4</vcount><p>0 1 2 3</p></polylist>
</mesh></geometry></library_geometries>{SKIN}
<library_visual_scenes><visual_scene id="scene">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene></COLLADA>""".encode()


def by_trimesh(data):
    return trimesh.load_scene(io.BytesIO(data), "dae")


def test_nodes_keep_their_names_and_share_meshes():
    hand = f'<node name="hand"><translate>0 10 0</translate>{DART}</node>'
    data = collada(f'<node name="arm"><translate>1 0 0</translate>{DART}{hand}</node>')
    model = load_bytes(data)
    assert (len(model.meshes), len(model.parts), model.warnings) == (1, 2, ())
    assert model.node_names[model.node_parents[model.node_names.index("hand")]] == "arm"
    assert model.bounds.tolist() == [[1, 0, 0], [5, 13, 0]]
    assert "arm" not in by_trimesh(data).graph.nodes
    with pytest.raises(LimitError, match=r"limits\.depth"):
        load_bytes(data, Limits(depth=1))


def test_a_concave_face_keeps_its_shape():
    assert facing(corners(load_bytes(collada())))[:, 2].tolist() == [2, 2]
    assert by_trimesh(collada()).area > 4


def test_a_skinned_mesh_stands_at_rest():
    data = collada(f'<node><instance_controller url="#skin">{BOUND}</instance_controller></node>')
    assert load_bytes(data).triangles == 2
    assert by_trimesh(data).is_empty


@pytest.mark.parametrize(
    ("up", "bounds"),
    [("Y", [0, 0, 0, 2, 1.5, 0]), ("Z", [0, 0, -1.5, 2, 0, 0]), ("X", [-1.5, 0, 0, 0, 2, 0])],
)
def test_units_and_up_axis(up, bounds):
    model = load_bytes(collada(asset=f'<unit name="half" meter="0.5"/><up_axis>{up}_UP</up_axis>'))
    assert model.bounds.ravel().tolist() == bounds


@pytest.mark.parametrize(
    ("mode", "colour", "amount", "alpha"),
    [
        ("A_ONE", "1 1 1 1", 0.4, 0.4),
        ("A_ONE", "1 1 1 0.4", 1, 0.4),
        ("A_ONE", "1 1 1 1", 0, 1),
        ("RGB_ZERO", "0 0 0 0", 1, 1),
        ("RGB_ZERO", "0.6 0.6 0.6 1", 1, 0.4),
    ],
)
def test_transparency(mode, colour, amount, alpha):
    look = f'{RED}<transparent opaque="{mode}"><color>{colour}</color></transparent>'
    look += f"<transparency><float>{amount}</float></transparency>"
    [material] = load_bytes(collada(look=look)).materials
    assert (material.name, material.colour) == ("paint", pytest.approx((0.214, 0, 0, alpha), 0.01))


def test_an_image_is_left_for_our_own_fetching():
    [material] = load_bytes(collada(look='<diffuse><texture texture="t"/></diffuse>')).materials
    assert material.colour_map.source.url == "http://models.test/maps/old%20wall.png"


def test_a_survey_keeps_its_precision():
    points = np.array([(0, 0, 0), (0.2, 0.1, 0), (0.4, 0, 0), (0.2, 0.3, 0)]) + 5_400_000
    model = load_bytes(collada(points=" ".join(map(str, points.ravel()))))
    assert np.ptp(model.bounds, axis=0) == pytest.approx((0.4, 0.3, 0), abs=1e-5)


def test_decimal_commas():
    model = load_bytes(collada(look=RED.replace(".", ","), points="0 0 0 2 1 0 4,5 0 0 2 3 0"))
    assert (model.bounds[1].tolist(), model.warnings) == ([4.5, 3, 0], ())


def test_a_bad_material_costs_only_the_colour():
    model = load_bytes(collada(look="<diffuse><color>red</color></diffuse>"))
    assert model.triangles == 2
    assert "left out" in model.warnings[0]


@pytest.mark.parametrize(("plain", "area"), [("", 8), ("<p>0 0 1 0 3 0</p>", 12.5)])
def test_a_polygon_with_a_hole(plain, area):
    data = collada(points="0 0 0 3 0 0 3 3 0 0 3 0 1 1 0 1 2 0 2 2 0 2 1 0").decode()
    faces = '<input semantic="NORMAL" source="#p" offset="1"/>'
    faces += f"<ph><p>0 0 1 0 2 0 3 0</p><h>4 0 5 0 6 0 7 0</h></ph>{plain}"
    data = data.replace("polylist", "polygons").replace("<vcount>4</vcount><p>0 1 2 3</p>", faces)
    model = load_bytes(data.encode())
    a, b, c = np.moveaxis(corners(model), 1, 0)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert (areas.sum(), areas.min() > 0, model.warnings) == (area, True, ())


def test_white_space_around_names():
    look = '<diffuse><texture texture="t"/></diffuse>'
    data = collada(asset="<up_axis> Z_UP\n</up_axis>", look=look)
    model = load_bytes(data.replace(b">i<", b"> i <").replace(b">f<", b">\n f\n<"))
    assert (model.bounds.ravel().tolist(), model.warnings) == ([0, 0, -3, 4, 0, 0], ())
    assert model.materials[0].colour_map.source.url.endswith("wall.png")
    assert "up axis W" in load_bytes(collada(asset="<up_axis>W</up_axis>")).warnings[0]


@pytest.mark.parametrize(
    ("more", "warnings"),
    [("<mirrorU>FALSE</mirrorU>", 0), ("<rotateUV>30</rotateUV>", 1), ("<mirrorV>?</mirrorV>", 1)],
)
def test_mayas_repeats_and_offsets(more, warnings):
    maya = "<repeatU>4</repeatU><repeatV> 2 </repeatV><offsetU>0.5</offsetU><offsetV>0.25</offsetV>"
    extra = f'<extra><technique profile="MAYA">{maya}{more}</technique></extra>'
    model = load_bytes(collada(look=f'<diffuse><texture texture="t">{extra}</texture></diffuse>'))
    assert model.materials[0].colour_map.transform == (4, 0, 0.5, 0, 2, -1.25)
    assert len(model.warnings) == warnings


def test_a_small_mesh_far_out_keeps_its_shape():
    points = np.array([(0, 0, 0), (0.002, 0.001, 0), (0.005, 0, 0), (0.002, 0.003, 0)]) + 70_000
    [mesh] = load_bytes(collada(points=" ".join(map(str, points.ravel())))).meshes
    assert np.ptp(mesh.positions, axis=0) == pytest.approx((0.005, 0.003, 0), abs=1e-6)
