"""Translates an Overte entity into one of ours, whether it came from a file or from a domain."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO, Quat
from worldbridge.cache.net import urls
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import NO_PARENT, VISITOR_KEY, Entity, Viewpoint
from worldbridge.scene_sync.components.motion import Motion
from worldbridge.scene_sync.components.physics import Body, Grabbable
from worldbridge.scene_sync.components.triggers import Click, Teleport, Travel, Trigger
from worldbridge.scene_sync.components.visuals import MaterialOverride
from worldbridge.scene_sync.overte.grab.rules import simulated
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.sounds import sound_of
from worldbridge.scene_sync.overte.viewpoints import link_destination, viewpoint_of
from worldbridge.scene_sync.overte.visuals import Fields, VisualInput, visual_fields
from worldbridge.scene_sync.owf.extension import apply_extension

VISITOR_ID = b"\xff" * 16
"""The parent that stands for the visitor. Overte uses 1, which a hand-written export may too."""

_SMALLEST = 0.001
_VISITOR_BIT = 8
_LINK_REACH = 50.0
_LEAST_ACCELERATION = 0.01
_COLLIDERS: dict[str, Any] = {
    "none": "none",
    "box": "box",
    "sphere": "sphere",
    **dict.fromkeys(("static-mesh", "compound", "simple-compound"), "drawn"),
}


@dataclass(frozen=True)
class TranslationContext:
    """What an entity's references are relative to."""

    base: str
    """The URL that its assets are relative to."""
    address: str
    """The world's address without a path, for links to its named spots."""
    warn: Callable[[str], None]
    paths: dict[str, str] = field(default_factory=dict)
    server_mixes: bool = False
    """Whether a server plays the world's sounds into an audio mixer's stream."""
    runs_scripts: bool = False
    lacking_scripts: set[bytes] = field(default_factory=set)
    """The entities whose scripts could not be loaded."""
    simulates: bool = False
    """Whether we simulate what can be thrown from the start, since nobody else is there to."""


def key_of(identity: bytes) -> int:
    if identity == VISITOR_ID:
        return VISITOR_KEY
    return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest()) >> 1


def id_text(identity: bytes) -> str:
    digits = identity.hex()
    return f"{{{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}}}"


def translate(
    identity: bytes,
    kind: str,
    values: Properties,
    motion: Motion | None,
    overrides: Sequence[MaterialOverride],
    context: TranslationContext,
    *,
    grabbable: Grabbable | None = None,
    ours: bool = False,
) -> Entity:
    """With `ours`, we simulate the entity if it is dynamic."""
    x, y, z = values["dimensions"]
    size = x, y, z = max(x, _SMALLEST), max(y, _SMALLEST), max(z, _SMALLEST)
    u, v, w = values["registrationPoint"]
    parent = values["parentID"]
    fields: Fields = {"size": size, "offset": (x * (0.5 - u), y * (0.5 - v), z * (0.5 - w))}
    scripted = context.runs_scripts and identity not in context.lacking_scripts
    given = VisualInput(values, size, context.base, overrides, scripted, context.warn)
    visuals = visual_fields(kind, given)
    drawn = "geometry" in visuals or "text" in visuals
    solid = _collider(kind, values), values["friction"], values["restitution"]
    body = _body(*solid) if drawn else None
    entity = Entity(
        key=key_of(identity),
        id=id_text(identity),
        name=values["name"],
        kind=kind.lower(),
        parent=key_of(parent) if parent else NO_PARENT,
        position=values["position"],
        rotation=maths.normalised(values["rotation"]),
        visible=values["visible"],
        own_visibility=True if parent else None,
        only_in_zones=tuple(map(key_of, values["renderWithZones"])) or None,
        no_shadow=None if values["canCastShadow"] else True,
        billboard=mode if (mode := values["billboardMode"]) in ("yaw", "full") else None,
        motion=motion,
        sound=sound_of(values, context.base, context.server_mixes) if kind == "Sound" else None,
        triggers=_link(values["href"], context) if values["href"] else None,
        body=simulated(body, values) if ours else body,
        grabbable=grabbable,
        **(fields | visuals),
    )
    if "worldbridge" in values["userData"]:
        return _extended(entity, values["userData"], context)
    return entity


def motion_of(values: Properties, age: float, parent_rotation: Callable[[], Quat]) -> Motion | None:
    """The entity's motion. Overte's acceleration is in world space, and ours in the parent's."""
    if values["velocity"] == ZERO and values["angularVelocity"] == ZERO:
        return None
    acceleration = values["acceleration"]
    if (
        values["velocity"] == ZERO
        or maths.dot(acceleration, acceleration) <= _LEAST_ACCELERATION**2
    ):
        acceleration = ZERO
    elif values["parentID"]:
        acceleration = maths.rotate(maths.inverse(parent_rotation()), acceleration)
    return Motion(
        values["velocity"],
        values["angularVelocity"],
        acceleration,
        min(max(values["damping"], 0.0), 1.0),
        min(max(values["angularDamping"], 0.0), 1.0),
        min(max(age, 0.0), 1.0),
    )


def _collider(kind: str, values: Properties) -> str:
    if values["collisionless"] or not values["collisionMask"] & _VISITOR_BIT:
        return "none"
    if kind == "Model":
        return str(_COLLIDERS.get(values["shapeType"], "hull"))
    return "drawn" if "shape" in values else "none"


@lru_cache(maxsize=1024)
def _body(collider: Any, friction: float, restitution: float) -> Body:
    """The entity's body while we do not simulate it."""
    if collider == "none":
        return Body(collider="none")
    friction, restitution = min(max(friction, 0.0), 10.0), min(max(restitution, 0.0), 1.0)
    return Body(collider=collider, friction=friction, restitution=restitution, while_hidden=True)


def _link(href: str, context: TranslationContext) -> tuple[Trigger, ...] | None:
    found = viewpoint_of(context.paths.get(href, "")) or link_destination(href, context.address)
    if isinstance(found, Viewpoint):
        return (Trigger(Click(_LINK_REACH), Teleport(found.position)),)
    return (Trigger(Click(_LINK_REACH, f"Go to {href[:80]}"), Travel(found)),) if found else None


def _extended(entity: Entity, user_data: str, context: TranslationContext) -> Entity:
    try:
        value = json.loads(user_data)["worldbridge"]
    except (ValueError, RecursionError):
        context.warn(f"{entity.name or entity.id}: its userData is not valid JSON")
        return entity
    except (KeyError, TypeError):
        return entity
    return apply_extension(
        entity, value, lambda path: AssetRef(urls.resolve(context.base, path)), context.warn
    )
