"""Turns the scene graph into a trimesh scene, with a node for each entity and each model node."""

from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh
from msgspec.structs import replace
from numpy.typing import NDArray
from trimesh.util import unique_name

from worldbridge.cache.types.matrices import composed
from worldbridge.cache.types.model import Model
from worldbridge.export.geometry import Geometries
from worldbridge.export.gltf import ExportedScene
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import POSITION, ROTATION, SCALE

_IDENTITY = np.eye(4)


def to_trimesh(scene: Scene, warn: Callable[[str], None]) -> trimesh.Scene:
    """Returns what is shown, leaving out text, placeholders, pointers and the like."""
    scene.update()
    builder = _Builder(scene, warn)
    for slot in scene.served_slots().tolist():
        if scene.shown[slot]:
            builder.add_entity(slot)
    for slot in np.flatnonzero(scene.alive & scene.shown & (scene.key < 0)).tolist():
        model = scene.values["geometry"][slot]
        if isinstance(model, Model) and not model.skeleton:  # a broken piece, and not a person
            builder.add_entity(slot)
    return builder.result


class _Builder:
    def __init__(self, scene: Scene, warn: Callable[[str], None]) -> None:
        self._scene, self._geometries = scene, Geometries(warn)
        self.result = ExportedScene()
        self.result.graph.repair_rigid = None  # it would round a scale that is nearly 1
        self._entity_nodes: dict[int, str] = {}
        self._geometry_names: dict[tuple[Any, ...], str] = {}
        self._node_counts: dict[str, int] = {}
        self._geometry_counts: dict[str, int] = {}
        self._node_names = {self.result.graph.base_frame}

    def add_entity(self, slot: int) -> str:
        """Adds an entity and its ancestors, unless they are there, and returns its node."""
        if slot in self._entity_nodes:
            return self._entity_nodes[slot]
        scene = self._scene
        above, pose = int(scene.links[slot, PARENT]), scene.pose[slot]
        parent = self.add_entity(above) if above >= 0 else self.result.graph.base_frame
        name = scene.values["name"][slot] or scene.values["kind"][slot]
        matrix = composed(pose[POSITION], pose[ROTATION], pose[SCALE])
        fit = composed(scene.fit[slot, 1], (0, 0, 0, 1), scene.fit[slot, 0])
        renderable = scene.renderables.of(slot)
        model, drawn = renderable.model, scene.shown[slot] and renderable.solid
        if drawn and _is_one_mesh(model) and not scene.children(slot):
            geometry = self._geometry(slot, model, model.parts[0], name)
            node = self._add_node(name, parent, matrix @ fit, geometry)
        else:
            node = self._add_node(name, parent, matrix)
            if drawn and (fit == _IDENTITY).all():
                self._add_model(slot, model, name, node)
            elif drawn:  # children do not inherit the fit, so it needs a node of its own
                self._add_model(slot, model, name, self._add_node(f"{name} model", node, fit))
        self._entity_nodes[slot] = node
        return node

    def _add_model(self, slot: int, model: Model, name: str, root: str) -> None:
        """Adds the parts under their nodes. A baked model has matrices only for its parts."""
        parts_of = np.bincount(model.parts["node"] + 1, minlength=len(model.node_names) + 1)[1:]
        branches = set(model.node_parents)
        nodes = {-1: root}

        def node_for(number: int) -> str:
            if number not in nodes:
                parent = node_for(model.node_parents[number])
                nodes[number] = self._add_node(model.node_names[number] or name, parent, _IDENTITY)
            return nodes[number]

        for part in model.parts:
            number = int(part["node"])
            own = (model.node_names[number] if number >= 0 else "") or name
            if number >= 0 and parts_of[number] == 1 and number not in branches:
                label, parent = own, node_for(model.node_parents[number])
            else:
                label, parent = f"{own} mesh", node_for(number)
            matrix = np.vstack([part["matrix"], _IDENTITY[3]])
            self._add_node(label, parent, matrix, self._geometry(slot, model, part, own))

    def _add_node(
        self, name: str, parent: str, matrix: NDArray[Any], geometry: str | None = None
    ) -> str:
        name = unique_name(name, self._node_names, self._node_counts)
        self._node_names.add(name)
        drawn = {"geometry": geometry} if geometry else {}
        self.result.graph.update(name, parent, matrix=matrix, **drawn)
        return name

    def _geometry(self, slot: int, model: Model, part: np.void, name: str) -> str:
        """Returns the name of a part's geometry, which all parts that look the same share."""
        mesh, material = model.meshes[part["mesh"]], model.materials[part["material"]]
        if material.tinted:
            colour = self._scene.colour[slot] * material.colour
            material = replace(material, colour=tuple(colour.tolist()))
        if (key := (mesh, material, model.textures)) not in self._geometry_names:
            name = unique_name(name, self.result.geometry, self._geometry_counts)
            self.result.geometry[name] = self._geometries.make(*key)
            self._geometry_names[key] = name
        return self._geometry_names[key]


def _is_one_mesh(model: Model) -> bool:
    """Whether it is a single mesh as it stands, with no named nodes."""
    parts = model.parts
    return len(parts) == 1 and not model.node_names and (parts["matrix"] == _IDENTITY[:3]).all()
