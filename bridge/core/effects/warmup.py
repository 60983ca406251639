"""Small examples that compile or load the effects' kernels."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from worldbridge.base.vectors import ONE, ZERO
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.decals import projector
from worldbridge.core.effects.decals.atlas import atlas
from worldbridge.core.effects.fracture import bonds, proxies, root_fragments
from worldbridge.core.effects.fracture.cutting import cut
from worldbridge.core.effects.fracture.fragment import checked_cell
from worldbridge.core.effects.fracture.meshing import PieceStyle, piece_of
from worldbridge.core.effects.settings import FractureSettings
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives


@cache
def warm_up_decals() -> None:
    atlas()
    rows = projector.project(np.zeros((1, 3, 3)), projector.projection_box(ZERO, 0.0, ONE))
    projector.pack_vertices(rows, ZERO, (0.0, 0.0, 1.0, 1.0), (0, 0, 0, 0), (0.0, 1.0), False)


@cache
def warm_up_fracture() -> None:
    for _ in _break_a_box():
        pass


def _break_a_box() -> Iterator[object]:
    box = model_of((primitives.mesh_of(Shape("box")), Material()))
    skin = yield from root_fragments.skin_of(box, np.eye(3))
    root_fragments.anchor_sheets(skin)
    halves = [proxies.box_cell((x, -0.5, -0.5), (x + 0.5, 0.5, 0.5)) for x in (-0.5, 0.0)]
    roots = yield from root_fragments.roots_of(halves, skin)
    tree = yield from cut(roots, 3, 0, FractureSettings())
    yield from bonds.bonds_of(tree.frontier())
    for soften in (0.0, 0.5):
        piece_of(roots, PieceStyle(box.materials, Material(), soften=soften))
    (ball,) = proxies.cells_of_shape(Shape("sphere"), np.ones(3))
    checked_cell(ball.vertices, ball.corners.reshape(-1, 3))
