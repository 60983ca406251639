"""The named things that a viewer shows. Each change to them gives a message for the source."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import structs

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity
from worldbridge.scene_sync.python.messages import Change
from worldbridge.viewer.transforms import Matrix, placements_of, translation


class Content(NamedTuple):
    """What a node draws, and what it is made of."""

    entity: Entity = Entity()
    origin: Vec3 = ZERO
    """Where its model's origin lies in the node. Distant geometry is baked about its centre."""


class Part(NamedTuple):
    """A node of a trimesh scene, before it has its place among the viewer's names."""

    name: str
    parent: str | None
    matrix: Matrix
    content: Content


@dataclass(slots=True)
class _Node:
    key: int
    """Its entity's key. The next number is for the parent that a shearing matrix needs."""
    parent: str | None
    matrix: Matrix
    content: Content
    owner: str | None = None
    """The name under which its scene was added, if it came with one."""
    name_in_scene: str | None = None
    sheared: bool = False


class Nodes:
    def __init__(self, to_world: Matrix, limits: Limits) -> None:
        """`to_world` turns the user's units and up axis into the world's."""
        self._to_world, self._limits = to_world, limits
        self._nodes: dict[str, _Node] = {}
        self._children: defaultdict[str | None, set[str]] = defaultdict(set)
        self._keys = itertools.count(2, 2)

    def matrix_of(self, name: str) -> Matrix:
        return self._nodes[name].matrix if name in self._nodes else np.eye(4)

    def put(self, root: Part | None, parts: Sequence[Part]) -> Change:
        """Adds or replaces a root, and the parts beneath it, which come parents first.

        A name that stays keeps its key, so that its old model shows until the new one is whole.
        A part that replaces one of the same scene keeps the name that was given to that one.
        """
        owner = root.name if root else None
        old = {name for name in self._beneath(owner) if self._nodes[name].owner == owner}
        count = len(self._nodes) - len(old) + (owner not in self._nodes) + len(parts)
        self._limits.check("entities", count, "the viewer would hold {} parts")
        change, keys = Change(), {name: self._nodes[name].key for name in old}
        dropped = {name: self._pop(name) for name in old}
        if root:
            if node := self._nodes.get(root.name):
                node.matrix, node.content = root.matrix, root.content
            else:
                self._insert(root.name, _Node(next(self._keys), None, root.matrix, root.content))
            self._describe(root.name, change)
        names: dict[str | None, str | None] = {None: owner}
        former = {node.name_in_scene: name for name, node in dropped.items()}
        reserved = {former[part.name] for part in parts if part.name in former}
        for part in parts:
            name = former.pop(part.name, None) or self._free_name(part.name, owner, reserved)
            names[part.name] = name
            key = keys[name] if name in keys else next(self._keys)
            sheared = name in dropped and dropped.pop(name).sheared
            parent = names[part.parent]
            self._insert(
                name, _Node(key, parent, part.matrix, part.content, owner, part.name, sheared)
            )
            self._describe(name, change)
        for name, node in dropped.items():
            change.removed += [node.key, node.key + 1]
            change.removed += self._remove_all(self._beneath(name))
        # The children that stay are placed from their parent's origin, which may have changed.
        described = set(names.values())
        for each in described - {None}:
            for child in self._children.get(each, set()) - described:
                self._describe(child, change)
        return change

    def move(self, name: str, matrix: Matrix) -> Change:
        self._find(name).matrix = matrix
        change = Change()
        self._describe(name, change)
        return change

    def remove(self, name: str) -> Change:
        self._find(name)
        return Change(removed=self._remove_all([name, *self._beneath(name)]))

    def _free_name(self, name: str, owner: str | None, reserved: set[str]) -> str:
        while name in self._nodes or name in reserved:
            name = f"{owner}/{name}"
        return name

    def _find(self, name: str) -> _Node:
        if name not in self._nodes:
            raise WorldbridgeError(f"nothing in the viewer is called '{name}'")
        return self._nodes[name]

    def _beneath(self, name: str | None) -> list[str]:
        found = list(self._children.get(name, ()))
        for each in found:
            found += self._children.get(each, ())
        return found

    def _insert(self, name: str, node: _Node) -> None:
        self._nodes[name] = node
        self._children[node.parent].add(name)

    def _pop(self, name: str) -> _Node:
        node = self._nodes.pop(name)
        self._children[node.parent].remove(name)
        if not self._children[node.parent]:
            del self._children[node.parent]
        return node

    def _remove_all(self, names: list[str]) -> list[int]:
        keys = [self._pop(name).key for name in names]
        return [*keys, *(key + 1 for key in keys)]

    def _describe(self, name: str, change: Change) -> None:
        """Adds a node's entities, as they are now, to the change."""
        node = self._nodes[name]
        if node.parent is None:
            parent, matrix = NO_PARENT, self._to_world @ node.matrix
        else:
            above = self._nodes[node.parent]
            parent, matrix = above.key, node.matrix
            if any(above.content.origin):
                matrix = translation(np.negative(above.content.origin)) @ matrix
        entity, origin = node.content
        if any(origin):
            matrix = matrix @ translation(origin)
        *outer, own = placements_of(matrix)
        if outer:
            change.entities.append(Entity(key=node.key + 1, parent=parent, **outer[0]._asdict()))
            parent = node.key + 1
        elif node.sheared:
            change.removed.append(node.key + 1)
        node.sheared = bool(outer)
        change.entities.append(
            structs.replace(
                entity, key=node.key, id=name, name=name, parent=parent, **own._asdict()
            )
        )
