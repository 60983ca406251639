"""The entities that show words: Text, and Web, whose page is never fetched."""

from typing import Any

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.visuals import Text, TextEffect
from worldbridge.scene_sync.overte.appearance import rgba_of
from worldbridge.scene_sync.overte.properties import Properties

_ACROSS: dict[str, Any] = {"center": "centre", "right": "right"}
_DOWN: dict[str, Any] = {"center": "centre", "bottom": "bottom"}
_EFFECTS: dict[str, tuple[Any, float]] = {
    "outline": ("hollow", 0.32),
    "outline fill": ("outline", 0.32),
    "shadow": ("shadow", 0.4),
}
"""Our name for each, and how many lines it reaches for a thickness of 1."""
_LONGEST_ADDRESS = 120
_WEB_PANEL, _WEB_WORDS = (32, 36, 44), (220, 226, 235)


def text_fields(values: Properties) -> dict[str, Any]:
    text = Text(
        values["text"],
        values["lineHeight"],
        rgba_of(values["backgroundColor"], values["backgroundAlpha"]),
        _ACROSS.get(values["alignment"], "left"),
        _DOWN.get(values["verticalAlignment"], "top"),
        (values["leftMargin"], values["topMargin"], values["rightMargin"], values["bottomMargin"]),
        on_top=values["renderLayer"] != "world",
        effect=_effect(values),
    )
    return {"text": text, "colour": rgba_of(values["textColor"], values["textAlpha"])}


def web_fields(values: Properties, size: Vec3) -> dict[str, Any]:
    """A panel with the page's address. Its query is left out, since that may hold a token."""
    address = values["sourceUrl"].strip().partition("?")[0]
    if len(address) > _LONGEST_ADDRESS:
        address = address[: _LONGEST_ADDRESS - 1] + "…"
    line = min(size[0] / 20, size[1] / 7)
    text = Text(
        f"Web page\n{address}",
        line,
        rgba_of(_WEB_PANEL, values["alpha"]),
        "centre",
        "centre",
        (line / 2,) * 4,
        on_top=values["renderLayer"] != "world",
    )
    return {"text": text, "colour": rgba_of(_WEB_WORDS, values["alpha"])}


def _effect(values: Properties) -> TextEffect | None:
    if values["textEffect"] not in _EFFECTS:
        return None
    kind, reach = _EFFECTS[values["textEffect"]]
    colour = rgba_of(values["textEffectColor"], values["textAlpha"])
    return TextEffect(kind, colour, reach * min(max(values["textEffectThickness"], 0.0), 0.5))
