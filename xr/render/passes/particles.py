"""Particles, ribbons, rain and snow. Each is a function of time, worked out in the shader."""

from typing import Any

import numpy as np
from OpenGL import GL

from worldbridge.scene_sync.components.environment import Weather
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.columns import Topic
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import Binding
from worldbridge.xr.render.resources.texture_slots import TextureSlots

_MOST_IN_AN_EMITTER = 100_000
_RIBBON_SEGMENTS = 6
_WEATHER_REACH = 12.0
_BURST, _BOX, _ADDITIVE, _AROUND_VIEWER = 1, 2, 4, 8
_ROW_VECTORS, _TIMING, _SWITCHES = 16, 3, 15


class Particles:
    def __init__(self, scene: Scene, gpu_assets: GpuAssets, program: int) -> None:
        self._scene, self._program = scene, program
        self._changes = scene.track(Topic.EMITTER)
        self._textures = TextureSlots(scene, gpu_assets)
        self._emitters: dict[int, tuple[Emitter, Any]] = {}
        self._weather: Weather | None = None
        self._table, self._commands, self._entries = (
            StreamBuffer(Binding.EMITTERS),
            StreamBuffer(),
            StreamBuffer(),
        )
        self._vertices = VertexArray(self._entries, np.dtype("u4"), entries=self._entries)
        self._gather()
        self._count = 0

    def bind(self) -> None:
        self._table.bind()

    def update(self, camera: Camera, time: float) -> None:
        scene = self._scene
        if self._read_components():
            self._gather()
        self._count = 0
        if not len(self._rows):
            return
        rows, slots = self._rows, self._slots
        world = scene.world[slots]
        world[:, :, 3] -= camera.centre
        rows[: len(slots), :3] = world
        rows[:, _TIMING, 2] = time - self._starts
        handles = np.array([self._textures.handle(ref) for ref in self._refs], np.uint32)
        rows.view(np.uint32)[:, _SWITCHES, 0] = handles[self._picks]
        live = np.ones(len(rows), bool)
        live[: len(slots)] = scene.shown[slots] & ~scene.masked[slots]
        order = np.flatnonzero(live)
        order = order[np.argsort(-np.linalg.norm(rows[order, :3, 3], axis=1), kind="stable")]
        commands = np.zeros((len(order), 4), np.uint32)
        commands[:, 0], commands[:, 3] = self._corners[order], 2 * order
        commands[:, 1] = camera.eyes
        self._table.fill(rows)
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
        self._scene.untrack(self._changes)
        self._vertices.close()
        for buffer in (self._table, self._commands, self._entries):
            buffer.close()

    def _read_components(self) -> bool:
        scene = self._scene
        changed = scene.environment.weather != self._weather
        self._weather = scene.environment.weather
        if self._changes:
            slots = self._changes.take()
            for slot in self._emitters.keys() & slots.tolist():
                del self._emitters[slot]
                changed = True
            for slot in slots[scene.values["emitter"][slots].astype(bool)].tolist():
                emitter = scene.values["emitter"][slot]
                self._emitters[slot] = emitter, _row(emitter, int(scene.key[slot]), 0)
                changed = True
        return changed

    def _gather(self) -> None:
        pairs = list(self._emitters.values())
        if self._weather:
            falling = _falling(self._weather)
            pairs.append((falling, _row(falling, 0, _AROUND_VIEWER)))
        self._slots = np.array(list(self._emitters), np.int32)
        self._rows = np.array([row for _, row in pairs], np.float32).reshape(-1, _ROW_VECTORS, 4)
        self._starts = np.array([emitter.burst_at or 0.0 for emitter, _ in pairs])
        self._corners = 6 * self._rows[:, _TIMING, 0] * self._rows[:, _TIMING, 3]
        self._refs = list(dict.fromkeys(emitter.texture for emitter, _ in pairs))
        self._picks = [self._refs.index(emitter.texture) for emitter, _ in pairs]
        self._textures.need(self._refs)
        self._entries.fill((np.arange(len(pairs))[:, None] << 2 | (0, 1)).astype(np.uint32))


def _row(emitter: Emitter, key: int, switches: int) -> Any:
    """Packs an emitter as the `Emitter` of particle.vert.glsl."""
    switches |= _BURST * (emitter.burst_at is not None) | _BOX * (emitter.volume == "box")
    switches |= _ADDITIVE * emitter.additive
    segments = _RIBBON_SEGMENTS if emitter.streak and any(emitter.acceleration) else 1
    row = (
        *np.eye(3, 4),
        (min(max(emitter.count, 0), _MOST_IN_AN_EMITTER), max(emitter.lifetime, 1e-3), 0, segments),
        emitter.orientation,
        (*emitter.extent, emitter.drag),
        (*emitter.polar, *emitter.azimuth),
        (*emitter.acceleration, emitter.speed),
        (*emitter.acceleration_spread, emitter.speed_spread),
        (*emitter.radii, emitter.radius_spread),
        (*emitter.spins, emitter.spin_spread),
        *emitter.colours,
        (emitter.streak, key % 65521, 0, 0),
        (0, switches, 0, 0),
    )
    return np.nan_to_num(np.array(row, np.float32))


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
