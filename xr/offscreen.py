"""Pictures for a flat screen or a file: their views, drawing them whole, and saving them."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.scene_sync.graph.frame import Layer
from worldbridge.xr.picture_formats import format_for
from worldbridge.xr.render.renderer import Renderer

EYE_SEPARATION = 0.063


def flat_view(head: Pose, width: int, height: int, fov: float, *, stereo: bool = False) -> View:
    """`fov` is vertical, and the size is that of each eye."""
    across = math.atan(math.tan(fov / 2) * width / height)
    right = maths.rotate(head.rotation, (EYE_SEPARATION / 2, 0.0, 0.0))
    eyes = tuple(
        Eye(
            Pose(maths.add(head.position, right, side), head.rotation),
            (-across, across, fov / 2, -fov / 2),
        )
        for side in ((-1, 1) if stereo else (0,))
    )
    return View(eyes, width, height)


def settled_pixels(renderer: Renderer, layers: Sequence[Layer], view: View) -> NDArray[np.uint8]:
    """Draws until nothing is left to upload, and returns that picture."""
    picture = renderer.draw(layers, view)
    while renderer.pending:
        renderer.draw(layers, view)
        picture = renderer.draw(layers, view)
    return picture.read()


def save(pixels: NDArray[np.uint8], path: Path) -> None:
    from PIL import Image

    kind = format_for(path)
    # Encoded first, so that a format that refuses the picture costs no file that was there.
    encoded = io.BytesIO()
    encoded.name = path.name  # some formats have variants that go by the name
    try:
        Image.fromarray(pixels[..., :3]).save(encoded, kind, quality=90, compress_level=3)
        path.write_bytes(encoded.getbuffer())
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise WorldbridgeError(f"cannot save the picture to {path}: {reason}") from None
