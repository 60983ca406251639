"""Particles, ribbons, rain and snow, within a budget of pixels.

Each is a function of time. One compute shader places them as quads, and tallies their sizes on
screen. The next keeps the smallest sharp, as many as the budget allows, and those are drawn as
triangles. The rest are large, so they lose little at a lower resolution: a third shader adds them
up in a coarse volume that fills the view. Every surface looks up what lies between it and the eye
(`tone.glsl`), so the volume needs neither the depth buffer nor a pass over all the pixels.
"""

import math

from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.base.view import View
from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.sizes import BySize, coarse_size
from worldbridge.xr.render.resources.layout import Binding, Unit

_TEXELS_A_RADIAN = 160
# These mirror quads.glsl and the compute shaders.
_QUAD_BYTES, _GROUP, _TILE, _SLICES = 96, 64, 8, 32
_COUNTER_BYTES, _LIST_BYTES = 16 + 64 * 8 + _SLICES * 4, _SLICES * 16384 * 4
_VOLUME_UNIFORMS = 1


class _Volume:
    def __init__(self, width: int, height: int) -> None:
        self.name = name = create(GL.glCreateTextures, GL.GL_TEXTURE_3D)
        GL.glTextureStorage3D(name, 1, GL.GL_RGBA16F, width, height, _SLICES)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        for axis in (GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R):
            GL.glTextureParameteri(name, axis, GL.GL_CLAMP_TO_EDGE)

    def close(self) -> None:
        delete(GL.glDeleteTextures, self.name)


class Particles:
    """The buffers hold only the results for one scene, so all layers share them."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._quads, self._tally = Buffer(Binding.QUADS), Buffer(Binding.TALLY, zeroed=True)
        self._tally.discard(_COUNTER_BYTES + _LIST_BYTES)
        GL.glBindBufferRange(GL.GL_UNIFORM_BUFFER, _VOLUME_UNIFORMS, self._tally.name, 0, 16)
        GL.glBindBuffer(GL.GL_DISPATCH_INDIRECT_BUFFER, self._tally.name)
        self._no_vertices = create(GL.glCreateVertexArrays)
        self._volumes = BySize(_Volume)
        self._blank = _Volume(1, 1)  # drivers complain of a sampler with no texture
        self._count = 0
        self.volume_width = 0
        """For each eye, in texels, or 0 if the last run could not have used the volume."""
        self.release()

    def run(self, quads: int, view: View, budget: float) -> None:
        """Places the bound scene's particles. With an infinite budget, all are sharp."""
        self._count, self.volume_width = quads, 0
        if not quads:
            return
        width, height = (_TILE, _TILE) if budget == math.inf else self._use_volume(view)
        self._quads.discard(quads * _QUAD_BYTES)
        raw.glClearNamedBufferSubData(
            self._tally.name, GL.GL_R8, 0, _COUNTER_BYTES, GL.GL_RED, GL.GL_UNSIGNED_BYTE, None
        )
        GL.glUseProgram(self._programs.particle_quads)
        GL.glDispatchCompute(math.ceil(quads / _GROUP), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        GL.glUseProgram(self._programs.particle_budget)
        GL.glUniform1f(0, budget)
        GL.glUniform2ui(1, width // _TILE, height // _TILE)
        GL.glDispatchCompute(math.ceil(quads / _GROUP), 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        GL.glUseProgram(self._programs.particle_volume)
        GL.glDispatchComputeIndirect(4)  # no groups, if all are sharp
        GL.glMemoryBarrier(GL.GL_TEXTURE_FETCH_BARRIER_BIT)

    def draw(self, eyes: int) -> None:
        """Draws the sharp ones."""
        if self._count:
            GL.glUseProgram(self._programs.particle)
            GL.glBindVertexArray(self._no_vertices)
            GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 6 * self._count, eyes)

    def release(self) -> None:
        """Frees the volumes and the quads until they are next needed."""
        self._volumes.clear()
        self._quads.shrink(0)
        GL.glBindTextureUnit(Unit.VOLUME, self._blank.name)

    def close(self) -> None:
        self.release()
        self._blank.close()
        delete(GL.glDeleteVertexArrays, self._no_vertices)
        self._quads.close()
        self._tally.close()

    def _use_volume(self, view: View) -> tuple[int, int]:
        width, height = coarse_size(view, _TEXELS_A_RADIAN, _TILE)
        name = self._volumes.get(len(view.eyes) * width, height).name
        GL.glBindTextureUnit(Unit.VOLUME, name)
        GL.glBindImageTexture(0, name, 0, True, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA16F)
        self.volume_width = width
        return width, height
