"""Bloom: the glow around what is brighter than a threshold.

The main picture keeps nothing brighter than white, and another pass over all its pixels would be
slow. So the world is first drawn small, in floating point. The bright part of that is blurred at
three sizes, and the main picture's shaders add the result as they draw (`tone.glsl`).
"""

import math
from enum import IntEnum

from OpenGL import GL

from worldbridge.base.view import View
from worldbridge.scene_sync.components.environment import Bloom
from worldbridge.xr.render.gl.objects import create, delete, framebuffer, texture_2d
from worldbridge.xr.render.gl.sizes import BySize, coarse_size
from worldbridge.xr.render.resources.layout import Unit

_LEVELS = 3
_TEXELS_A_RADIAN = 192
_SAMPLES = 8
"""The more there are, the steadier is the glow of a light that is smaller than a texel."""


class _Step(IntEnum):
    EXTRACT, ACROSS, DOWN, COMBINE = range(4)


_STEPS = (
    (_Step.EXTRACT, 0),
    *((step, level) for level in range(_LEVELS) for step in (_Step.ACROSS, _Step.DOWN)),
    (_Step.COMBINE, 0),
)


class _Buffers:
    """The small picture, with its eyes side by side, and the two textures that blurs go between."""

    def __init__(self, eyes: int, width: int, height: int, samples: int) -> None:
        self.eyes, self.width, self.height = eyes, width, height
        self.colour, self._depth = (
            texture_2d(gl_format, eyes * width, height, samples)
            for gl_format in (GL.GL_R11F_G11F_B10F, GL.GL_DEPTH_COMPONENT32F)
        )
        self.framebuffer = framebuffer(colour=self.colour, depth=self._depth)
        self.blurred, self.half_blurred = (_layers(_LEVELS, eyes, width, height) for _ in range(2))

    def close(self) -> None:
        delete(GL.glDeleteFramebuffers, self.framebuffer)
        delete(GL.glDeleteTextures, self.colour, self._depth, self.blurred, self.half_blurred)


class BloomPass:
    """Call `begin`, draw the world, and call `finish`. It allocates only once it is used."""

    def __init__(self, program: int) -> None:
        self._program = program
        self.samples = min(_SAMPLES, int(GL.glGetIntegerv(GL.GL_MAX_COLOR_TEXTURE_SAMPLES)))
        self._buffers = BySize(_Buffers)
        self._blank = _layers(1, 1, 1, 1)  # drivers complain of a sampler with no texture
        self.release()

    def begin(self, view: View) -> tuple[int, int]:
        """Directs drawing to the small picture, and returns the size of an eye in it."""
        block = 1 << (_LEVELS - 1)  # so that each level is exactly half of the last
        width, height = coarse_size(view, _TEXELS_A_RADIAN, block)
        buffers = self._buffers.get(len(view.eyes), width, height, self.samples)
        GL.glBindTextureUnit(Unit.BLOOM, buffers.half_blurred)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, buffers.framebuffer)
        for eye in range(buffers.eyes):
            GL.glViewportIndexedf(eye, eye * width, 0, width, height)
        return width, height

    def finish(self, bloom: Bloom, focal_length: float) -> None:
        """Makes the bloom of what has been drawn since `begin`."""
        buffers = self._buffers.latest
        GL.glUseProgram(self._program)
        GL.glBindTextureUnit(Unit.BLOOM_BLURRED, buffers.blurred)
        GL.glBindTextureUnit(Unit.BLOOM_PICTURE, buffers.colour)
        GL.glUniform3f(1, bloom.threshold, bloom.radius * focal_length, bloom.intensity)
        for step, level in _STEPS:
            result = (
                buffers.blurred if step in (_Step.EXTRACT, _Step.DOWN) else buffers.half_blurred
            )
            GL.glBindImageTexture(0, result, level, True, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA16F)
            GL.glUniform2i(0, step, level)
            across, down = (math.ceil((n >> level) / 8) for n in (buffers.width, buffers.height))
            GL.glDispatchCompute(across, down, buffers.eyes)
            GL.glMemoryBarrier(GL.GL_TEXTURE_FETCH_BARRIER_BIT)

    def release(self) -> None:
        """Frees the buffers until they are next needed."""
        self._buffers.clear()
        GL.glBindTextureUnit(Unit.BLOOM, self._blank)

    def close(self) -> None:
        self.release()
        delete(GL.glDeleteTextures, self._blank)


def _layers(levels: int, eyes: int, width: int, height: int) -> int:
    name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_ARRAY)
    GL.glTextureStorage3D(name, levels, GL.GL_RGBA16F, width, height, eyes)
    GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_NEAREST)
    for axis in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
        GL.glTextureParameteri(name, axis, GL.GL_CLAMP_TO_EDGE)
    return name
