"""The decals that an impact or a trigger asks for by name."""

import math
from typing import NamedTuple

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import Rgb
from worldbridge.cache.types.texture import srgb_bytes
from worldbridge.core.effects.decals.atlas import stain_picture
from worldbridge.core.effects.decals.layer import Decal, Group
from worldbridge.core.effects.decals.projector import projection_box

_FADING_SECONDS = 3.0


class Kind(NamedTuple):
    picture: str
    size: float
    colour: Rgb | None
    """None stands for the gore tier's colour."""
    opacity: int
    group: Group = Group.MARKS


KINDS = {
    "impact": Kind("impact", 0.3, (0.01, 0.01, 0.01), 200),
    "scorch": Kind("scorch", 1.0, (0.005, 0.004, 0.003), 220),
    "stain": Kind(stain_picture(16, 1), 0.4, None, 230),
    "pool": Kind("pool", 0.8, None, 240),
    "shadow": Kind("shadow", 0.8, (0.0, 0.0, 0.0), 100),
    "footprint": Kind("footprint", 0.3, (0.0, 0.0, 0.0), 127),
    "ring": Kind("ring", 1.0, (1.0, 1.0, 1.0), 255, Group.RINGS),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise WorldbridgeError(f"there is no decal of kind {name!r}; there are {', '.join(KINDS)}")
    return KINDS[name]


def colour_bytes(colour: Rgb, opacity: int) -> tuple[int, int, int, int]:
    red, green, blue = srgb_bytes(colour[:3]).tolist()
    return red, green, blue, opacity


def fade_times(time: float, seconds: float) -> tuple[float, float]:
    """Returns when a decal that appears at `time` starts to fade, and when it is gone."""
    return time + seconds - min(_FADING_SECONDS, seconds / 2), time + seconds


def mark(
    kind: Kind,
    point: Vec3,
    normal: Vec3,
    yaw: float,
    size: float,
    colour: Rgb,
    fade: tuple[float, float],
) -> Decal:
    if not (0 < size <= 100 and all(map(math.isfinite, (*point, yaw)))):
        raise WorldbridgeError("a decal needs a finite place, and a size above 0 and up to 100 m")
    box = projection_box(
        point, yaw, (size / 2, min(size / 2, 0.5), size / 2), maths.unit(normal, UP)
    )
    return Decal(kind.group, box, kind.picture, colour_bytes(colour, kind.opacity), fade)
