"""Checks of the GPUs, the desktop and the OpenXR runtime."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from worldbridge.system.doctor import probes
from worldbridge.system.doctor.finding import Finding
from worldbridge.xr.desktop.window_system import window_platform
from worldbridge.xr.gpus import Gpu, choose_gpu, list_gpus
from worldbridge.xr.settings import DisplaySettings

_GL_REMEDY = (
    "Install a driver with OpenGL 4.5 and EGL. On Debian: "
    "apt install libegl1 libgl1 libopengl0 libgl1-mesa-dri"
)
_EGL = "XR_MNDX_egl_enable"
_VARIANT = "PYGLFW_LIBRARY_VARIANT"


def check_graphics(display: DisplaySettings) -> Iterator[Finding]:
    yield check_gpus(list_gpus(), display.gpu)
    yield _opengl(display)
    window = probes.ask(probes.window, display) if window_platform() else probes.Answer()
    yield _desktop(window)
    loader = probes.ask(probes.loader, display)
    if loader.error:
        remedy = f"Reinstall Worldbridge, whose pyopenxr carries the loader. {_GL_REMEDY}"
        yield Finding("openxr-loader", "problem", f"cannot be loaded: {loader.error}", remedy)
        return
    yield Finding("openxr-loader", "ok", f"pyopenxr {loader.values[0]}")
    offered = probes.ask(probes.extensions, display)
    yield _runtime(offered, display)
    if offered.values:
        yield check_binding(offered.values, glx=window.values == ["glx"])


def check_gpus(gpus: Sequence[Gpu], setting: str) -> Finding:
    choice = choose_gpu(gpus, setting)
    if choice.mistaken:
        remedy = "Name one of those, or: worldbridge settings display.gpu auto"
        return Finding("gpu", "warning", choice.reason, remedy)
    listed = "; ".join(map(str, gpus))
    if len(gpus) < 2:
        return Finding("gpu", "ok", listed or "none on the PCI bus")
    chosen = f"Drawing on {choice.gpu.address}: " if choice.gpu else "Not chosen here: "
    advice = (
        "The driver crashes if the OpenXR runtime is on another GPU, and runtimes prefer a "
        "discrete one. If attaching crashes, set display.gpu to the runtime's GPU."
    )
    safe = choice.gpu is not None and choice.gpu.discrete
    return Finding("gpu", "ok" if safe else "warning", f"{listed}. {chosen}{choice.reason}", advice)


def check_binding(offered: Sequence[str], *, glx: bool) -> Finding:
    """Whether the runtime takes the kind of context that this desktop gives."""
    if glx or _EGL in offered:
        return Finding("openxr-binding", "ok", "GLX" if glx else f"EGL, through {_EGL}")
    remedy = (
        f"GLX needs X11 or XWayland: set DISPLAY, unset {_VARIANT}, and leave display.binding "
        "at auto. Or update the runtime."
    )
    detail = f"the context here is EGL's, and the runtime lacks {_EGL}"
    return Finding("openxr-binding", "warning", detail, remedy)


def runtime_manifest() -> Path | None:
    """The active runtime's manifest, looked for in the OpenXR loader's order."""
    if chosen := os.environ.get("XR_RUNTIME_JSON"):
        return Path(chosen)
    others = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    for folder in (platformdirs.user_config_dir(), *others, "/etc"):
        for path in sorted(Path(folder, "openxr/1").glob("active_runtime*.json")):
            return path
    return None


def _opengl(display: DisplaySettings) -> Finding:
    answer = probes.ask(probes.opengl, display)
    if answer.error:
        return Finding("opengl", "problem", answer.error, _GL_REMEDY)
    (description,) = answer.values
    if any(name in description for name in ("llvmpipe", "softpipe")):
        remedy = "Install your GPU's driver: software rendering is too slow for a headset."
        return Finding("opengl", "warning", description, remedy)
    return Finding("opengl", "ok", description)


def _desktop(window: probes.Answer) -> Finding:
    platform = window_platform()
    if platform is None:
        remedy = "For the mirror window, run Worldbridge from a desktop session."
        return Finding("display", "warning", "neither DISPLAY nor WAYLAND_DISPLAY is set", remedy)
    x11, wayland = os.environ.get("DISPLAY"), os.environ.get("WAYLAND_DISPLAY")
    if x11 and wayland:
        name = f"Wayland ({wayland}) with XWayland ({x11})"
    else:
        name = f"X11 ({x11})" if x11 else f"Wayland ({wayland}) without XWayland"
    if (variant := os.environ.get(_VARIANT, platform)) != platform:
        detail = f"{name}, but {_VARIANT}={variant} loads a GLFW that has no {platform}"
        return Finding("display", "warning", detail, f"Unset {_VARIANT}.")
    if window.error:
        remedy = "Run Worldbridge from a desktop session. If DISPLAY is out of date, unset it."
        return Finding("display", "warning", f"{name}: {window.error}", remedy)
    return Finding("display", "ok", f"{name}; windows use {window.values[0].upper()}")


def _runtime(offered: probes.Answer, display: DisplaySettings) -> Finding:
    def lacking(detail: str, remedy: str) -> Finding:
        return Finding("openxr-runtime", "warning", detail, remedy)

    if (manifest := runtime_manifest()) is None:
        return lacking(
            "no runtime is chosen",
            "Install Monado, WiVRn or SteamVR, and make it the active runtime: "
            "link ~/.config/openxr/1/active_runtime.json to its manifest, or set XR_RUNTIME_JSON.",
        )
    if offered.frozen:
        return lacking(f"the runtime that {manifest} names gave {offered.error}", "Restart it.")
    if offered.error:
        remedy = "Reinstall the runtime, or choose another's manifest."
        return lacking(f"the runtime that {manifest} names cannot be loaded", remedy)
    if "XR_KHR_opengl_enable" not in offered.values:
        return lacking("it does not offer OpenGL", "Use Monado, WiVRn or SteamVR.")
    answer = probes.ask(probes.headset, display)
    if answer.frozen:
        return lacking(
            f"the runtime that {manifest} names listens, but does not answer",
            "WiVRn does that until a headset connects, if it was chosen by hand; the mirror works "
            "meanwhile. "
            "If a headset is connected, restart the runtime.",
        )
    if answer.error:
        return lacking(
            f"the runtime that {manifest} names is not running",
            "Start Monado (monado-service), WiVRn or SteamVR, and connect the headset.",
        )
    if len(answer.values) < 2:
        return lacking(f"{answer.values[0]} is running, but has no headset", "Connect the headset.")
    return Finding("openxr-runtime", "ok", "; ".join(answer.values))
