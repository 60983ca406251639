import math
from typing import get_args

import numpy as np
import pytest
import trimesh

from tests.bridge.core.effects.solids import (
    PLAIN,
    assert_sound,
    drawn_volume,
    roots,
    skin_area,
    tree_of,
)
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh, unpack_normals
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.coroutines import finish
from worldbridge.core.effects.fracture import root_fragments
from worldbridge.core.effects.fracture.count import count_by_energy, count_by_size
from worldbridge.core.effects.fracture.cutting import Load, Mode, Tissue
from worldbridge.core.effects.fracture.fragment import Face, checked_cell, divide, fragment_of
from worldbridge.core.effects.fracture.meshing import piece_of
from worldbridge.core.effects.fracture.polygons import planes_of
from worldbridge.core.effects.fracture.proxies import box_cell
from worldbridge.core.effects.settings import FractureSettings
from worldbridge.scene_sync.components.visuals import ShapeKind

ALONG_Y = (0.0, 1.0, 0.0)


@pytest.mark.parametrize("jitter", [0.0, 0.35, 0.9])
def test_every_cell_is_sound_and_nothing_is_lost(jitter):
    whole = roots("dodecahedron", (1, 2, 0.7))
    for seed in range(60):
        fragments = tree_of(whole, 16, seed, plane_jitter=jitter).frontier()
        assert len(fragments) == 16
        for fragment in fragments:
            assert_sound(fragment)
        assert sum(f.volume for f in fragments) == pytest.approx(whole[0].volume, rel=1e-6)
        assert skin_area(fragments) == pytest.approx(skin_area(whole), rel=1e-6)


@pytest.mark.parametrize("kind", get_args(ShapeKind))
@pytest.mark.parametrize("size", [(1, 2, 3), (-1, 1, 1)])
def test_every_shape_has_cells_that_fill_it(kind, size):
    whole = roots(kind, size, sides=5, ratio=0.3)
    fragments = tree_of(whole, len(whole) + 4).frontier()
    assert len(fragments) == len(whole) + 4
    for fragment in fragments[-4:]:
        assert_sound(fragment)
    assert skin_area(fragments) == pytest.approx(skin_area(whole), rel=1e-6)
    if kind not in ("plane", "quad", "disc"):
        for fragment in fragments:
            drawn = drawn_volume(piece_of([fragment], PLAIN).model)
            assert drawn == pytest.approx(fragment.volume, rel=0.03 if kind == "torus" else 1e-4)


def test_a_plane_through_corners_and_edges_cuts_cleanly():
    halves = divide(roots()[0], np.array([1, 1, 0]) / math.sqrt(2), 0.0, Face.CUT)
    for half in halves:
        assert_sound(half)
        assert half.volume == pytest.approx(0.5)
        assert len(np.unique(half.cell.vertices.round(6), axis=0)) == len(half.cell.vertices)


@pytest.mark.parametrize("offset", [0.5, -0.5, 3.0])
def test_a_plane_that_grazes_or_misses_divides_nothing(offset):
    assert divide(roots()[0], np.array([1.0, 0, 0]), offset, Face.CUT) is None


def test_one_cut_serves_every_count():
    tree = tree_of(roots(), 40)
    for count in range(1, 41):
        frontier = tree.frontier(count)
        assert len(frontier) == count
        assert sum(f.volume for f in frontier) == pytest.approx(1)
    smaller = tree_of(roots(), 9).frontier()
    assert [f.volume for f in tree.frontier(9)] == [f.volume for f in smaller]


def test_a_seed_repeats_to_the_bit():
    def bits(seed):
        looks = PLAIN._replace(relief=0.3, soften=0.5)
        pieces = (piece_of([f], looks) for f in tree_of(roots(), 12, seed).frontier())
        return [mesh.vertices.tobytes() for piece in pieces for mesh in piece.model.meshes]

    assert bits(1) == bits(1) != bits(2)


def test_small_and_deep_pieces_are_retired():
    assert len(tree_of(roots(), 40, max_depth=3).frontier()) == 8
    tree = tree_of(roots(), 40, min_fraction=0.6)
    assert max(f.volume for f in tree.frontier()) < 0.6**3
    assert min(tree.nodes[node].volume for node in tree.splits) >= 0.6**3


