import numpy as np
import pytest

from tests.bridge.core.effects.solids import assert_sound, cubes_in_a_row, roots, skin_area, tree_of
from worldbridge.base.errors import WorldbridgeError
from worldbridge.core.effects.coroutines import finish
from worldbridge.core.effects.fracture import regions
from worldbridge.core.effects.fracture.bonds import bonds_of, group_neighbours, islands, with_joints
from worldbridge.core.effects.fracture.bores import Bore, drill
from worldbridge.core.effects.fracture.fragment import NO_SKIN, Face
from worldbridge.core.effects.fracture.polygons import planes_of
from worldbridge.core.effects.fracture.proxies import box_cell
from worldbridge.core.effects.fracture.root_fragments import roots_of
from worldbridge.core.effects.settings import FractureSettings


@pytest.fixture
def row():
    return finish(bonds_of(cubes_in_a_row(4)))


def drilled(fragments, bore):
    return finish(drill(fragments, bore, FractureSettings()))


def test_four_cubes_in_a_row_have_three_bonds(row):
    assert row.pairs.tolist() == [[0, 1], [1, 2], [2, 3]]
    assert row.areas == pytest.approx([1, 1, 1])
    assert row.centroids == pytest.approx(np.array([(x, 0.5, 0.5) for x in (1, 2, 3)]))
    assert row.normals.tolist() == [[1, 0, 0]] * 3
    assert islands(row) == [[0, 1, 2, 3]]
    assert islands(row, np.array([False, True, True])) == [[0, 1], [2], [3]]


@pytest.mark.parametrize("seed", range(30))
def test_every_cut_face_is_bonded(seed):
    fragments = tree_of(roots("icosahedron"), 30, seed).frontier()
    bonds = finish(bonds_of(fragments))
    caps = sum(planes_of(*f.cell[:3])[f.cell.tags == Face.CUT, 4].sum() for f in fragments)
    assert bonds.areas.sum() == pytest.approx(caps / 2, rel=1e-5)
    assert len(islands(bonds)) == 1


def test_cells_that_overlap_share_no_face_but_get_a_joint():
    cells = [box_cell((x, 0, 0), (x + 1, 1, 1)) for x in (0, 0.9, 2.5)]
    fragments = finish(roots_of(cells, NO_SKIN))
    bonds = finish(bonds_of(fragments))
    assert islands(bonds) == [[0], [1], [2]]
    assert islands(finish(with_joints(bonds, fragments))) == [[0, 1], [2]]


def test_more_cells_than_pieces_are_gathered_into_even_neighbourhoods():
    ring = roots("torus", (1, 0.3, 1), ratio=0.3)
    bonds = finish(bonds_of(ring))
    groups = finish(group_neighbours(ring, 5))
    group_of = {fragment: number for number, group in enumerate(groups) for fragment in group}
    between = np.array([group_of[a] != group_of[b] for a, b in bonds.pairs])
    assert len(groups) == 5 and islands(bonds, between) == sorted(groups)
    assert max(map(len, groups)) <= 3 * min(map(len, groups))


def test_the_five_regions(row):
    start = (0, 0.5, 0.5)
    assert regions.radial(row, start, 1, 3) == pytest.approx([1, 0.5, 0])
    assert regions.spread(row, start, 0.5, 2.5) == pytest.approx([1, 0.5, 0])
    assert regions.capsule(row, (2, 0.5, -9), (2, 0.5, 9), 0, 2) == pytest.approx([0.5, 1, 0.5])
    assert regions.capsule(row, start, start, 1, 3) == pytest.approx([1, 0.5, 0])
    assert regions.directional(row, start, (3, 4, 0), 1, 3) == pytest.approx([0.6, 0.3, 0])
    assert regions.swept_triangle(row, (2.2, -5, -5), (2.2, -5, 5), (2.2, 5, 0)).tolist() == [
        0,
        1,
        0,
    ]
    assert not regions.swept_triangle(row, (2.2, -5, -5), (2.2, -5, 5), (2.2, 0, 0)).any()


def test_spread_does_not_jump_a_gap():
    cells = [box_cell((x, y, 0), (x + 1, y + 1, 1)) for y in (0, 1.1) for x in (0, 1)]
    bonds = finish(bonds_of(finish(roots_of(cells, NO_SKIN))))
    assert regions.spread(bonds, (0, 0, 0), 5, 9).tolist() == [1, 0]
    assert regions.radial(bonds, (0, 0, 0), 5, 9).tolist() == [1, 1]


def test_a_plain_bore_removes_its_prism():
    left, ejecta = drilled(roots(size=(2, 2, 2)), Bore((0, 0, -2), (0, 0, 2), 0.1, 8, 0, 0))
    assert 8 - sum(f.volume for f in left) == pytest.approx(0.056569, abs=1e-6)
    assert len(ejecta.pieces) == 4
    assert (ejecta.exit, ejecta.direction) == (pytest.approx((0, 0, 1)), (0, 0, 1))
    assert ejecta.area == pytest.approx(2 * 16 * 0.1 * np.sin(np.pi / 8))


@pytest.mark.parametrize("seed", range(30))
def test_a_bored_subject_loses_nothing_and_is_one_island(seed):
    whole, chance = tree_of(roots(), 6, seed).frontier(), np.random.default_rng(seed)
    start, end = ((*chance.uniform(-0.3, 0.3, 2).tolist(), z) for z in (-1, 1))
    left, ejecta = drilled(whole, Bore(start, end, 0.08, sides=3 + seed % 22))
    for fragment in left + ejecta.pieces:
        assert_sound(fragment)
    assert sum(f.volume for f in left + ejecta.pieces) == pytest.approx(1)
    assert skin_area(left + ejecta.pieces) == pytest.approx(6)
    assert skin_area(ejecta.pieces) > 0
    assert len(islands(finish(bonds_of(left)))) == 1


def test_a_flared_bore_is_wider_where_it_leaves():
    _, ejecta = drilled(roots(), Bore((0, 0, -0.5), (0, 0, 0.5), 0.1, 8, 0, 0.25, shatter=0))
    (plug,) = ejecta.pieces
    x, y, z = plug.cell.vertices.T
    assert [np.hypot(x, y)[z * side > 0.49].max() for side in (-1, 1)] == pytest.approx(
        [0.1, 0.125]
    )


def test_a_short_bore_makes_a_pit_and_a_wide_one_misses():
    _, ejecta = drilled(roots(), Bore((0, 0, -1), (0, 0, 0), 0.1, 8, 0, 0))
    assert sum(f.volume for f in ejecta.pieces) == pytest.approx(0.056569 / 4, abs=1e-6)
    whole = roots()
    left, ejecta = drilled(whole, Bore((0.7, 0, -1), (0.7, 0, 1), 0.1))
    assert ejecta is None and len(left) == 1 and left[0] is whole[0]


@pytest.mark.parametrize(
    "wrong", [{"radius": 0.009}, {"sides": 2}, {"sides": 25}, {"end": (0, 0, 0)}]
)
def test_a_bad_bore_is_refused(wrong):
    with pytest.raises(WorldbridgeError, match="a bore"):
        Bore(**{"start": (0, 0, 0), "end": (0, 0, 1), "radius": 0.1} | wrong)
