"""What a scene holds, as `inspect` reports it."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from worldbridge.base.maths import vec3
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.model import Model
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.scripts import ScriptStatus


class Item(Struct, frozen=True, gc=False, omit_defaults=True):
    id: int | str
    name: str
    kind: str
    parent: int | str | None
    position: Vec3
    visible: bool
    triangles: int
    local: bool = False
    """Whether a script added or edited it."""


class ScriptCounts(Struct, frozen=True):
    running: int = 0
    failed: int = 0


class SceneReport(Struct, frozen=True):
    entities: list[Item]
    triangles: int
    bounds: tuple[Vec3, Vec3]
    warnings: list[str]
    scripts: ScriptCounts = ScriptCounts()


def report_scene(
    scene: Scene, warnings: list[str], scripts: ScriptStatus | None = None
) -> SceneReport:
    """The triangles of placeholders and text are not counted."""
    slots = scene.served_slots()
    renderables = [scene.renderables[number] for number in range(len(scene.renderables))]
    triangles = np.array([r.model.triangles if r.solid else 0 for r in renderables])[
        scene.renderable[slots]
    ]
    real = np.array([len(r.model.parts) > 0 and bool(r.solid or r.key.text) for r in renderables])
    ids = dict(zip(scene.key[slots].tolist(), scene.values["id"][slots].tolist(), strict=True))
    entities = map(
        Item,
        ids.values(),
        scene.values["name"][slots].tolist(),
        scene.values["kind"][slots].tolist(),
        map(ids.get, scene.parent_key[slots].tolist()),
        map(vec3, scene.world[slots, :, 3].tolist()),
        scene.shown[slots].tolist(),
        triangles.tolist(),
        scene.values["scripted"][slots].astype(bool).tolist(),
    )
    bounds = _bounds(scene, slots[scene.shown[slots] & real[scene.renderable[slots]]])
    counts = ScriptCounts(scripts.running, scripts.failed) if scripts else ScriptCounts()
    return SceneReport(list(entities), int(triangles.sum()), bounds, warnings, counts)


def _bounds(scene: Scene, slots: Slots) -> tuple[Vec3, Vec3]:
    corners = [[_extreme(scene, slots, axis, side) for axis in range(3)] for side in (0, 1)]
    return vec3(corners[0]), vec3(corners[1])


def _extreme(scene: Scene, slots: Slots, axis: int, side: int) -> float:
    """A turned entity's box is loose, so vertices decide. The boxes only rule entities out."""
    sign = 1.0 if side else -1.0
    limits = sign * scene.boxes[slots, side, axis]
    farthest = -np.inf
    for index in np.argsort(-limits).tolist():
        if limits[index] <= farthest + 1e-6:
            break
        row = sign * scene.model_matrix(slots[index])[axis]
        farthest = max(
            farthest, _support(scene.renderables.of(slots[index]).model, row[:3]) + row[3]
        )
    return sign * farthest if np.isfinite(farthest) else 0.0


def _support(model: Model, direction: NDArray[np.float64]) -> float:
    farthest = -np.inf
    for part in model.parts:
        mesh, row = model.meshes[part["mesh"]], direction @ part["matrix"]
        if len(drawn := mesh.indices[: mesh.levels[0].length]):
            farthest = max(farthest, float((mesh.positions @ row[:3])[drawn].max() + row[3]))
    return farthest
