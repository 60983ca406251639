"""The sun's shadow map: one depth texture, with the cascades side by side.

A cascade is kept until it moves, or what casts into it changes. The GPU finds that out as it culls
(`shadow_cache.glsl`), and its vertex shaders then skip the cascades that are up to date.
"""

from OpenGL import GL

from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.gl.objects import delete, framebuffer, texture_2d
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.resources.layout import Batch, Binding, Unit
from worldbridge.xr.settings import Preset


class Shadows:
    def __init__(self, programs: Programs, culling: Culling, preset: Preset) -> None:
        # The shaders need a map to be bound even when shadows are off.
        side, cascades = preset.shadow_side, max(len(preset.shadow_radii), 1)
        self._programs, self._culling, self._side = programs, culling, side
        self._map = name = texture_2d(GL.GL_DEPTH_COMPONENT16, side * cascades, side)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_COMPARE_FUNC, GL.GL_GEQUAL)
        GL.glBindTextureUnit(Unit.SHADOWS, name)
        self._framebuffer = framebuffer(depth=name)
        self._cache = Buffer(Binding.SHADOW_CACHE, zeroed=True)

    def draw(self, cascades: int) -> None:
        if not (cascades and self._culling.instances):
            return
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        for index in range(cascades):
            GL.glViewportIndexedf(index, index * self._side, 0, self._side, self._side)
        GL.glUseProgram(self._programs.shadow_clear)
        GL.glDepthFunc(GL.GL_ALWAYS)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, cascades)
        GL.glDepthFunc(GL.GL_GEQUAL)
        # What stands nearer the sun than a cascade reaches is flattened onto it, and still casts.
        GL.glEnable(GL.GL_DEPTH_CLAMP)
        GL.glUseProgram(self._programs.shadow)
        self._culling.draw(Batch.SHADOW)
        GL.glUseProgram(self._programs.shadow_cut_out)
        self._culling.draw(Batch.SHADOW_CUT_OUT)
        GL.glDisable(GL.GL_DEPTH_CLAMP)

    def close(self) -> None:
        delete(GL.glDeleteFramebuffers, self._framebuffer)
        delete(GL.glDeleteTextures, self._map)
        self._cache.close()
