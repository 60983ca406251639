"""A context behind a desktop window. Hidden or shown, the window lives as long as the process."""

import os
import warnings
from typing import Any

import glfw

from worldbridge.xr.context import Context, DisplayError


def has_desktop() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class WindowContext(Context):
    """X11 is preferred even under Wayland, since every OpenXR runtime takes a GLX context."""

    def __init__(self, size: tuple[int, int], *, egl: bool = False) -> None:
        super().__init__(debug=None)
        on_x11 = bool(os.environ.get("DISPLAY"))
        self.api = "glx" if on_x11 and not egl else "egl"
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            self.window: Any = self._open(size, on_x11)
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

    def close(self) -> None:
        glfw.terminate()

    def _open(self, size: tuple[int, int], on_x11: bool) -> Any:
        if glfw.platform_supported(
            platform := glfw.PLATFORM_X11 if on_x11 else glfw.PLATFORM_WAYLAND
        ):
            glfw.init_hint(glfw.PLATFORM, platform)
        if not glfw.init():
            return None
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
