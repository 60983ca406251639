"""Parts that blend, sorted on the CPU once for both eyes, and drawn in one call."""

import ctypes

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_3 as raw

from worldbridge.base import maths
from worldbridge.base.kernels import lean_kernel
from worldbridge.base.vectors import Vec3
from worldbridge.cache.types.mesh import VERTEX
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.gl.buffers import StreamBuffer, VertexArray
from worldbridge.xr.render.instances import Instances
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import COMMAND_BYTES, MaterialFlags

Doubles = NDArray[np.float64]
_FARTHEST = 1e30


class Transparent:
    def __init__(
        self, scene: Scene, gpu_assets: GpuAssets, instances: Instances, program: int
    ) -> None:
        self._program = program
        self._scene, self._gpu_assets, self._instances = scene, gpu_assets, instances
        self._entries, self._buffer = StreamBuffer(), StreamBuffer()
        self._vertices = VertexArray(
            gpu_assets.vertices.buffer,
            VERTEX,
            indices=gpu_assets.indices.buffer,
            entries=self._entries,
        )
        self._version = -1
        self._in_world = self._on_top = 0

    def sort(self, camera: Camera) -> None:
        if self._version != self._instances.blended_version:
            self._gather()
        if not self._in_world + self._on_top:
            return
        world, keys = self._scene.world, self._keys
        _measure(self._slots, world, self._centres, self._fixed, maths.vec3(camera.centre), keys)
        self._commands[:, 1] = camera.eyes
        self._buffer.fill(self._commands.take(keys.argsort(kind="stable"), 0))

    def draw(self, *, on_top: bool) -> None:
        first, count = (self._in_world, self._on_top) if on_top else (0, self._in_world)
        if not count:
            return
        GL.glUseProgram(self._program)
        self._vertices.bind()
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self._buffer.name)
        start = ctypes.c_void_p(first * COMMAND_BYTES)
        raw.glMultiDrawElementsIndirect(GL.GL_TRIANGLES, GL.GL_UNSIGNED_INT, start, count, 0)

    def close(self) -> None:
        self._vertices.close()
        self._entries.close()
        self._buffer.close()

    def _gather(self) -> None:
        """Lists the instances that blend, with a draw command for each."""
        gpu_assets, instances, scene = self._gpu_assets, self._instances, self._scene
        self._version = instances.blended_version
        rows, table = instances.rows[: instances.count], gpu_assets.parts.rows
        blends = (
            gpu_assets.materials.rows["flags"][table["material"]] & int(MaterialFlags.BLEND) != 0
        )
        blends &= gpu_assets.meshes.rows["corners"][table["mesh"]] == 3
        numbers = (
            np.flatnonzero(blends[rows["part"]] & (rows["slot"] >= 0))
            if blends.any()
            else np.empty(0, int)
        )
        numbers = numbers[np.argsort(rows["part"][numbers], kind="stable")]
        self._slots, parts = rows["slot"][numbers], table[rows["part"][numbers]]
        meshes, materials = (
            gpu_assets.meshes.rows[parts["mesh"]],
            gpu_assets.materials.rows[parts["material"]],
        )
        fit = instances.fit[self._slots]
        self._centres = (parts["centre"][:, :3] * fit[:, 0] + fit[:, 1]).astype(np.float64)
        # Words sort as one with their panel, and so keep their order.
        self._centres[scene.values["text"][self._slots].astype(bool)] = 0
        # Water is too wide for its middle to mean anything. What is on top is drawn oldest first.
        on_top = materials["flags"] & int(MaterialFlags.ON_TOP) != 0
        self._fixed = np.where(materials["waves"] > 0, _FARTHEST, 0.0)
        self._fixed[on_top] = -1.0 - np.abs(scene.key[self._slots[on_top]])
        self._keys = np.empty(len(numbers))
        self._on_top = int(on_top.sum())
        self._in_world = len(numbers) - self._on_top
        self._commands = np.zeros((len(numbers), 5), np.uint32)
        self._commands[:, 0], self._commands[:, 2] = meshes["length"][:, 0], meshes["first"][:, 0]
        self._commands[:, 3], self._commands[:, 4] = meshes["base"], 2 * np.arange(len(numbers))
        self._entries.fill((numbers[:, None] << 2 | (0, 1)).astype(np.uint32))


@lean_kernel
def _measure(
    slots: Slots, world: Doubles, centres: Doubles, fixed: Doubles, viewer: Vec3, keys: Doubles
) -> None:
    """Writes keys that sort the parts from far to near."""
    for n in range(len(slots)):
        matrix, square = world[slots[n]], 0.0
        for i in range(3):
            place = matrix[i, 3] - viewer[i]
            for k in range(3):
                place += matrix[i, k] * centres[n, k]
            square += place * place
        keys[n] = -(fixed[n] or square)
