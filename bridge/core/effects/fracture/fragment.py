"""A fragment: one closed convex cell, and the part of the drawn skin that goes with it."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.mesh import bounds_of
from worldbridge.core.effects.fracture.polygons import (
    Floats,
    Polygons,
    farthest_ahead,
    mass_of,
    planes_of,
    polygons_of,
    split,
)

# The columns of a skin's vertices. Planes test the anchor, which is the position except in a
# sheet: there all share one, so that no cut ever divides it.
ANCHOR, POSITION, NORMAL, UV, UV2, COLOUR, SKIN_COLUMNS = 0, 3, 6, 9, 11, 13, 17
NO_SKIN = polygons_of(np.empty((0, SKIN_COLUMNS)), np.empty((0, 3)))
_LEAST_VOLUME = 1e-13
_MOST_CONVEXITY_TESTS = 100_000


class Face(IntEnum):
    """The tag of a cell's face. All but `OUTER` are drawn as caps."""

    OUTER = 0
    SEAM = 1
    """Where two root cells meet."""
    BORE = 2
    CUT = 3
    TENSION = 4
    COMPRESSION = 5


class Fragment(NamedTuple):
    cell: Polygons
    skin: Polygons
    """The drawn triangles in the cell. Their tags are material numbers."""
    volume: float
    centre: Vec3
    root: int = 0

    @property
    def size(self) -> int:
        """The number of faces, from which the cost of work on it is estimated."""
        return len(self.cell.tags) + len(self.skin.tags)


def fragment_of(cell: Polygons, skin: Polygons = NO_SKIN, root: int = 0) -> Fragment:
    return Fragment(cell, skin, *mass_of(cell.vertices, cell.corners, cell.starts), root)


def divide(
    whole: Fragment, normal: Floats, offset: float, face: Face
) -> tuple[Fragment, Fragment] | None:
    """Returns the parts in front of the plane and behind it, or None if it misses the cell."""
    front, back = split(whole.cell, normal, offset, face.value)
    if not (len(front.tags) and len(back.tags)):
        return None
    front_skin, back_skin = split(whole.skin, normal, offset)
    halves = fragment_of(front, front_skin, whole.root), fragment_of(back, back_skin, whole.root)
    return halves if min(halves[0].volume, halves[1].volume) > _LEAST_VOLUME else None


def checked_cell(points: NDArray[Any], faces: NDArray[Any]) -> Polygons:
    """Makes a cell from a mesh. Raises WorldbridgeError unless it is a convex solid."""
    if len(faces) < 4 or faces.shape[1] < 3:
        raise WorldbridgeError("a cell needs at least 4 faces of at least 3 corners")
    if faces.min() < 0 or faces.max() >= len(points) or not np.isfinite(points).all():
        raise WorldbridgeError("a cell has a corner that does not exist")
    if (faces == np.roll(faces, 1, axis=1)).any():
        raise WorldbridgeError("a cell has a degenerate face")
    cell = polygons_of(points, faces)
    tolerance = 1e-4 * max(1.0, float(np.linalg.norm(np.ptp(bounds_of(points), axis=0))))
    # A fine hull is sampled, since trying every corner against every face would miss a frame.
    sample = cell.vertices[:: len(points) * len(faces) // _MOST_CONVEXITY_TESTS + 1]
    if farthest_ahead(sample.copy(), planes_of(*cell[:3]), tolerance**2) > tolerance:
        raise WorldbridgeError("a cell is not convex")
    if not mass_of(*cell[:3])[0] > 0:
        raise WorldbridgeError("a cell has no volume")
    return cell