@pytest.mark.parametrize(
    ("jitter", "spread", "ratio"), [(0, 0, 2.5), (0.35, 0.5, 4.1), (0.6, 0.8, 10.6)]
)
def test_the_spread_of_sizes(jitter, spread, ratio):
    ratios = []
    for seed in range(60):
        tree = tree_of(roots(), 14, seed, plane_jitter=jitter, size_spread=spread)
        volumes = [f.volume for f in tree.frontier()]
        ratios.append(max(volumes) / min(volumes))
    assert np.median(ratios) == pytest.approx(ratio, rel=0.3)


def cut_normals(tree):
    """Of each turn's plane."""
    return np.array([planes_of(*back.cell[:3])[-1, :3] for back in tree.nodes[2::2]])


def test_a_rod_parts_across_its_weak_axis():
    def squareness(weak_axis):
        trees = (tree_of(roots(size=(0.1, 2, 0.1)), 2, s, weak_axis=weak_axis) for s in range(60))
        return np.mean([abs(cut_normals(tree)[0, 1]) for tree in trees])

    assert squareness(0.75) > 0.8 > 0.6 > squareness(0)


def test_torsion_cuts_a_spiral_at_45_degrees():
    normals = cut_normals(
        tree_of(roots(size=(1, 4, 1)), 5, load=Load(Mode.TORSION, axis=ALONG_Y, torque=9))
    )
    assert normals[:, 1] == pytest.approx([math.sqrt(0.5)] * 4)
    turns = np.diff(np.unwrap(np.arctan2(normals[:, 0], normals[:, 2])))
    assert np.degrees(turns) == pytest.approx([60] * 3)


def test_bending_frees_a_wedge():
    tree = tree_of(roots(size=(1, 4, 1)), 4, load=Load(Mode.BENDING, axis=ALONG_Y, impulse=12))
    normals = cut_normals(tree)
    assert normals[:, 1] == pytest.approx([1, 1 / math.hypot(1, 0.9), 1 / math.hypot(1, 0.9)])
    assert normals[1, 2] == pytest.approx(-normals[2, 2])
    faces = [back.cell.tags[-1] for back in tree.nodes[2::2]]
    assert faces == [Face.TENSION, Face.COMPRESSION, Face.COMPRESSION]


def test_a_gentle_bend_is_a_greenstick():
    tree = tree_of(roots(), load=Load(Mode.BENDING, axis=ALONG_Y, impulse=3))
    assert len(tree.frontier()) == 1
    assert (math.hypot(*tree.bend), tree.bend[1]) == (pytest.approx(0.75), 0)


@pytest.mark.parametrize("mode", [Mode.AXIAL, Mode.TORSION])
def test_cortical_bone_makes_long_splinters(mode):
    tree = tree_of(roots(size=(1, 4, 1)), 10, load=Load(mode, Tissue.CORTICAL, ALONG_Y))
    assert [np.ptp(f.cell.vertices[:, 1]) for f in tree.frontier()] == pytest.approx([4] * 10)


def test_trabecular_bone_gives_at_most_three():
    assert len(tree_of(roots(), 20, load=Load(Mode.DIRECT, Tissue.TRABECULAR)).frontier()) == 3


@pytest.mark.parametrize(
    ("tissue", "energy", "rate", "pieces"),
    [
        (Tissue.CORTICAL, 500, 100, 6),
        (Tissue.CORTICAL, 500, 1000, 32),
        (Tissue.CORTICAL, 500, 3000, 40),
        (Tissue.CORTICAL, 20, 3000, 6),
        (Tissue.SOFT, 500, 1000, 6),
        (Tissue.TRABECULAR, 500, 1000, 3),
        (Tissue.TRABECULAR, math.nan, 1000, 6),
        (Tissue.CORTICAL, 500, 0, 6),
        (Tissue.CORTICAL, 1e300, 1e300, 40),
    ],
)
def test_gradys_count(tissue, energy, rate, pieces):
    assert count_by_energy(0.001, energy, rate, tissue, FractureSettings()) == pieces


def test_the_count_by_size():
    assert [count_by_size(half, FractureSettings()) for half in (0.01, 0.5, 1, 9)] == [
        6,
        14,
        28,
        40,
    ]


