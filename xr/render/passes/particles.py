"""Particles, ribbons, rain and snow. Each is a function of time, worked out in the shader."""

from functools import lru_cache
from typing import Any

import numpy as np
from OpenGL import GL

from worldbridge.base import maths
from worldbridge.base.vectors import ZERO
from worldbridge.scene_sync.components.environment import Weather
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.emissions import first_span
from worldbridge.scene_sync.graph.emitter_rows import AROUND_VIEWER
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.passes.particle_rows import ROW, write_rows
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE, Binding
from worldbridge.xr.render.resources.texture_slots import TextureSlots

_WEATHER_REACH = 12.0
_SKY = (
    np.array([np.eye(3, 4)]),
    np.ones(1, np.bool_),
    np.zeros(1, np.bool_),
    np.full(1, NONE, np.uint32),
)
"""What stands for the weather's emitter."""


class Particles:
    def __init__(self, scene: Scene, gpu_assets: GpuAssets, program: int) -> None:
        self._scene, self._program = scene, program
        self._textures = TextureSlots(scene, gpu_assets)
        self._table, self._commands, self._entries = (
            StreamBuffer(Binding.EMITTERS),
            StreamBuffer(),
            StreamBuffer(),
        )
        self._vertices = VertexArray(self._entries, np.dtype("u4"), entries=self._entries)
        self._count = self._entry_count = 0

    def bind(self) -> None:
        self._table.bind()

    def update(self, camera: Camera, time: float) -> None:
        scene = self._scene
        scene.emissions.advance(scene, time)
        self._textures.need(scene.emissions.textures)
        spans, weather = scene.emissions.spans, scene.environment.weather
        self._count, count = 0, len(spans) + bool(weather)
        if not count:
            return
        table, commands = np.empty(count, ROW), np.zeros((count, 4), np.uint32)
        keys, time = np.empty(count), float(time)
        viewer, out = maths.vec3(camera.centre), (table, commands, keys)
        if len(spans):
            handles = [self._textures.handle(ref) for ref in scene.emissions.textures]
            emitters = scene.world, scene.shown, scene.masked, np.array(handles, np.uint32)
            write_rows(spans, emitters, viewer, time, out, 0)
        if weather:
            write_rows(_weather_span(weather), _SKY, ZERO, time, out, count - 1)
        if not (drawn := int(np.count_nonzero(commands[:, 0]))):
            return
        if count > self._entry_count:
            self._entry_count = 2 * count
            numbers = np.arange(self._entry_count)
            self._entries.fill((numbers[:, None] << 2 | (0, 1)).astype(np.uint32))
        commands[:, 1] = camera.eyes
        self._table.fill(table)
        self._commands.fill(commands.take(keys.argsort(kind="stable")[:drawn], 0))
        self._count = drawn

    def draw(self) -> None:
        if not self._count:
            return
        GL.glUseProgram(self._program)
        self._vertices.bind()
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self._commands.name)
        GL.glMultiDrawArraysIndirect(GL.GL_TRIANGLES, None, self._count, 0)

    def close(self) -> None:
        self._textures.close()
        self._vertices.close()
        for buffer in (self._table, self._commands, self._entries):
            buffer.close()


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
