"""Compiles and loads the effects' kernels without stalling a frame.

Compiling takes many seconds, so a child process does it and leaves a stamp file beside Numba's
cache. This process then loads the kernels by running a small example, a step in each tick.
"""

import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numba
import numpy as np

from worldbridge.base.process import Child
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
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

Part = Literal["decals", "fracture"]


class KernelWarmup:
    """Loads one part's kernels now if they are compiled; if not, has a child compile them."""

    def __init__(self, part: Part) -> None:
        self._steps = _WARMUPS[part]()
        self._child: Child | None = None
        if _stamp(part).exists():
            for _ in self._steps:
                pass
        else:
            self._child = Child(f"{__name__}:compile_{part}")
            self._child.socket.close()

    def step(self) -> bool:
        """Advances the warm-up, and returns whether the kernels are ready. Call it in each tick."""
        if self._child and self._child.process.poll() is None:
            return False
        return next(self._steps, None) is None


@cache
def warmup_of(part: Part) -> KernelWarmup:
    """Returns the warm-up that all worlds share, so that leaving one does not restart it."""
    return KernelWarmup(part)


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
    """Returns the file that marks a part as compiled. Its name changes with the sources."""
    kernel: Any = projector.pack_vertices
    sources = [Path(connectivity.__file__), *sorted((Path(__file__).parent / part).glob("*.py"))]
    made_from = sys.version, numba.__version__, [path.stat().st_mtime for path in sources]
    return Path(kernel.stats.cache_path, f"{part}-{zlib.crc32(repr(made_from).encode()):x}.ready")


def _compile(part: Part) -> None:
    for _ in _WARMUPS[part]():
        pass
    with suppress(OSError):  # without the stamp, the next start merely asks a child again
        _stamp(part).touch()


def compile_decals(_: object) -> None:
    _compile("decals")


def compile_fracture(_: object) -> None:
    _compile("fracture")
