"""glTF's directional, point and spot lights, from the extension KHR_lights_punctual."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.gltf.document import Document
from worldbridge.cache.formats.gltf.fields import Fields
from worldbridge.cache.formats.gltf.nodes import Nodes
from worldbridge.cache.types.light import LIGHT, LIGHT_KINDS, LUX, MOST_MODEL_LIGHTS

_EXTENSION = "KHR_lights_punctual"
_FAINTEST_LUX = 3.0
"""This much raises a black pixel by one step of 255, so a light ends where it gives less."""
_MOST_INTENSITY = 1e12


def read_lights(
    document: Document, nodes: Nodes, origin: NDArray[np.float64]
) -> NDArray[np.void] | None:
    """Returns the lights of the nodes that are shown, or None if there are none."""
    listed = Fields(document, "glTF", document.root).extension(_EXTENSION).get("lights")
    if not isinstance(listed, list):
        return None
    warn = document.context.warn
    rows: list[tuple[Any, ...]] = []
    for number, index in enumerate(nodes.shown):
        chosen = Fields.at(document, "nodes", index).extension(_EXTENSION).whole("light", -1)
        if chosen < 0:
            continue
        light = Fields(document, f"lights[{chosen}]", chosen < len(listed) and listed[chosen])
        if not light:
            warn(f"it refers to {light.path}, which is not there")
        elif light.get("type") not in LIGHT_KINDS:
            warn(f"{light.path} is not a directional, point or spot light, and was left out")
        elif not (np.abs(nodes.rest[index]) < 1e12).all():
            warn(f"{light.path} is on a node whose transform is not finite, and was left out")
        elif len(rows) == MOST_MODEL_LIGHTS:
            warn(f"only its first {MOST_MODEL_LIGHTS:,} lights shine")
            break
        elif row := _row(light, number, nodes.rest[index], origin):
            rows.append(row)
            if index in nodes.moving:
                warn("lights that its animations would move stay at rest")
    return np.array(rows, LIGHT) if rows else None


def _row(
    light: Fields, node: int, matrix: NDArray[np.float64], origin: NDArray[np.float64]
) -> tuple[Any, ...] | None:
    """Returns a light as a row of `LIGHT`, or None if it is dark."""
    intensity = min(light.number("intensity", 1), _MOST_INTENSITY)
    colour = np.clip(light.numbers("color", 1, 1, 1), 0, 1) * intensity
    if colour.max() <= 0:
        return None
    reach = math.sqrt(colour.max() / _FAINTEST_LUX)
    if (given := light.number("range", 0)) > 0:
        reach = min(given, reach)
    spot = light.part("spot")
    outer = min(max(spot.number("outerConeAngle", math.pi / 4), 0), math.pi / 2)
    inner = min(max(spot.number("innerConeAngle", 0), 0), outer)
    kind = LIGHT_KINDS.index(light.get("type"))
    return kind, node, matrix[:3, 3] - origin, -matrix[:3, 2], colour * LUX, reach, inner, outer
