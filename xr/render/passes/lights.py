"""Suns, and point and spot lights, sorted into a grid of cells about the viewer."""

import math
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from OpenGL import GL

from worldbridge.base import maths
from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.light import LIGHT_KINDS
from worldbridge.scene_sync.components.visuals import Light
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import Buffer, StreamBuffer
from worldbridge.xr.render.passes.model_lights import ModelLights
from worldbridge.xr.render.resources.layout import MOST_SUNS, Binding

_MOST_LIGHTS = 1024
WORTH_CLUSTERING = 6
_GRID, _CELL_BYTES = (32, 16, 32), 64 * 4
_REGRID_METRES = 1.0
_KINDS = {"point": 1, "spot": 1, "directional": 2}


class Lights:
    def __init__(self, scene: Scene, cluster: int) -> None:
        self._scene, self._cluster = scene, cluster
        self._changes = scene.track(Topic.LIGHT)
        self._in_models = ModelLights(scene)
        self._rows = np.zeros((0, 4, 4))
        """By slot: place and range; colour and radius; direction; cone, exponent and edge."""
        self._kinds = np.zeros(0, np.int8)
        self._lamps = self._suns = NO_SLOTS
        self._buffer, self._cells = StreamBuffer(Binding.LIGHTS), Buffer(Binding.CLUSTERS)
        self._centre: Vec3 = (math.inf, 0.0, 0.0)
        self._state = b""
        self._count = 0
        self._stale_cells = False

    def bind(self) -> None:
        self._buffer.bind()
        self._cells.bind()

    def update(self, frame: Any, camera: Camera, sky_sun: Light | None) -> Vec3 | None:
        """Writes the lights' uniforms. Returns the way to the sun that casts shadows, if any."""
        if self._changes:
            self._read_components()
        if self._in_models.refresh():
            self._state = b""
        self._update_lamps(camera)
        frame["lights"], frame["clustered"] = self._count, self._count >= WORTH_CLUSTERING
        if self._count:
            frame["cluster_centre"][:3] = maths.subtract(self._centre, camera.centre)
        scene = self._scene
        suns = [(sun, sun.direction) for sun in (scene.environment.sun,) if sun]
        for slot in self._lit(self._suns)[: 4 * MOST_SUNS].tolist():
            light = scene.values["light"][slot]
            if (glow := float(scene.glow[slot, 1])) != 1:
                light = structs.replace(light, intensity=light.intensity * glow)
            suns.append((light, maths.vec3(scene.world[slot, :, :3] @ light.direction)))
        if sky_sun and not suns:
            suns.append((sky_sun, sky_sun.direction))
        suns.sort(key=lambda sun: (not sun[0].shadows, -sun[0].intensity))
        if len(self._in_models.with_suns):  # last, so that no model puts out the world's own sun
            suns += self._in_models.suns(self._lit(self._in_models.with_suns))
        del suns[MOST_SUNS:]
        towards = [
            maths.unit(maths.scaled(direction, -1), (0.0, 1.0, 0.0)) for _, direction in suns
        ]
        for index, (light, _) in enumerate(suns):
            frame["sun_directions"][index, :3] = towards[index]
            frame["sun_colours"][index, :3] = maths.scaled(light.colour, light.intensity)
        frame["suns"] = len(suns)
        return towards[0] if suns and suns[0][0].shadows else None

    def sort_into_cells(self) -> None:
        if self._stale_cells and self._count >= WORTH_CLUSTERING:
            self._cells.discard(math.prod(_GRID) * _CELL_BYTES)
            GL.glUseProgram(self._cluster)
            GL.glDispatchCompute(*(side // 4 for side in _GRID))
        self._stale_cells = False

    def close(self) -> None:
        self._scene.untrack(self._changes)
        self._in_models.close()
        self._buffer.close()
        self._cells.close()

    def _lit(self, slots: Slots) -> Slots:
        scene = self._scene
        return slots[scene.shown[slots] & ~scene.masked[slots]] if len(slots) else slots

    def _read_components(self) -> None:
        scene, slots = self._scene, self._changes.take()
        self._kinds = grown(self._kinds, scene.count)
        lit = slots[scene.values["light"][slots].astype(bool)]
        if not len(lit) and not self._kinds[slots].any():
            return
        self._kinds[slots] = 0
        self._rows = grown(self._rows, int(lit.max(initial=0)) + 1)
        for slot, light in zip(lit.tolist(), scene.values["light"][lit], strict=True):
            cone = _cone(light.inner_angle, light.outer_angle) if light.kind == "spot" else (0, 1)
            colour = maths.scaled(light.colour, light.intensity)
            self._rows[slot] = (
                (0, 0, 0, light.range),
                (*colour, light.radius),
                (*light.direction, 0),
                (*cone, light.exponent, light.edge),
            )
            self._kinds[slot] = _KINDS[light.kind]
        self._lamps, self._suns = (
            np.flatnonzero(self._kinds == k).astype(np.int32) for k in (1, 2)
        )
        self._state = b""

    def _update_lamps(self, camera: Camera) -> None:
        scene = self._scene
        lamps, models = self._lit(self._lamps), self._lit(self._in_models.with_lamps)
        if not len(lamps) + len(models):
            self._count, self._state = 0, b""
            return
        world, glow = scene.world.take(lamps, 0), scene.glow[lamps, 1]
        state = lamps.tobytes() + world.tobytes() + glow.tobytes()
        if len(models):
            state += models.tobytes() + scene.world[models].tobytes()
        if math.dist(camera.centre, self._centre) > _REGRID_METRES:
            self._centre = camera.centre
        elif state == self._state:
            return
        rows = self._rows.take(lamps, 0)
        _place(rows, world, glow, maths.vec3(self._centre))
        if len(models):
            rows = np.concatenate([rows, _rows_of(self._in_models.lamps(models, self._centre))])
        _normalise(rows, distances := np.empty(len(rows)))
        # Nearest first, so that a cell that overflows loses the lights that matter least.
        nearest = distances.argsort()[:_MOST_LIGHTS]
        self._buffer.fill(rows.take(nearest, 0).astype(np.float32))
        self._count, self._state, self._stale_cells = len(nearest), state, True


@lean_kernel
def _place(
    rows: NDArray[np.float64], world: NDArray[np.float64], glow: NDArray[np.float32], centre: Vec3
) -> None:
    """Moves, turns and brightens each lamp as its entity is, about the centre."""
    for n in range(len(rows)):
        x, y, z = rows[n, 2, 0], rows[n, 2, 1], rows[n, 2, 2]
        for i in range(3):
            rows[n, 0, i] = world[n, i, 3] - centre[i]
            rows[n, 1, i] *= glow[n]
            rows[n, 2, i] = world[n, i, 0] * x + world[n, i, 1] * y + world[n, i, 2] * z


@lean_kernel
def _normalise(rows: NDArray[np.float64], distances: NDArray[np.float64]) -> None:
    """Gives each direction a length of 1, and writes each lamp's distance from the centre."""
    for n in range(len(rows)):
        length = math.sqrt(rows[n, 2, 0] ** 2 + rows[n, 2, 1] ** 2 + rows[n, 2, 2] ** 2)
        for i in range(3):
            rows[n, 2, i] /= max(length, 1e-12)
        distances[n] = math.sqrt(rows[n, 0, 0] ** 2 + rows[n, 0, 1] ** 2 + rows[n, 0, 2] ** 2)


def _cone(inner_angle: Any, outer_angle: Any) -> tuple[Any, Any]:
    """Returns the scale and offset that take a cosine to 0 at a spot's edge and 1 at its core."""
    outer, inner = np.cos(outer_angle), np.cos(np.minimum(inner_angle, outer_angle))
    steepness = 1 / np.maximum(inner - outer, 1e-4)
    return steepness, -outer * steepness


def _rows_of(lamps: NDArray[np.void]) -> NDArray[np.float64]:
    """Returns a model's point and spot lights as the shaders take them."""
    rows = np.zeros((len(lamps), 4, 4))
    rows[:, 0, :3], rows[:, 0, 3] = lamps["position"], lamps["range"]
    rows[:, 1, :3], rows[:, 2, :3] = lamps["colour"], lamps["direction"]
    rows[:, 3, 0], rows[:, 3, 1] = _cone(lamps["inner_angle"], lamps["outer_angle"])
    rows[lamps["kind"] != LIGHT_KINDS.index("spot"), 3, :2] = 0, 1
    return rows
