"""Particles, ribbons, rain and snow. Each is a function of time, worked out in the shader."""

from functools import lru_cache
from typing import Any

import numpy as np
from OpenGL import GL

from worldbridge.scene_sync.components.environment import Weather
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.emissions import first_span, living
from worldbridge.scene_sync.graph.emitter_rows import AROUND_VIEWER, LAUNCH, LOOK
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import NONE, Binding
from worldbridge.xr.render.resources.texture_slots import TextureSlots

_WEATHER_REACH = 12.0
_ROW = np.dtype(
    [
        ("poses", "<f4", (2, 3, 4)),
        ("up", "<f4", 3),
        ("oldest", "<u4"),
        *((name, "<f4") for name in ("age", "interval", "along", "step")),
        ("launch", LAUNCH),
        ("look", LOOK),
        ("handle", "<u4"),
    ]
)
"""The `Span` of particle.vert.glsl."""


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
        parts = [self._emitted(camera, time)] if len(scene.emissions.spans) else []
        if weather := scene.environment.weather:
            spans = _weather_span(weather)
            parts.append(_rows(spans, spans["poses"], time))
        self._count = 0
        if not parts:
            return
        table = np.concatenate([rows.view(np.uint8) for rows, _ in parts])
        corners = np.concatenate([corners for _, corners in parts])
        order = np.flatnonzero(corners)
        places = table.view(_ROW)["poses"][order, 1, :, 3]
        order = order[np.argsort(-np.linalg.norm(places, axis=1), kind="stable")]
        commands = np.zeros((len(order), 4), np.uint32)
        commands[:, 0], commands[:, 1], commands[:, 3] = corners[order], camera.eyes, 2 * order
        if len(corners) > self._entry_count:
            self._entry_count = 2 * len(corners)
            numbers = np.arange(self._entry_count)
            self._entries.fill((numbers[:, None] << 2 | (0, 1)).astype(np.uint32))
        self._table.fill(table)
        self._commands.fill(commands)
        self._count = len(order)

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

    def _emitted(self, camera: Camera, time: float) -> tuple[Any, Any]:
        scene, emissions = self._scene, self._scene.emissions
        spans, poses = emissions.spans, emissions.poses(scene)
        slots = spans["slot"]
        poses[..., 3] -= camera.centre
        rows, corners = _rows(spans, poses, time)
        handles = np.array([self._textures.handle(ref) for ref in emissions.textures], np.uint32)
        rows["handle"], rows["up"] = handles[spans["texture"]], scene.world[slots, :, 1]
        return rows, corners * (scene.shown[slots] & ~scene.masked[slots])


def _rows(spans: Any, poses: Any, time: float) -> tuple[Any, Any]:
    """The shader's row for each span, and how many vertices that draws."""
    count, oldest, born, interval = living(spans, time)
    moving = np.maximum(spans["moved"] - spans["began"], 1e-6)
    rows = np.zeros(len(spans), _ROW)
    rows["poses"], rows["launch"], rows["look"] = poses, spans["launch"], spans["look"]
    rows["oldest"], rows["age"], rows["interval"] = oldest % 2**32, time - born, interval
    rows["along"], rows["step"] = (born - spans["began"]) / moving, interval / moving
    rows["handle"] = NONE
    return rows, 6 * count * spans["launch"]["segments"]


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
