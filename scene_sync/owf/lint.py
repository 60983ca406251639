"""Warnings of values that have the right type, but cannot mean what their author meant.

The format has a viewer pass over what it does not know, so none of these is an error.
"""

from collections.abc import Collection
from typing import Any

from worldbridge.scene_sync.owf.behaviours import BEHAVIOURS, REFERENCES
from worldbridge.scene_sync.owf.shapes import FEWEST_SIDES, MOST_SIDES, SHAPES
from worldbridge.scene_sync.owf.values import Raw, Warn, variant

LIGHT_TYPES = ("directional", "point", "spot")
_ALPHA_MODES = ("opaque", "blend", "add", "multiply")
_COLOUR_KEYS = {"color", "colors", "background", "background_color", "ambient_color", "fog_color"}
_BRIGHTEST = 4.0
"""A channel may be somewhat brighter than white. One above this was meant as a byte."""


def lint_entity(raw: Raw, warn: Warn) -> None:
    """Checks an entity that has been read, so its values are of the right types."""
    match raw.get("shape"):
        case {"Prism": {"sides": int(sides)}} if not FEWEST_SIDES <= sides <= MOST_SIDES:
            warn(f"a prism has from {FEWEST_SIDES} to {MOST_SIDES} sides, and cannot have {sides}")
    if material := raw.get("material"):
        lint_colours(material, "material", warn)
        if isinstance(mode := material.get("alpha_mode"), str):
            _check_choice(mode, _ALPHA_MODES, "material.alpha_mode", warn)
    if light := raw.get("light"):
        lint_colours(light, "light", warn)
        if (kind := light.get("light_type")) is not None:
            _check_choice(kind, LIGHT_TYPES, "light.light_type", warn)
    if mesh := raw.get("mesh_asset"):
        for index, node in enumerate(mesh.get("node_overrides") or ()):
            lint_colours(node, f"mesh_asset.node_overrides[{index}]", warn)
        if (fallback := mesh.get("fallback")) is not None:
            _check_choice(variant(fallback)[0], SHAPES, "mesh_asset.fallback", warn)
    if (physics := raw.get("ext-physics")) and isinstance(
        collider := physics.get("collider"), dict
    ):
        for kind in collider:
            _check_choice(kind, ("sphere", "cuboid"), "ext-physics.collider", warn)
    for index, behaviour in enumerate(raw.get("behaviors") or ()):
        _lint_behaviour(behaviour, f"behaviors[{index}]", warn)


def lint_colours(owner: Any, where: str, warn: Warn) -> None:
    """Checks the colours among the keys of an object that has been read."""
    for key in owner.keys() & _COLOUR_KEYS if isinstance(owner, dict) else ():
        colours = owner[key] if key == "colors" else [owner[key]]
        if isinstance(colours, list) and any(map(_is_in_bytes, colours)):
            warn(f"{where}.{key} is far brighter than white: colours run from 0 to 1")


def _is_in_bytes(colour: Any) -> bool:
    return isinstance(colour, list) and any(
        isinstance(channel, int | float) and channel > _BRIGHTEST for channel in colour
    )


def _lint_behaviour(behaviour: Any, where: str, warn: Warn) -> None:
    name, body = variant(behaviour)
    _check_choice(name, BEHAVIOURS, where, warn)
    # The document has replaced each name that it knows with an id.
    if name in REFERENCES and isinstance(target := body.get(REFERENCES[name]), str):
        warn(f"{where}: its {REFERENCES[name]} is ignored: no entity is called {target}")


def _check_choice(given: str, choices: Collection[str], where: str, warn: Warn) -> None:
    if given not in choices:
        warn(f"{where} is ignored: {given or 'it'} is not one of {', '.join(choices)}")
