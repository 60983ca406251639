"""One scene's emitters, and its rain or snow, as a table from which the GPU places particles."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO
from worldbridge.scene_sync.components.environment import Weather
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.emissions import first_span
from worldbridge.scene_sync.graph.emitter_rows import AROUND_VIEWER
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.passes.particle_rows import ROW, write_rows
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE, Binding
from worldbridge.xr.render.resources.texture_slots import TextureSlots

MOST_QUADS = 1 << 17
_WEATHER_REACH = 12.0
_SKY = (
    np.array([np.eye(3, 4)]),
    np.ones(1, np.bool_),
    np.zeros(1, np.bool_),
    np.full(1, NONE, np.uint32),
)
"""What stands for the weather's emitter."""


class Emitters:
    def __init__(self, scene: Scene, gpu_assets: GpuAssets) -> None:
        self._scene = scene
        self._textures = TextureSlots(scene, gpu_assets)
        self._table = StreamBuffer(Binding.EMITTERS)
        self._most_each = float(MOST_QUADS)
        self.spans = self.quads = 0

    def bind(self) -> None:
        self._table.bind()

    def update(self, camera: Camera, time: float) -> None:
        """Where there are too many quads, the emitters that have the most are thinned."""
        scene = self._scene
        scene.emissions.advance(scene, time)
        self._textures.need(scene.emissions.textures)
        if not len(scene.emissions.spans) and not scene.environment.weather:
            self.spans = self.quads = 0
            return
        if self.quads < MOST_QUADS / 3:  # less than half, so that it does not go back and forth
            self._most_each = min(2 * self._most_each, MOST_QUADS)
        table, keys = self._rows(camera, float(time))
        while table["quads"].sum() > MOST_QUADS and self._most_each > 1:
            self._most_each /= 2
            table, keys = self._rows(camera, float(time))
        table = table.take(keys.argsort(kind="stable")[: np.count_nonzero(table["quads"])])
        ends = table["quads"].cumsum()
        table["first_quad"] = ends - table["quads"]
        self.spans, self.quads = len(table), min(int(ends.max(initial=0)), MOST_QUADS)
        self._table.fill(table)

    def close(self) -> None:
        self._textures.close()
        self._table.close()

    def _rows(self, camera: Camera, time: float) -> tuple[NDArray[Any], NDArray[np.float64]]:
        scene, most = self._scene, float(self._most_each)
        spans, weather = scene.emissions.spans, scene.environment.weather
        count = len(spans) + bool(weather)
        out = np.empty(count, ROW), np.empty(count)
        if len(spans):
            handles = [self._textures.handle(ref) for ref in scene.emissions.textures]
            emitters = scene.world, scene.shown, scene.masked, np.array(handles, np.uint32)
            write_rows(spans, emitters, maths.vec3(camera.centre), time, most, out, 0)
        if weather:
            write_rows(_weather_span(weather), _SKY, ZERO, time, most, out, count - 1)
        return out


@lru_cache(maxsize=2)
def _weather_span(weather: Weather) -> Any:
    span = first_span(_falling(weather), 0)
    span["poses"], span["look"]["switches"] = np.eye(3, 4), AROUND_VIEWER
    return span


def _falling(weather: Weather) -> Emitter:
    rain = weather.kind == "rain"
    colour = (0.6, 0.66, 0.75, 0.4) if rain else (0.95, 0.96, 1.0, 0.9)
    return Emitter(
        count=round(min(max(weather.intensity, 0), 1) * 24_000),
        lifetime=64.0,
        extent=(2 * _WEATHER_REACH,) * 3,
        volume="box",
        polar=(3.08, 3.12) if rain else (2.7, 3.14),
        azimuth=(-0.4, 0.4) if rain else (-3.14, 3.14),
        speed=8.0 if rain else 0.9,
        speed_spread=1.0 if rain else 0.3,
        radii=(0.004 if rain else 0.016,) * 3,
        colours=(colour,) * 3,
        streak=0.04 if rain else 0.0,
    )
