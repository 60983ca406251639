"""Turns what a user gives a viewer into baked files, and the parts that draw them."""

import itertools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.maths import vec3
from worldbridge.base.vectors import ZERO
from worldbridge.cache.disk import prebaked
from worldbridge.cache.formats.builder import FARTHEST
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.processing.collision import chunks_of
from worldbridge.cache.processing.optimise import refine
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Breakable, Grabbable
from worldbridge.scene_sync.components.visuals import ModelRef, Playback
from worldbridge.settings import Settings
from worldbridge.viewer.nodes import Content, Part
from worldbridge.viewer.transforms import checked_matrix

_file_numbers = itertools.count()


class Baking:
    """The work for one `show` or `add`."""

    def __init__(self, folder: Path, settings: Settings, breakable: Breakable | None) -> None:
        self._folder, self._settings, self._breakable = folder, settings, breakable
        self.files: list[str] = []
        self.warnings: list[str] = []

    def content_of(self, thing: Any, name: str) -> tuple[Content | None, list[Part]]:
        """Returns what a lone geometry or a file draws, or else the parts of a scene."""
        import trimesh

        if isinstance(thing, str | os.PathLike):
            return Content(self._save(self._load(Path(thing)))), []
        if isinstance(thing, trimesh.Scene):
            return None, self._parts_of(thing)
        return self._bake(thing, name), []

    def discard(self) -> None:
        for name in self.files:
            prebaked.delete(self._folder, name)

    def _parts_of(self, scene: Any) -> list[Part]:
        forest, base = scene.graph.transforms, scene.graph.base_frame
        contents: dict[Any, Content] = {}

        def content_at(node: Any) -> Content:
            if (geometry := forest.node_data.get(node, {}).get("geometry")) not in scene.geometry:
                return Content()
            if geometry not in contents:
                contents[geometry] = self._bake(scene.geometry[geometry], str(node))
            return contents[geometry]

        # The base frame is a part only if it draws something.
        drawn = content_at(base).entity.geometry is not None
        parts = [Part(str(base), None, np.eye(4), content_at(base))] if drawn else []
        children, nodes = forest.children, [base]
        for parent in nodes:
            for node in (child for child in children.get(parent, ()) if child != base):
                given = forest.edge_data[parent, node].get("matrix", np.eye(4))
                above = str(parent) if drawn or parent != base else None
                parts.append(Part(str(node), above, checked_matrix(given, node), content_at(node)))
                nodes.append(node)
        return parts

    def _bake(self, geometry: Any, name: str) -> Content:
        from worldbridge.cache.formats.from_trimesh import model_of_trimesh

        _check_range(geometry, name)
        context = LoadContext(self._settings.limits, {})
        context.restores_origin = True
        model = model_of_trimesh(geometry, context)
        self.warnings += (f"'{name}': {warning}" for warning in model.warnings)
        return Content(self._save(self._refine(model)), vec3(context.origin or ZERO))

    def _refine(self, model: Model) -> Model:
        if self._breakable:  # a large model is broken at a coarser level of detail
            refined = refine(model, compress=False)
            assert isinstance(refined, Model)
            return refined
        # Levels of detail take many times as long as all the rest, so there are none.
        textures = (refine(texture, compress=False) for texture in model.textures)
        return replace(
            model,
            textures=tuple(each for each in textures if isinstance(each, Texture)),
            chunks=chunks_of(model),
        )

    def _load(self, path: Path) -> Model:
        """Reads a model file as `worldbridge view` would: in workers, through the cache."""
        request = OpenOptions().request(str(path.expanduser().absolute()), self._settings)
        with World(request, self._settings) as world:
            world.settle()
            if not world.scene.info.sole_asset:
                raise WorldbridgeError(f"{path} is a world, not a model: open it with `join`")
            return world.scene.renderables.of(int(world.scene.served_slots()[0])).model

    def _save(self, model: Model) -> Entity:
        cells = None
        if self._breakable and model.triangles:
            from worldbridge.cache.processing.decompose import cells_of_model

            cells = cells_of_model(model)
        self.files.append(name := str(next(_file_numbers)))
        try:
            ref = prebaked.write(self._folder, name, model, cells)
        except OSError as error:
            raise WorldbridgeError(f"cannot write to {self._folder}: {error.strerror}") from None
        playback = Playback() if model.clips else None
        return Entity(
            kind="model",
            geometry=ModelRef(ref),
            playback=playback,
            breakable=self._breakable,
            grabbable=Grabbable(),
        )


def _check_range(geometry: Any, name: str) -> None:
    """Refuses coordinates that are finite but too large to draw."""
    import trimesh

    if isinstance(geometry, trimesh.Trimesh | trimesh.PointCloud | trimesh.path.path.Path):
        points = np.asarray(geometry.vertices)
        if points.min(initial=0) > -FARTHEST and points.max(initial=0) < FARTHEST:
            return
        if (largest := np.abs(points[np.isfinite(points)]).max(initial=0)) >= FARTHEST:
            raise WorldbridgeError(
                f"the coordinates of '{name}' must be under {FARTHEST:g}, but reach {largest:g}"
            )
