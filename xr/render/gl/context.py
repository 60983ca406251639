"""The OpenGL 4.5 context that lives as long as the process, with no display behind it.

`window.WindowContext` is the same thing behind a desktop window.
"""

import ctypes
import logging
import os
from collections.abc import Iterator
from typing import Any, Literal, Self

from worldbridge.base.errors import WorldbridgeError
from worldbridge.xr.gpus import Gpu

DEBUG_VARIABLE = "WORLDBRIDGE_GL_DEBUG"
_NEEDED = ("GL_ARB_indirect_parameters", "GL_ARB_shader_viewport_layer_array")
_PLATFORM_DEVICE = 0x313F
_PLATFORM_SURFACELESS = 0x31DD
_RENDER_NODE_FILE = 0x3377

log = logging.getLogger(__name__)

# Asking for errors after each call would stall the driver; its debug output reports them instead.
os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
os.environ.setdefault("PYOPENGL_ARRAY_SIZE_CHECKING", "0")


class DisplayError(WorldbridgeError):
    """This machine cannot give us a graphics context, a window or a headset."""


class GlContext:
    """Current on the thread that made it, until `close`."""

    api: Literal["egl", "glx"]

    def __init__(self, *, debug: bool | None) -> None:
        self.debug = os.environ.get(DEBUG_VARIABLE, "0") != "0" if debug is None else debug
        self.complaints: list[str] = []
        """What the driver's debug output has said, each message once."""
        self.description = ""
        """The GPU and its driver."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _made_current(self) -> None:
        from OpenGL import GL

        renderer, version = (GL.glGetString(n).decode() for n in (GL.GL_RENDERER, GL.GL_VERSION))
        self.description = f"{renderer}, OpenGL {version}"
        self._check_extensions()
        if not self.debug:
            return
        self._listener = GL.GLDEBUGPROC(self._complain)  # the driver does not keep it alive
        GL.glEnable(GL.GL_DEBUG_OUTPUT)
        GL.glEnable(GL.GL_DEBUG_OUTPUT_SYNCHRONOUS)
        GL.glDebugMessageCallback(self._listener, None)
        anything = GL.GL_DONT_CARE
        GL.glDebugMessageControl(anything, anything, anything, 0, None, True)
        chatter = GL.GL_DEBUG_SEVERITY_NOTIFICATION
        GL.glDebugMessageControl(anything, anything, chatter, 0, None, False)

    def _check_extensions(self) -> None:
        from OpenGL import GL
        from OpenGL.GL.ARB import indirect_parameters

        count = int(GL.glGetIntegerv(GL.GL_NUM_EXTENSIONS))
        offered = [GL.glGetStringi(GL.GL_EXTENSIONS, index) for index in range(count)]
        if missing := [name for name in _NEEDED if name.encode() not in offered]:
            raise DisplayError(f"{self.description} lacks {' and '.join(missing)}")
        # PyOpenGL's first look for an extension makes a GL error, so have it before we listen.
        GL.glDebugMessageControl(GL.GL_DONT_CARE, GL.GL_DONT_CARE, GL.GL_DONT_CARE, 0, None, False)
        indirect_parameters.glInitIndirectParametersARB()

    def _complain(
        self, source: int, kind: int, number: int, severity: int, length: int, text: Any, user: Any
    ) -> None:
        message = ctypes.string_at(text, length).decode(errors="replace").strip()
        if message not in self.complaints:
            self.complaints.append(message)
            log.warning("OpenGL says: %s", message)


class OffscreenContext(GlContext):
    """EGL, on a GPU if there is one. `debug` defaults to the variable WORLDBRIDGE_GL_DEBUG."""

    api = "egl"

    def __init__(self, *, debug: bool | None = None, gpu: Gpu | None = None) -> None:
        super().__init__(debug=debug)
        try:
            from OpenGL import EGL, GL, error  # noqa: F401
        except (ImportError, AttributeError, OSError) as failure:
            raise DisplayError(
                "cannot load OpenGL and EGL (Debian: libegl1, libopengl0, libgl1-mesa-dri)"
            ) from failure
        for display in _egl_displays(gpu):
            try:
                self._context = self._create(display)
            except error.Error:
                continue
            self._display = display
            self._made_current()
            return
        raise DisplayError("no graphics driver here offers OpenGL 4.5 through EGL")

    def _create(self, display: Any) -> Any:
        from OpenGL import EGL, error

        EGL.eglInitialize(display, None, None)
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        wanted = _attributes(
            (EGL.EGL_SURFACE_TYPE, EGL.EGL_PBUFFER_BIT),
            (EGL.EGL_RENDERABLE_TYPE, EGL.EGL_OPENGL_BIT),
        )
        config, count = EGL.EGLConfig(), EGL.EGLint()
        EGL.eglChooseConfig(display, wanted, ctypes.pointer(config), 1, ctypes.pointer(count))
        version = _attributes(
            (EGL.EGL_CONTEXT_MAJOR_VERSION, 4),
            (EGL.EGL_CONTEXT_MINOR_VERSION, 5),
            (EGL.EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT),
            (EGL.EGL_CONTEXT_OPENGL_DEBUG, self.debug),
        )
        context = EGL.eglCreateContext(display, config, EGL.EGL_NO_CONTEXT, version)
        nowhere = EGL.EGL_NO_SURFACE
        # PyOpenGL raises by itself only while its error checking is on.
        if not context or not EGL.eglMakeCurrent(display, nowhere, nowhere, context):
            raise error.Error("no OpenGL 4.5 context")
        return context

    def close(self) -> None:
        from OpenGL import EGL

        if self._context is not None:
            nowhere = EGL.EGL_NO_SURFACE
            EGL.eglMakeCurrent(self._display, nowhere, nowhere, EGL.EGL_NO_CONTEXT)
            EGL.eglDestroyContext(self._display, self._context)
            self._context = None


def _attributes(*pairs: tuple[int, int]) -> Any:
    end = 0x3038  # EGL_NONE
    values = [int(value) for pair in pairs for value in pair]
    return (ctypes.c_int * (len(values) + 1))(*values, end)


def _egl_displays(gpu: Gpu | None) -> Iterator[Any]:
    """Each way to a driver that needs no window system: this GPU, the others, then software."""
    from OpenGL import EGL, error
    from OpenGL.EGL.EXT import device_base, platform_base

    candidates: list[tuple[int, Any]] = []
    if os.environ.get("LIBGL_ALWAYS_SOFTWARE", "0") == "0":
        devices, count = (EGL.EGLDeviceEXT * 16)(), EGL.EGLint()
        try:
            device_base.eglQueryDevicesEXT(len(devices), devices, ctypes.pointer(count))
        except error.Error:
            count.value = 0
        for device in devices[: count.value]:
            extensions = device_base.eglQueryDeviceStringEXT(device, EGL.EGL_EXTENSIONS) or b""
            if b"EGL_MESA_device_software" in extensions:
                continue
            chosen = (
                gpu is not None
                and b"EGL_EXT_device_drm_render_node" in extensions
                and device_base.eglQueryDeviceStringEXT(device, _RENDER_NODE_FILE)
                == gpu.node.encode()
            )
            candidates.insert(0 if chosen else len(candidates), (_PLATFORM_DEVICE, device))
    candidates.append((_PLATFORM_SURFACELESS, None))
    for platform, native in candidates:
        try:
            if display := platform_base.eglGetPlatformDisplayEXT(platform, native, None):
                yield display
        except error.Error:
            continue
