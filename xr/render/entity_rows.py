"""The GPU's row for each slot of a scene. A compute shader scatters the rows that change."""

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from worldbridge.base.kernels import AHEAD, lean_kernel, prefetch
from worldbridge.base.parallel import in_parallel
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.gl.buffers import Buffer, StreamBuffer
from worldbridge.xr.render.gl.mapped_ring import MappedRing
from worldbridge.xr.render.resources.layout import ENTITY_FLOATS, Binding

Floats = NDArray[np.float32]
_DRAWN, CASTS, LOOPS, POSED = 1, 2, 4, 8
_ABOVE_FLAGS, _GLOW_STEPS, _MOST_GLOW = 256, 256, 0xFFFF
"""An entity's glow shares a float with its flags, in steps of 1/256."""
_MOST_COPIED = 1 << 15
"""More rows than this are written straight into mapped memory."""
_SEGMENT_ROWS = 1 << 17


class EntityRows:
    def __init__(self, scene: Scene, scatter: int) -> None:
        self._scene, self._scatter = scene, scatter
        self._rows, self._changes = Buffer(Binding.ENTITIES), StreamBuffer(Binding.STAGING)
        self._packed = np.zeros((0, ENTITY_FLOATS), np.float32)
        self._ring: MappedRing | None = None

    def bind(self) -> None:
        self._rows.bind()
        self._changes.bind()

    def reserve(self, slots: int) -> None:
        self._rows.reserve(slots * ENTITY_FLOATS * 4)

    def send(self, slots: Slots, fit: Floats, playing: Floats) -> None:
        """Rewrites the slots' rows, from the scene and from these columns of `Instances`."""
        if len(slots) <= _MOST_COPIED:
            self._packed = grown(self._packed, len(slots))
            self._pack(slots, fit, playing, self._packed)
            self._changes.fill(self._packed[: len(slots)])
            self._run_scatter(len(slots))
            return
        self._ring = self._ring or MappedRing(Binding.STAGING, _SEGMENT_ROWS, ENTITY_FLOATS)
        for start in range(0, len(slots), _SEGMENT_ROWS):
            some = slots[start : start + _SEGMENT_ROWS]
            self._pack(some, fit, playing, self._ring.bind_next())
            self._run_scatter(len(some))
            self._ring.fence()
        self._changes.bind()

    def close(self) -> None:
        self._rows.close()
        self._changes.close()
        if self._ring:
            self._ring.close()

    def _pack(self, slots: Slots, fit: Floats, playing: Floats, rows: Floats) -> None:
        scene = self._scene
        columns = scene.world, fit, scene.colour, scene.glow, scene.shown, scene.masked, playing
        in_parallel(len(slots), lambda part: _pack(slots[part], *columns, rows[part]))

    def _run_scatter(self, count: int) -> None:
        GL.glUseProgram(self._scatter)
        GL.glUniform1ui(0, count)
        GL.glDispatchCompute(-(-count // 64), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)


@lean_kernel
def _pack(
    slots: Slots,
    world: NDArray[np.float64],
    fit: Floats,
    colour: Floats,
    glow: Floats,
    shown: NDArray[np.bool_],
    masked: NDArray[np.bool_],
    playing: Floats,
    rows: Floats,
) -> None:
    """Writes `Entity` rows. A position is two floats, so that the viewer's subtracts exactly."""
    for n in range(len(slots)):
        slot, soon = np.uint32(slots[n]), slots[min(n + AHEAD, len(slots) - 1)]
        prefetch(world, soon)
        prefetch(fit, soon)
        prefetch(colour, soon)
        prefetch(playing, soon)
        for i in range(3):
            x, y, z = world[slot, i, 0], world[slot, i, 1], world[slot, i, 2]
            place = world[slot, i, 3] + x * fit[slot, 1, 0] + y * fit[slot, 1, 1]
            place += z * fit[slot, 1, 2]
            x, y, z = x * fit[slot, 0, 0], y * fit[slot, 0, 1], z * fit[slot, 0, 2]
            rows[n, 4 * i], rows[n, 4 * i + 1], rows[n, 4 * i + 2] = x, y, z
            rows[n, 4 * i + 3], rows[n, 12 + i] = place, place - np.float32(place)
        rows[n, 15] = slot
        for i in range(4):
            rows[n, 16 + i] = colour[slot, i]
        for i in range(3):
            rows[n, 20 + i] = playing[slot, i]
        glowing = _ABOVE_FLAGS * int(min(glow[slot, 0] * _GLOW_STEPS, _MOST_GLOW))
        rows[n, 23] = playing[slot, 3] + glowing + _DRAWN * (shown[slot] and not masked[slot])