def test_the_skin_keeps_its_attributes_and_materials():
    box = trimesh.creation.box().subdivide()
    points = box.vertices
    colours = np.column_stack([(points + 0.5) * 254, np.full(len(points), 255)])
    meshes = [
        make_mesh(
            points,
            faces,
            normals=[(0.6, 0, -0.8)] * len(points),
            uvs=points[:, :2],
            colours=colours,
        )
        for faces in (box.faces[:20], box.faces[20:])
    ]
    for mesh in meshes:
        mesh.vertices["uv2"] = points[:, 1:]
    model = model_of((meshes[0], Material(name="a")), (meshes[1], Material(name="b")))
    whole = fragment_of(
        box_cell([-0.5] * 3, [0.5] * 3), finish(root_fragments.skin_of(model, np.eye(3)))
    )
    areas = {"a": 0, "b": 0}
    for fragment in tree_of([whole]).frontier():
        piece = piece_of([fragment], PLAIN._replace(materials=model.materials))
        for mesh, material in zip(piece.model.meshes, piece.model.materials, strict=True):
            if material.name != "inside":
                places, vertices = mesh.positions + piece.centre, mesh.vertices
                assert vertices["uv"] == pytest.approx(places[:, :2], abs=1e-5)
                assert vertices["uv2"].astype(float) == pytest.approx(places[:, 1:], abs=5e-4)
                assert vertices["colour"][:, :3] == pytest.approx((places + 0.5) * 254, abs=0.6)
                assert np.allclose(unpack_normals(vertices["normal"]), (0.6, 0, -0.8), atol=1e-3)
                areas[material.name] += trimesh.Trimesh(places, mesh.faces).area
    assert areas == pytest.approx({"a": 2.5, "b": 3.5})


@pytest.mark.parametrize("seed", range(10))
def test_relief_and_softening_change_only_the_looks(seed):
    for fragment in tree_of(roots(), 6, seed).frontier():
        before, flat = fragment.cell.vertices.copy(), piece_of([fragment], PLAIN)
        rough = piece_of([fragment], PLAIN._replace(relief=0.3))
        soft = piece_of([fragment], PLAIN._replace(relief=0.3, soften=0.5))
        assert (fragment.cell.vertices == before).all()
        assert (flat.hull == soft.hull).all() and flat.volume == soft.volume
        assert soft.model.triangles == 4 * rough.model.triangles > 4 * flat.model.triangles
        assert 0.5 < drawn_volume(soft.model) / drawn_volume(rough.model) < 1
        rims, crumpled = ({*map(tuple, p.model.meshes[-1].positions)} for p in (flat, rough))
        assert rims < crumpled
        for piece in (flat, rough, soft):
            meshes = piece.model.meshes
            assert sum(len(mesh.vertices) for mesh in meshes) < 2 * piece.model.triangles
            drawn = trimesh.util.concatenate(
                [trimesh.Trimesh(m.positions, m.faces) for m in meshes]
            )
            drawn.merge_vertices(digits_vertex=6)
            assert drawn.is_watertight and drawn.is_winding_consistent


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda points, faces: (points, faces[:3]), "at least 4 faces"),
        (lambda points, faces: (points[:5], faces), "does not exist"),
        (lambda points, faces: (points, faces[:, [0, 1, 1]]), "degenerate"),
        (lambda points, faces: (points * ([[0.1]] + [[1]] * 7), faces), "not convex"),
        (lambda points, faces: (points, faces[:, ::-1]), "not convex"),
        (lambda points, faces: (points * (1, 0, 1), faces), "no volume"),
    ],
)
def test_a_bad_cell_is_refused(spoil, complaint):
    box = trimesh.creation.box()
    assert fragment_of(checked_cell(box.vertices, box.faces)).volume == pytest.approx(1)
    with pytest.raises(WorldbridgeError, match=complaint):
        checked_cell(*spoil(np.array(box.vertices), np.array(box.faces)))


@pytest.mark.parametrize("size", [(1, 3, 0.5), (-1, 3, 0.5)])
def test_a_stretched_skins_normals_still_face_straight_out(size):
    (ball,) = roots("sphere", size)
    (mesh,) = piece_of([ball], PLAIN).model.meshes
    expected = mesh.positions / np.square(size)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert np.allclose(unpack_normals(mesh.vertices["normal"]), expected, atol=2e-3)
