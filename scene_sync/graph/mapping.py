"""The parts of a material's mapping that wait for its model or its image to load."""

from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.texture import Texture


def cropped(use: TextureUse, texture: Texture) -> TextureUse:
    """Turns a crop into a transform. It keeps half a pixel clear of the pixels around it."""
    if use.crop is None:
        return use
    left, top, width, height = use.crop
    across = texture.width or texture.side
    down = across / texture.aspect
    wide, u = ((width - 1) / across, (left + 0.5) / across) if width > 0 else (1, 0)
    high, v = ((height - 1) / down, (top + 0.5) / down) if height > 0 else (1, 0)
    return structs.replace(use, crop=None, transform=(wide, 0, u, 0, high, v))


def projected_from_mesh(material: Material, part: NDArray[Any], box: NDArray[Any]) -> Material:
    """Makes a projection start from a part's mesh. `box` is what fills the entity's size."""
    low, high = box
    to_box = np.column_stack([part[:, :3], part[:, 3] - (low + high) / 2])
    return projected_after(material, to_box / np.where(high - low > 1e-7, high - low, 1)[:, None])


def projected_after(material: Material, first: NDArray[Any]) -> Material:
    """The material, with a 3 × 4 matrix applied to points before its projection."""
    if material.projection is None:
        return material
    matrix = np.reshape(material.projection.matrix, (3, 4)) @ np.vstack([first, (0, 0, 0, 1)])
    projection = structs.replace(material.projection, matrix=tuple(matrix.ravel().tolist()))
    return structs.replace(material, projection=projection)
