"""What things are made of, and how they are fixed in the world."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from worldbridge.cache.types.material import Rgb
from worldbridge.core.effects.fracture.cutting import Mode, Tissue
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene


class Substance(NamedTuple):
    """How a material breaks, and how it looks inside."""

    density: float
    inside: Rgb
    """The colour of its cut faces and its dust."""
    dyed: bool = False
    """Whether an untextured surface's colour runs all the way through."""
    relief: float = 1.0
    rounding: float = 0.0
    """This scales the setting `soften`, as `relief` scales `cap_relief`."""
    tissue: Tissue = Tissue.CORTICAL
    grain: Mode | None = None
    """How it fails under a blunt impact."""
    sparks: bool = False
    bleeds: bool = False


STONE = Substance(2400, (0.42, 0.40, 0.37), dyed=True, rounding=0.15, sparks=True)
SUBSTANCES = {
    "stone": STONE,
    "clay": Substance(1800, (0.55, 0.27, 0.14), relief=0.6),
    "wood": Substance(600, (0.62, 0.43, 0.22), grain=Mode.AXIAL),
    "glass": Substance(2500, (0.70, 0.88, 0.85), dyed=True, relief=0.0),
    "ice": Substance(920, (0.75, 0.88, 0.95), dyed=True, relief=0.4),
    "metal": Substance(7800, (0.55, 0.56, 0.58), dyed=True, relief=0.5, sparks=True),
    "bone": Substance(1900, (0.80, 0.74, 0.60), rounding=0.3),
    "spongy_bone": Substance(900, (0.75, 0.62, 0.48), relief=1.6, tissue=Tissue.TRABECULAR),
    "flesh": Substance(1050, (0.35, 0.02, 0.02), rounding=1.0, tissue=Tissue.SOFT, bleeds=True),
}


def lineage(scene: Scene, slot: int) -> Iterator[int]:
    """Yields the entity and then its ancestors, as far as they are placed."""
    while slot >= 0:
        yield slot
        slot = int(scene.links[slot, PARENT]) if scene.placed[slot] else -1


def inherited(scene: Scene, slot: int, component: str) -> Any:
    """Returns the entity's value of a component, or else its nearest ancestor's."""
    column = scene.values[component]
    return next((column[up] for up in lineage(scene, slot) if column[up] is not None), None)


def material_of(scene: Scene, slot: int) -> str:
    """Returns what an entity sounds like when it is hit, or an empty string if nothing says."""
    if is_liquid(scene, slot):
        return "water"
    breakable = inherited(scene, slot, "breakable")
    return str(breakable.material if breakable else inherited(scene, slot, "surface") or "")


def is_fixed(scene: Scene, slot: int) -> bool:
    """Whether neither physics nor animation moves the entity or any of its ancestors."""
    values = scene.values
    for up in lineage(scene, slot):
        body = values["body"][up]
        if body and body.kind == "dynamic":
            return False
        if values["behaviours"][up] or values["motion"][up] or values["billboard"][up]:
            return False
        if any(one.target in ("scale", "offset_y") for one in values["modulations"][up] or ()):
            return False
    return True


def is_liquid(scene: Scene, slot: int) -> bool:
    material = scene.values["material"][slot]
    return material is not None and bool(material.waves > 0)
