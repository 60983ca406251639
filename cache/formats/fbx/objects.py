"""The objects of an FBX file, and the connections between them."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx.tree import Record

PERCENT = "DeformPercent"
"""The property that says how far a blend shape channel is applied."""
_TEXT_PREFIXES = {"AnimationStack": "AnimStack"}
"""A text file puts an object's class before its name, and shortens some."""


@dataclass(eq=False)
class Object:
    id: int
    name: str
    record: Record
    properties: dict[str, list[Any]]
    """Its properties, including the file's defaults for its kind."""
    inputs: defaultdict[str, list[tuple["Object", str]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The objects connected to it, by kind, each with the property that it is connected to."""

    @property
    def kind(self) -> str:
        """Its subclass: `Mesh` for a Geometry, say, or `Skin` for a Deformer."""
        return str(self.record.values[2]) if len(self.record.values) > 2 else ""

    @property
    def children(self) -> list["Object"]:
        """The nodes below it. One that is connected to a property is only a target to aim at."""
        return list(dict.fromkeys(node for node, name in self.inputs["Model"] if not name))

    def deformers(self, kind: str) -> list["Object"]:
        return [found for found in self.all("Deformer") if found.kind == kind]

    def all(self, kind: str) -> list["Object"]:
        return [found for found, _ in self.inputs[kind]]

    def number(self, name: str, default: float) -> float:
        return float((self.properties.get(name) or [default])[0])

    def vector(self, name: str, default: float = 0.0) -> list[float]:
        values = self.properties.get(name, [])
        return [float(value) for value in values[:3]] if len(values) >= 3 else [default] * 3


def connect(root: Record, context: LoadContext) -> dict[int, Object]:
    """Returns the file's objects by id, with their connections. The scene's root is 0."""
    defaults = {
        kind.values[0]: kind.child("PropertyTemplate").properties()
        for kind in root.child("Definitions").all("ObjectType")
    }
    objects = {0: Object(0, "", Record("Root"), root.child("GlobalSettings").properties())}
    for record in root.child("Objects").children:
        if len(record.values) >= 2:
            name = str(record.values[1]).partition("\0")[0]
            name = name.removeprefix(f"{_TEXT_PREFIXES.get(record.name, record.name)}::")
            properties = defaults.get(record.name, {}) | record.properties()
            if record.values[0] in objects and record.name in ("Model", "Geometry"):
                context.warn(f"'{name}' has the id of another object, which was left out")
            objects[record.values[0]] = Object(record.values[0], name, record, properties)
    for link in root.child("Connections").children:
        _, source, target, *slot = link.values
        if source in objects and target in objects and source:
            found = objects[source]
            objects[target].inputs[found.record.name].append((found, str(slot[0]) if slot else ""))
    unused = (id for id in itertools.count() if id not in objects)
    for geometry in [found for found in objects.values() if found.record.name == "Geometry"]:
        for shape in geometry.record.all("Shape"):
            channel = _connect_inner_shape(geometry, shape, next(unused))
            objects[channel.id] = channel
    return objects


def _connect_inner_shape(geometry: Object, shape: Record, id: int) -> Object:
    """Gives a shape that FBX 2011 keeps inside its geometry the deformers of later versions."""
    name = str(shape.values[0])

    def deformer(kind: str) -> Object:
        percent = {PERCENT: [geometry.number(name, 0)]}
        return Object(id, name, Record("Deformer", [id, name, kind]), percent)

    blend, channel = deformer("BlendShape"), deformer("BlendShapeChannel")
    geometry.inputs["Deformer"].append((blend, ""))
    blend.inputs["Deformer"].append((channel, ""))
    channel.inputs["Geometry"].append((Object(id, name, shape, {}), ""))
    channel.inputs["AnimationCurveNode"] = [
        (curves, PERCENT)
        for curves, target in geometry.inputs["AnimationCurveNode"]
        if target == name
    ]
    return channel
