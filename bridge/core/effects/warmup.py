"""Small examples that compile or load the effects' kernels. See `core/kernel_warmup.py`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from worldbridge.base.vectors import ONE, ZERO
from worldbridge.cache.processing import connectivity
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import model_of
from worldbridge.core.effects.decals import projector
from worldbridge.core.effects.decals.atlas import atlas
from worldbridge.core.effects.fracture import bonds, proxies, root_fragments
from worldbridge.core.effects.fracture.cutting import cut
from worldbridge.core.effects.fracture.fragment import checked_cell
from worldbridge.core.effects.fracture.meshing import PieceStyle, piece_of
from worldbridge.core.effects.settings import FractureSettings
from worldbridge.core.kernel_warmup import KernelWarmup, compile_and_stamp, stamp_of
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

Part = Literal["decals", "fracture"]


@cache
def warmup_of(part: Part) -> KernelWarmup:
    """Returns the warm-up that all worlds share, so that leaving one does not restart it."""
    return KernelWarmup(_WARMUPS[part](), _stamp(part), f"{__name__}:compile_{part}")


def _warm_up_decals() -> Iterator[object]:
    yield atlas()
    yield (rows := projector.project(np.zeros((1, 3, 3)), projector.projection_box(ZERO, 0.0, ONE)))
    yield projector.pack_vertices(rows, ZERO, (0.0, 0.0, 1.0, 1.0), (0, 0, 0, 0), (0.0, 1.0), False)


def _warm_up_fracture() -> Iterator[object]:
    box = model_of((primitives.mesh_of(Shape("box")), Material()))
    skin = yield from root_fragments.skin_of(box, np.eye(3))
    root_fragments.anchor_sheets(skin)
    yield skin
    halves = [proxies.box_cell((x, -0.5, -0.5), (x + 0.5, 0.5, 0.5)) for x in (-0.5, 0.0)]
    roots = yield from root_fragments.roots_of(halves, skin)
    tree = yield from cut(roots, 3, 0, FractureSettings())
    yield from bonds.bonds_of(tree.frontier())
    for soften in (0.0, 0.5):
        yield piece_of(roots, PieceStyle(box.materials, Material(), soften=soften))
    (ball,) = proxies.cells_of_shape(Shape("sphere"), np.ones(3))
    yield checked_cell(ball.vertices, ball.corners.reshape(-1, 3))


_WARMUPS = {"decals": _warm_up_decals, "fracture": _warm_up_fracture}


def _stamp(part: Part) -> Path:
    sources = [Path(connectivity.__file__), *sorted((Path(__file__).parent / part).glob("*.py"))]
    return stamp_of(part, projector.pack_vertices, sources)


def compile_decals(_: object) -> None:
    compile_and_stamp(_warm_up_decals(), _stamp("decals"))


def compile_fracture(_: object) -> None:
    compile_and_stamp(_warm_up_fracture(), _stamp("fracture"))
