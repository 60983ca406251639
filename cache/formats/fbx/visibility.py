"""Finds the nodes of an FBX scene that are not to be drawn."""

from collections.abc import Iterable

from worldbridge.cache.formats.fbx.objects import Object


def hidden_nodes(nodes: Iterable[Object], objects: Iterable[Object], blender: bool) -> set[Object]:
    """Returns the hidden nodes, and all but the finest level of each LOD group.

    `nodes` must have parents before their children.
    """
    left_out = {
        node
        for layer in objects
        if layer.kind == "DisplayLayer" and not layer.number("Show", 1)
        for node in layer.all("Model")
    }
    invisible: set[Object] = set()
    for node in nodes:
        if node.number("Visibility", 1) <= 0:
            invisible.add(node)
        # In Blender, hiding a parent, such as an armature, leaves its children in view.
        if node in invisible and not blender:
            invisible.update(c for c in node.children if c.number("Visibility Inheritance", 1))
        if node in left_out:
            left_out.update(node.children)
        elif any(owner.kind == "LodGroup" for owner in (node, *node.all("NodeAttribute"))):
            left_out.update(node.children[1:])
        if not node.number("Show", 1):
            invisible.add(node)  # only now, since its children do not inherit this
    return left_out | invisible
