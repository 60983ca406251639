import numpy as np
import pytest
import trimesh

from tests.bridge.core.effects.solids import assert_sound, skin_area, tree_of
from worldbridge.cache.errors import AssetError
from worldbridge.cache.processing.decompose import MOST_CELLS, cells_of_model
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.coroutines import finish
from worldbridge.core.effects.fracture import root_fragments
from worldbridge.core.effects.fracture.bonds import bonds_of, islands, with_joints
from worldbridge.core.effects.fracture.fragment import POSITION, checked_cell
from worldbridge.core.effects.fracture.polygons import planes_of

CARD = trimesh.Trimesh(
    [(-1, 0, 0.6), (1, 0, 0.6), (1, 1, 0.6), (-1, 1, 0.6)], [(0, 1, 2), (0, 2, 3)]
)


def roots_from(*meshes):
    model = model_of(*((make_mesh(m.vertices, m.faces), Material()) for m in meshes))
    cells = [checked_cell(mesh.positions, mesh.faces) for mesh in cells_of_model(model).meshes]
    skin = finish(root_fragments.skin_of(model, np.eye(3)))
    root_fragments.anchor_sheets(skin)
    found = finish(root_fragments.roots_of(cells, skin))
    for root in found:
        assert_sound(root)
    assert skin_area(found) == pytest.approx(sum(mesh.area for mesh in meshes), rel=1e-5)
    return found


def is_one_island(fragments):
    return len(islands(finish(with_joints(finish(bonds_of(fragments)), fragments)))) == 1


def ell():
    outline = [(0, 0), (1, 0), (1, 0.3), (0.3, 0.3), (0.3, 1), (0, 1)]
    triangles = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)]
    return trimesh.creation.extrude_triangulation(outline, triangles, 0.3)


def test_a_convex_model_is_its_own_cell():
    ball = trimesh.creation.icosphere(3)
    assert [root.volume for root in roots_from(ball)] == pytest.approx([ball.volume])


@pytest.mark.parametrize("mesh", [ell(), trimesh.creation.torus(0.4, 0.15, 16, 8)])
def test_a_concave_model_is_filled_by_bonded_cells_that_hold_their_skin(mesh):
    found = roots_from(mesh)
    assert sum(root.volume for root in found) == pytest.approx(mesh.volume, rel=0.07)
    assert len(islands(finish(bonds_of(found)))) == 1
    for fragment in tree_of(found, 30).frontier():
        planes = planes_of(*fragment.cell[:3])
        points = fragment.skin.vertices[:, POSITION : POSITION + 3]
        assert (planes[:, :3] @ points.T - planes[:, 3:4]).max(initial=0) < 0.01


def test_a_table_of_separate_shells_holds_together():
    top = trimesh.creation.box((1, 0.1, 1)).apply_translation((0, 0.72, 0))
    corners = [(x, 0.35, z) for x in (-0.4, 0.4) for z in (-0.4, 0.4)]
    found = roots_from(
        top, *(trimesh.creation.box((0.1, 0.7, 0.1)).apply_translation(c) for c in corners)
    )
    assert [root.volume for root in found] == pytest.approx([0.1] + [0.007] * 4)
    assert is_one_island(tree_of(found, 20).frontier())


@pytest.mark.parametrize("seed", range(10))
def test_a_cape_ends_up_whole_on_one_fragment(seed):
    found = roots_from(trimesh.creation.box(), CARD.subdivide())
    assert [root.volume for root in found] == pytest.approx([1])
    counts = [(f.skin.tags == 1).sum() for f in tree_of(found, 14, seed).frontier()]
    assert sorted(counts) == [0] * 13 + [8]


def test_a_flat_model_is_given_a_thickness():
    assert [root.volume for root in roots_from(CARD)] == pytest.approx([2 * 0.02])


def test_a_model_with_a_hole_in_it_still_has_cells():
    ball = trimesh.creation.icosphere(1)
    found = roots_from(trimesh.Trimesh(ball.vertices, ball.faces[5:]))
    assert [root.volume for root in found] == pytest.approx([ball.volume], rel=0.05)


def test_a_hollow_model_has_a_bounded_number_of_cells_and_stays_hollow():
    outside = [(0, 0), (0.2, 0), (0.35, 0.3), (0.15, 0.7), (0.2, 0.8)]
    inside = [(0.17, 0.8), (0.12, 0.7), (0.32, 0.3), (0.18, 0.03), (0, 0.03)]
    vase = trimesh.creation.revolve(outside + inside, sections=16)
    found = roots_from(vase)
    assert len(found) <= MOST_CELLS and is_one_island(found)
    assert vase.volume < sum(root.volume for root in found) < 1.6 * vase.volume


def test_a_thick_knobbly_model_has_no_hollow_where_its_cuts_meet():
    ball = trimesh.creation.icosphere(2)
    ball.vertices *= 1 + 0.3 * np.sin(5 * ball.vertices).prod(axis=1, keepdims=True)
    assert ball.volume <= sum(root.volume for root in roots_from(ball)) < 1.08 * ball.volume


def test_a_model_of_lines_is_refused():
    lines = make_mesh([(0, 0, 0), (1, 1, 1)], [0, 1], primitive="lines")
    with pytest.raises(AssetError, match="no triangles"):
        cells_of_model(model_of((lines, Material())))
