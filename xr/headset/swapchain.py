"""The runtime's images, into which each finished frame is copied."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import xr
from OpenGL import GL

from worldbridge.xr.render.gl.objects import delete, framebuffer


class Swapchain:
    """One image holds both eyes, side by side."""

    def __init__(self, session: Any, gl_format: int, width: int, height: int) -> None:
        depth = gl_format == GL.GL_DEPTH_COMPONENT32F
        uses = xr.SwapchainUsageFlags
        self.gl_format = gl_format
        description = xr.SwapchainCreateInfo(
            usage_flags=uses.DEPTH_STENCIL_ATTACHMENT_BIT if depth else uses.COLOR_ATTACHMENT_BIT,
            format=gl_format,
            sample_count=1,
            width=width,
            height=height,
            face_count=1,
            array_size=1,
            mip_count=1,
        )
        self.handle = xr.create_swapchain(session, description)
        images = xr.enumerate_swapchain_images(self.handle, xr.SwapchainImageOpenGLKHR)
        self._framebuffers = [
            framebuffer(depth=i.image) if depth else framebuffer(colour=i.image) for i in images
        ]
        self._wait_info = xr.SwapchainImageWaitInfo(xr.INFINITE_DURATION)

    @contextmanager
    def next_framebuffer(self) -> Iterator[int]:
        index = xr.acquire_swapchain_image(self.handle)
        while True:
            with suppress(xr.TimeoutExpired):  # not an error: the same image is waited for again
                xr.wait_swapchain_image(self.handle, self._wait_info)
                break
        yield self._framebuffers[index]
        xr.release_swapchain_image(self.handle)

    def part(self, eye: int, width: int, height: int) -> Any:
        """One eye's rectangle. A scaled picture starts at the origin, which is the bottom left."""
        return xr.SwapchainSubImage(
            self.handle, xr.Rect2Di(xr.Offset2Di(eye * width, 0), xr.Extent2Di(width, height))
        )

    def close(self) -> None:
        """The images themselves go with the instance."""
        delete(GL.glDeleteFramebuffers, *self._framebuffers)
