"""Finding an OpenXR runtime with a headset, and telling it about our GL context."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import xr

from worldbridge.xr.render.gl.context import DisplayError, GlContext

STEREO = xr.ViewConfigurationType.PRIMARY_STEREO
OPENGL, EGL = "XR_KHR_opengl_enable", "XR_MNDX_egl_enable"
DEPTH, HANDS, OVERLAY = "XR_KHR_composition_layer_depth", "XR_EXT_hand_tracking", "XR_EXTX_overlay"
PROGRAM = xr.ApplicationInfo(
    "Worldbridge", engine_name="Worldbridge", api_version=xr.Version(1, 0, 0)
)
ABSENCES = {
    "not installed": "no OpenXR runtime is installed",
    "not running": "the OpenXR runtime is not running",
    "no headset": "the OpenXR runtime has no headset connected",
}


class NoHeadsetError(DisplayError):
    """There is no runtime, or it has no headset, at present."""


@dataclass(frozen=True)
class Runtime:
    instance: Any
    system: Any
    name: str
    extensions: frozenset[str]

    def close(self) -> None:
        """Ends its session too. It must be done even for a runtime that has died."""
        with quietly(), suppress(xr.XrException):
            xr.destroy_instance(self.instance)


def connect(*, overlay: bool) -> Runtime:
    """Connects to the runtime. It may block for good, so the frame loop goes through a `Probe`."""
    try:
        offered = {e.extension_name.decode() for e in xr.enumerate_instance_extension_properties()}
    except xr.XrException:
        raise NoHeadsetError(ABSENCES["not installed"]) from None
    for name, use in {OPENGL: "OpenGL", **({OVERLAY: "--overlay"} if overlay else {})}.items():
        if name not in offered:
            raise DisplayError(f"the OpenXR runtime lacks {name}, which {use} needs")
    enabled = offered & {OPENGL, EGL, DEPTH, HANDS, *([OVERLAY] if overlay else [])}
    try:
        instance = xr.create_instance(
            xr.InstanceCreateInfo(application_info=PROGRAM, enabled_extension_names=sorted(enabled))
        )
    except xr.XrException:
        raise NoHeadsetError(ABSENCES["not running"]) from None
    try:
        name = xr.get_instance_properties(instance).runtime_name.decode(errors="replace")
        return Runtime(
            instance, xr.get_system(instance, xr.SystemGetInfo()), name, frozenset(enabled)
        )
    except xr.XrException:
        Runtime(instance, None, "", frozenset()).close()
        raise NoHeadsetError(ABSENCES["no headset"]) from None


def graphics_binding(runtime: Runtime, context: GlContext) -> Any:
    xr.get_opengl_graphics_requirements_khr(runtime.instance, runtime.system)  # OpenXR insists
    if context.api == "glx":
        return _glx_binding()
    if EGL not in runtime.extensions:
        raise DisplayError(f"{runtime.name} lacks {EGL}, so it needs an X11 display and GLX")
    return _egl_binding()


def _glx_binding() -> Any:
    from OpenGL import GLX

    display, current = GLX.glXGetCurrentDisplay(), GLX.glXGetCurrentContext()
    number, visual, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    GLX.glXQueryContext(display, current, GLX.GLX_FBCONFIG_ID, ctypes.byref(number))
    wanted = (ctypes.c_int * 3)(GLX.GLX_FBCONFIG_ID, number.value, 0)
    config = GLX.glXChooseFBConfig(display, 0, wanted, ctypes.byref(count))[0]
    GLX.glXGetFBConfigAttrib(display, config, GLX.GLX_VISUAL_ID, ctypes.byref(visual))
    return xr.GraphicsBindingOpenGLXlibKHR(
        x_display=display,
        visualid=visual.value,
        glx_fbconfig=config,
        glx_drawable=GLX.glXGetCurrentDrawable(),
        glx_context=current,
    )


def _egl_binding() -> Any:
    from OpenGL import EGL as egl

    display, current = egl.eglGetCurrentDisplay(), egl.eglGetCurrentContext()
    number, count, config = egl.EGLint(), egl.EGLint(), egl.EGLConfig()
    egl.eglQueryContext(display, current, egl.EGL_CONFIG_ID, ctypes.pointer(number))
    wanted = (ctypes.c_int * 3)(egl.EGL_CONFIG_ID, number.value, egl.EGL_NONE)
    egl.eglChooseConfig(display, wanted, ctypes.pointer(config), 1, ctypes.pointer(count))
    binding = xr.GraphicsBindingEGLMNDX()
    loader = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    values = {"get_proc_address": loader, "display": display, "config": config, "context": current}
    for name, kind in binding._fields_:
        if name in values:
            setattr(binding, name, ctypes.cast(values[name], kind))
    return binding


def error_name(error: Exception) -> str:
    """An OpenXR error by the specification's name for it, which is what people search for."""
    result = error.get_result_enum() if isinstance(error, xr.ResultException) else None
    return str(error) if result is None else f"XR_{result.name}"


@contextmanager
def quietly() -> Iterator[None]:
    """Hides the lines that the loader and the runtime print as an instance comes and goes."""
    sys.stderr.flush()
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        if os.environ.get("WORLDBRIDGE_LOG") != "debug":
            os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
