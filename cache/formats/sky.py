"""Skyboxes in any common layout, as one equirectangular panorama.

The panorama's middle column faces +Z, its first and last -Z, and its top row is straight up.
"""

import numpy as np
from PIL import Image

from worldbridge.cache.types.texture import SIZE_CLASSES

# For each ratio of width to height: the grid, and the cells of +X, -X, +Y, -Y, +Z and -Z.
_STRIP = [(0, row) for row in range(6)]
_LAYOUTS = {
    (1, 6): _STRIP,
    (6, 1): [(row, column) for column, row in _STRIP],
    (4, 3): [(2, 1), (0, 1), (1, 0), (1, 2), (3, 1), (1, 1)],
    (3, 4): [(2, 1), (0, 1), (1, 0), (1, 2), (1, 3), (1, 1)],
}
# Seen from inside, with the front of the cross towards -Z: each face's right and down.
_RIGHT = np.array([(0, 0, 1), (0, 0, -1), (1, 0, 0), (1, 0, 0), (-1, 0, 0), (1, 0, 0)], np.float32)
_DOWN = np.array(
    [(0, -1, 0), (0, -1, 0), (0, 0, -1), (0, 0, 1), (0, -1, 0), (0, -1, 0)], np.float32
)


def strip_of_cube(faces: Image.Image) -> Image.Image:
    """Turns a column of OpenGL's six faces, which are mirrored, into a strip seen from inside."""
    stack = np.split(np.asarray(faces), 6)
    turned = [face[::-1] if n in (2, 3) else face[:, ::-1] for n, face in enumerate(stack)]
    return Image.fromarray(np.concatenate(turned))


def as_panorama(image: Image.Image, widest: int = SIZE_CLASSES[-1]) -> Image.Image:
    grid = next((g for g in _LAYOUTS if image.width * g[1] == image.height * g[0]), None)
    if grid is None:
        return image.convert("RGB")
    side = image.width // grid[0]
    width = min(4 * side, widest)
    across = (np.arange(width, dtype=np.float32) + 0.5) / width * 2 * np.pi
    down = (np.arange(width // 2, dtype=np.float32)[:, None] + 0.5) / (width // 2) * np.pi
    rays = np.stack(
        np.broadcast_arrays(
            np.sin(down) * np.sin(across), np.cos(down), -np.sin(down) * np.cos(across)
        ),
        axis=-1,
    )
    axis = np.abs(rays).argmax(axis=-1)
    major = np.take_along_axis(rays, axis[..., None], axis=-1)
    face = axis * 2 + (major[..., 0] < 0)
    rays /= np.abs(major)
    x, y = (rays * _RIGHT[face]).sum(axis=-1), (rays * _DOWN[face]).sum(axis=-1)
    if grid == (3, 4):  # the face at the foot of an upright cross is upside down
        x, y = np.where(face == 4, -x, x), np.where(face == 4, -y, y)
    corner = np.array(_LAYOUTS[grid])[face] * side
    columns, rows = (np.clip(((v + 1) / 2 * side).astype(int), 0, side - 1) for v in (x, y))
    pixels = np.asarray(image.convert("RGB"))
    return Image.fromarray(pixels[corner[..., 1] + rows, corner[..., 0] + columns])
