"""Where a frame is drawn: both eyes side by side, multisampled, and then resolved."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from worldbridge.xr.render.gl.context import DisplayError
from worldbridge.xr.render.gl.objects import address, delete, framebuffer, texture_2d

Box = tuple[int, int, int, int]
"""Left, bottom, right and top."""


class Target:
    def __init__(self, width: int, height: int, samples: int) -> None:
        if max(width, height) > (largest := GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE)):
            raise DisplayError(
                f"this GPU draws at most {largest} pixels a side, both eyes together"
            )
        colour = texture_2d(GL.GL_SRGB8_ALPHA8, width, height, samples)
        depth = texture_2d(GL.GL_DEPTH_COMPONENT32F, width, height, samples)
        resolved = texture_2d(GL.GL_SRGB8_ALPHA8, width, height)
        self._textures = colour, depth, resolved
        self.drawn, self.resolved = (
            framebuffer(colour=colour, depth=depth),
            framebuffer(colour=resolved),
        )
        if (
            GL.glCheckNamedFramebufferStatus(self.drawn, GL.GL_FRAMEBUFFER)
            != GL.GL_FRAMEBUFFER_COMPLETE
        ):
            raise DisplayError(f"this GPU cannot draw {width}×{height} with {samples} samples")

    def close(self) -> None:
        delete(GL.glDeleteFramebuffers, self.drawn, self.resolved)
        delete(GL.glDeleteTextures, *self._textures)


@dataclass(frozen=True, slots=True)
class RenderedFrame:
    """A finished frame, already sRGB-encoded. It is good until the next of the same size."""

    target: Target
    eyes: int
    eye_width: int
    height: int

    @property
    def box(self) -> Box:
        return 0, 0, self.eyes * self.eye_width, self.height

    def bind(self) -> None:
        """Directs drawing to it, with a viewport for each eye."""
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.target.drawn)
        for eye in range(self.eyes):
            GL.glViewportIndexedf(eye, eye * self.eye_width, 0, self.eye_width, self.height)

    def resolve(self) -> None:
        """Averages each pixel's samples. Call it once all is drawn."""
        target, boxes = self.target, (*self.box, *self.box)
        GL.glBlitNamedFramebuffer(
            target.drawn, target.resolved, *boxes, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST
        )

    def copy_to(self, destination: int, source: Box | None = None, into: Box | None = None) -> None:
        """Copies the bytes as they are, to a framebuffer."""
        boxes = *(source or self.box), *(into or self.box)
        GL.glBlitNamedFramebuffer(
            self.target.resolved, destination, *boxes, GL.GL_COLOR_BUFFER_BIT, GL.GL_LINEAR
        )

    def copy_depth_to(self, destination: int) -> None:
        """Reversed: 1 at the near plane, and 0 at infinity."""
        boxes = *self.box, *self.box
        GL.glBlitNamedFramebuffer(
            self.target.drawn, destination, *boxes, GL.GL_DEPTH_BUFFER_BIT, GL.GL_NEAREST
        )

    def read(self) -> NDArray[np.uint8]:
        """RGBA, top row first."""
        pixels = np.empty((self.height, self.box[2], 4), np.uint8)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.target.resolved)
        GL.glReadPixels(*self.box, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, address(pixels))
        return pixels[::-1]
