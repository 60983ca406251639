"""A context behind a desktop window. Hidden or shown, the window lives as long as the process."""

import ctypes
import os
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

from worldbridge.xr.desktop.window_system import window_platform
from worldbridge.xr.render.gl.context import DisplayError, GlContext

# pyGLFW has a library for each platform, and would choose by XDG_SESSION_TYPE as it is imported.
os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", window_platform() or "x11")

import glfw

__all__ = ["WindowContext", "glfw"]


class WindowContext(GlContext):
    """A GLFW window's context: GLX on X11, unless `egl` is set, and EGL on Wayland."""

    def __init__(self, size: tuple[int, int], *, egl: bool = False) -> None:
        super().__init__(debug=None)
        self._handler: Any = None
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            self.window: Any = self._open(size, egl=egl)
        if not self.window:
            glfw.terminate()
            reason = str(complaints[0].message).partition(" b")[2] if complaints else ""
            raise DisplayError(
                f"cannot open a window with OpenGL 4.5: {reason or 'no reason given'}"
            )
        # Wayland refuses some harmless requests, such as where a window is.
        warnings.simplefilter("ignore", glfw.GLFWError)
        glfw.make_context_current(self.window)
        self._made_current()

    def on_server_loss(self, end: Callable[[], NoReturn]) -> None:
        """Calls `end` when a call finds that the X server has gone. Xlib allows no way back."""
        if glfw.get_platform() == glfw.PLATFORM_X11:
            self._handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(lambda _: end())
            ctypes.CDLL("libX11.so.6").XSetIOErrorHandler(self._handler)

    def close(self) -> None:
        glfw.terminate()
        if self._handler:
            ctypes.CDLL("libX11.so.6").XSetIOErrorHandler(None)

    def _open(self, size: tuple[int, int], *, egl: bool) -> Any:
        wanted = glfw.PLATFORM_X11 if window_platform() == "x11" else glfw.PLATFORM_WAYLAND
        if glfw.platform_supported(wanted):
            glfw.init_hint(glfw.PLATFORM, wanted)
        if not glfw.init():
            return None
        self.api = "glx" if glfw.get_platform() == glfw.PLATFORM_X11 and not egl else "egl"
        hints = {
            glfw.CONTEXT_VERSION_MAJOR: 4,
            glfw.CONTEXT_VERSION_MINOR: 5,
            glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE,
            glfw.OPENGL_DEBUG_CONTEXT: self.debug,
            glfw.CONTEXT_CREATION_API: glfw.EGL_CONTEXT_API
            if self.api == "egl"
            else glfw.NATIVE_CONTEXT_API,
            glfw.VISIBLE: False,
            glfw.DEPTH_BITS: 0,
            glfw.STENCIL_BITS: 0,
            glfw.ALPHA_BITS: 0,
            glfw.AUTO_ICONIFY: False,
        }
        for hint, value in hints.items():
            glfw.window_hint(hint, value)
        for hint in (glfw.X11_CLASS_NAME, glfw.X11_INSTANCE_NAME, glfw.WAYLAND_APP_ID):
            glfw.window_hint_string(hint, "worldbridge")
        return glfw.create_window(*size, "Worldbridge", None, None)
