"""Joins several models into one."""

import numpy as np
from msgspec import structs

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.types.material import MAP_FIELDS, Material
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.texture import Texture


def merged(models: dict[str, Model], context: LoadContext) -> Model:
    """Returns the models at rest, each under a node of its name. A lone one is left as it is."""
    if len(models) == 1:
        return next(iter(models.values()))
    meshes: list[Mesh] = []
    materials: list[Material] = []
    textures: list[Texture] = []
    names: list[str] = []
    parents: list[int] = []
    all_parts = []
    for name, model in models.items():
        if model.clips or model.lights is not None:
            context.warn("it holds several models, so their animation and lights are left out")
        # A node or parent of -1 becomes the new node, which goes before the model's own.
        first_node = len(names) + 1
        parts = model.parts.copy()
        parts["mesh"] += len(meshes)
        parts["material"] += len(materials)
        parts["node"] += first_node
        parts["joint"] = parts["weight"] = -1
        all_parts.append(parts)
        names += [name, *model.node_names]
        parents += [-1, *(parent + first_node for parent in model.node_parents)]
        materials += [_renumbered(material, len(textures)) for material in model.materials]
        meshes += model.meshes
        textures += model.textures
    return Model(
        tuple(meshes),
        tuple(materials),
        np.concatenate(all_parts),
        tuple(textures),
        tuple(names),
        tuple(parents),
    )


def _renumbered(material: Material, first_texture: int) -> Material:
    moved = {
        name: structs.replace(use, source=use.source + first_texture)
        for name in MAP_FIELDS
        if (use := getattr(material, name)) and isinstance(use.source, int)
    }
    return structs.replace(material, **moved)
