"""The lights that a model carries, and the unit of light."""

import math
from typing import Literal

import numpy as np

LUX = math.pi / 10_000
"""One lux, or one candela, in our units: 10,000 lux shows a facing matte colour in full."""

LightKind = Literal["directional", "point", "spot"]
LIGHT_KINDS: tuple[LightKind, ...] = ("directional", "point", "spot")
MOST_MODEL_LIGHTS = 1024

LIGHT = np.dtype(
    [
        ("kind", "<i4"),  # an index into LIGHT_KINDS
        ("node", "<i4"),
        ("position", "<f4", 3),  # in model space, at rest
        ("direction", "<f4", 3),  # the way the light travels, in the same space
        ("colour", "<f4", 3),  # linear, and multiplied by the intensity
        ("range", "<f4"),  # in the world's metres, however the model is scaled
        ("inner_angle", "<f4"),
        ("outer_angle", "<f4"),
    ]
)
