"""Subjects to cut, and audits of what comes of them."""

from collections import Counter

import numpy as np

from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.coroutines import finish
from worldbridge.core.effects.fracture import proxies, root_fragments
from worldbridge.core.effects.fracture.cutting import cut
from worldbridge.core.effects.fracture.fragment import POSITION, fragment_of
from worldbridge.core.effects.fracture.meshing import PieceStyle
from worldbridge.core.effects.fracture.polygons import planes_of
from worldbridge.core.effects.settings import FractureSettings
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

PLAIN = PieceStyle((Material(name="outside"),), Material(name="inside"))


def roots(kind="box", size=(1, 1, 1), **fields):
    shape, stretch = Shape(kind, **fields), np.diag(np.array(size, float))
    skin = finish(
        root_fragments.skin_of(model_of((primitives.mesh_of(shape), Material())), stretch)
    )
    cells = proxies.cells_of_shape(shape, np.abs(size))
    return finish(
        root_fragments.roots_of([root_fragments.stretched(cell, stretch) for cell in cells], skin)
    )


def cubes_in_a_row(count):
    cells = [proxies.box_cell((x, 0, 0), (x + 1, 1, 1)) for x in range(count)]
    return finish(root_fragments.roots_of(cells, fragment_of(cells[0]).skin))


def tree_of(fragments, target=14, seed=0, load=None, **settings):
    return finish(cut(fragments, target, seed, FractureSettings(**settings), load))


def rings(polygons):
    return [ring.tolist() for ring in np.split(polygons.corners, polygons.starts[1:-1])]


def skin_area(fragments):
    skins = (fragment.skin for fragment in fragments)
    return sum(planes_of(s.vertices[:, POSITION:].copy(), *s[1:3])[:, 4].sum() for s in skins)


def assert_sound(fragment):
    """Closed, manifold, wound one way, of genus 0, convex, and with some volume."""
    cell, faces = fragment.cell, rings(fragment.cell)
    edges = Counter((ring[i - 1], ring[i]) for ring in faces for i in range(len(ring)))
    assert all(count == 1 and edges[b, a] == 1 for (a, b), count in edges.items())
    assert len(cell.vertices) - len(edges) // 2 + len(faces) == 2
    turns = {(r[i - 1], r[i - 2]): r[i] for r in faces for i in range(len(r))}
    degrees = Counter(a for a, _ in edges)
    for vertex, first in dict(iter(edges)).items():
        neighbour, steps = turns[vertex, first], 1
        while neighbour != first:
            neighbour, steps = turns[vertex, neighbour], steps + 1
        assert steps == degrees[vertex], "the faces at a vertex are not one fan"
    planes = planes_of(*cell[:3])
    planes = planes[planes[:, 4] > 1e-8]
    assert (planes[:, :3] @ cell.vertices.T - planes[:, 3:4]).max() < 1e-4
    assert fragment.volume > 0


def drawn_volume(model):
    a, b, c = np.concatenate([mesh.positions[mesh.faces.T] for mesh in model.meshes], axis=1)
    return float((np.cross(a, b) * c).sum()) / 6
