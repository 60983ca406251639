"""Checks of this machine's set-up. Each that fails says how to mend it."""

import os
import select
import shutil
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import platformdirs
from msgspec import Struct

from worldbridge.cache.child import Channel, Child, reap
from worldbridge.cache.errors import WorldbridgeError
from worldbridge.cache.settings import CacheSettings
from worldbridge.cache.store import Store
from worldbridge.settings import Settings, load_settings, settings_path

_PROBE_SECONDS = 15.0
_MDNS_GROUP = "224.0.0.251"
_LOW_DISK = 1 << 30
_GL_REMEDY = (
    "Install a driver with OpenGL 4.5 and EGL. On Debian: "
    "apt install libegl1 libgl1 libopengl0 libgl1-mesa-dri"
)
_RUNTIME_REMEDY = "Start Monado (monado-service), WiVRn or SteamVR, and connect the headset."


class Finding(Struct, frozen=True):
    """A `problem` stops Worldbridge from working; a `warning` costs one feature."""

    check: str
    result: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""


def examine() -> list[Finding]:
    try:
        settings, path = load_settings(), settings_path()
        read = Finding("settings", "ok", str(path) if path.exists() else f"defaults (no {path})")
    except WorldbridgeError as error:
        settings = Settings()
        read = Finding("settings", "problem", str(error), "Correct that line, or remove it.")
    loader = _apart(_loader, "openxr-loader", "Reinstall Worldbridge: pyopenxr carries the loader.")
    return [
        read,
        _apart(_opengl, "opengl", _GL_REMEDY),
        _display(),
        loader,
        *([_apart(_runtime, "openxr-runtime", "Restart it.")] if loader.result == "ok" else []),
        _multicast(settings.discovery.interface),
        _cache(settings.cache),
        _fonts(),
    ]


def _apart(check: Callable[[], Finding], name: str, remedy: str) -> Finding:
    """Runs a check in a process of its own, since drivers crash and runtimes freeze."""
    child = Child(f"{__name__}:probe")
    try:
        channel = Channel(child.socket, Finding)
        channel.send(check.__name__)
        if not select.select([child.socket], [], [], _PROBE_SECONDS)[0]:
            return Finding(name, "problem", f"no answer within {_PROBE_SECONDS:g} s", remedy)
        finding: Finding | None = channel.wait()
        return finding or Finding(name, "problem", "it crashed the process that tried it", remedy)
    finally:
        child.end(grace=1.0)
        reap(wait=True)


def probe(connection: socket.socket) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # drivers and loaders are talkative
    channel = Channel(connection, str)
    checks = {check.__name__: check for check in (_opengl, _loader, _runtime)}
    channel.send(checks[channel.wait()]())


def _opengl() -> Finding:
    try:
        from worldbridge.xr.context import OffscreenContext

        with OffscreenContext() as context:
            description = context.description
    except Exception as error:
        return Finding("opengl", "problem", str(error), _GL_REMEDY)
    if any(name in description for name in ("llvmpipe", "softpipe")):
        remedy = "Install your GPU's driver: software rendering is too slow for a headset."
        return Finding("opengl", "warning", description, remedy)
    return Finding("opengl", "ok", description)


def _display() -> Finding:
    if name := os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return Finding("display", "ok", name)
    remedy = "For the mirror window, run Worldbridge from a desktop session."
    return Finding("display", "warning", "neither DISPLAY nor WAYLAND_DISPLAY is set", remedy)


def _loader() -> Finding:
    try:
        import xr
    except Exception as error:
        remedy = f"Reinstall Worldbridge, whose pyopenxr carries the loader. {_GL_REMEDY}"
        return Finding("openxr-loader", "problem", f"cannot be loaded: {error}", remedy)
    return Finding("openxr-loader", "ok", f"pyopenxr {xr.__version__}")


def _runtime() -> Finding:
    import xr

    def lacking(detail: str, remedy: str) -> Finding:
        return Finding("openxr-runtime", "warning", detail, remedy)

    if (manifest := _runtime_manifest()) is None:
        return lacking(
            "no runtime is chosen",
            "Install Monado, WiVRn or SteamVR, and make it the active runtime: "
            "link ~/.config/openxr/1/active_runtime.json to its manifest, or set XR_RUNTIME_JSON.",
        )
    try:
        offered = {e.extension_name.decode() for e in xr.enumerate_instance_extension_properties()}
    except xr.XrException:
        remedy = "Reinstall the runtime, or choose another's manifest."
        return lacking(f"the runtime that {manifest} names cannot be loaded", remedy)
    if "XR_KHR_opengl_enable" not in offered:
        return lacking("it does not offer OpenGL", "Use Monado, WiVRn or SteamVR.")
    try:
        instance = xr.create_instance(xr.InstanceCreateInfo())
    except xr.XrException:
        return lacking(f"the runtime that {manifest} names is not running", _RUNTIME_REMEDY)
    try:
        runtime = xr.get_instance_properties(instance).runtime_name.decode()
        system = xr.get_system(instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY))
        headset = xr.get_system_properties(instance, system).system_name.decode()
    except xr.XrException:
        return lacking("it is running, but has no headset", "Connect the headset.")
    finally:
        xr.destroy_instance(instance)
    return Finding("openxr-runtime", "ok", f"{runtime}; {headset}")


def _runtime_manifest() -> Path | None:
    """Where the OpenXR loader looks, in its order."""
    if chosen := os.environ.get("XR_RUNTIME_JSON"):
        return Path(chosen)
    others = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    for folder in (platformdirs.user_config_dir(), *others, "/etc"):
        for path in sorted(Path(folder, "openxr/1").glob("active_runtime*.json")):
            return path
    return None


def _multicast(interface: str | None) -> Finding:
    """Sends to the discovery group with no hops to live, so nothing leaves this machine."""
    group, own = socket.inet_aton(_MDNS_GROUP), interface or "0.0.0.0"
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
            trial.settimeout(1.0)
            trial.bind((_MDNS_GROUP, 0))
            address = socket.inet_aton(own)
            trial.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group + address)
            trial.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, address)
            trial.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
            trial.sendto(b"worldbridge", trial.getsockname())
            trial.recv(64)
    except OSError as error:
        remedy = (
            "Connect to a network, let UDP port 5353 through the firewall, and check "
            "discovery.interface. Until then, join other machines' rooms by address."
        )
        return Finding("multicast", "warning", f"does not work: {error.strerror or error}", remedy)
    return Finding("multicast", "ok", f"works on {interface or 'the default interface'}")


def _cache(settings: CacheSettings) -> Finding:
    store = Store(settings.megabytes)
    try:
        with store.draft() as file:
            file.write(b"a trial")
    except WorldbridgeError as error:
        remedy = "Make that folder writable, or set XDG_CACHE_HOME to another."
        return Finding("cache", "problem", str(error), remedy)
    free = shutil.disk_usage(store.root).free
    detail = f"{store.root}, {free / (1 << 30):,.1f} GB free"
    if free < _LOW_DISK:
        return Finding("cache", "warning", detail, "Free some space: 'worldbridge cache clear'.")
    return Finding("cache", "ok", detail)


def _fonts() -> Finding:
    if shutil.which("fc-match"):
        return Finding("fonts", "ok", "found through fontconfig")
    remedy = "For text in every script. On Debian: apt install fontconfig fonts-noto-core"
    return Finding("fonts", "warning", "fontconfig is missing", remedy)
