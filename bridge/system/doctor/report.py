"""The text that a bug report needs, with nothing in it that would let a stranger in."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import msgspec

from worldbridge.settings import Settings
from worldbridge.system.doctor import probes
from worldbridge.system.doctor.finding import Finding
from worldbridge.system.doctor.graphics import runtime_manifest
from worldbridge.system.error_log import recent_errors
from worldbridge.system.terminal import plain
from worldbridge.xr.gpus import list_gpus

_VARIABLES = (
    *("XDG_SESSION_TYPE", "XDG_CURRENT_DESKTOP", "DISPLAY", "WAYLAND_DISPLAY"),
    *("PYGLFW_LIBRARY_VARIANT", "DRI_PRIME", "__NV_PRIME_RENDER_OFFLOAD"),
    *("__GLX_VENDOR_LIBRARY_NAME", "LIBGL_ALWAYS_SOFTWARE", "XR_RUNTIME_JSON"),
)
# An address may hold spaces, so it is taken to run up to the reason that follows it.
_URL = re.compile(r"\b([a-z][a-z0-9+.-]*:/+)([^/?#\n]*?)([/?#].*?)?(?=: |$)", re.I | re.M)
# These are found even in an address that was typed without its scheme.
_QUERY_OR_RELAY_CODE = re.compile(r"(?:[#?&][\w-]+=|/r/).*?(?=: |$)", re.M)


def report_text(findings: Sequence[Finding], settings: Settings) -> str:
    offered = probes.ask(probes.extensions, settings.display)
    manifest = runtime_manifest()
    sections: dict[str, Iterable[str]] = {
        "Versions": _versions(),
        "Checks": [f"{f.result} {f.check}: {f.detail}" for f in findings],
        "GPUs": map(str, list_gpus()),
        "Desktop": [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ],
        "OpenXR runtime": [os.path.realpath(manifest), *offered.values] if manifest else [],
        "Settings": [
            f"{name}: {msgspec.json.encode(getattr(settings, name)).decode()}"
            for name in ("display", "render", "limits")
        ],
        "Last errors": recent_errors(),
    }
    parts = [f"## {title}\n" + ("\n".join(lines) or "none") for title, lines in sections.items()]
    return redact(plain("\n\n".join(parts))) + "\n"


def redact(text: str) -> str:
    """Cuts each URL down to its host, since a token can lie in any other part of it.

    It also hides the name of the home folder.
    """

    def shorten(url: re.Match[str]) -> str:
        scheme, host, rest = url.groups("")
        # After a password that holds a slash, what looks like the host is the user's name.
        return scheme + ("" if "@" in rest else host.rpartition("@")[2]) + ("/…" if rest else "")

    text = _QUERY_OR_RELAY_CODE.sub("…", _URL.sub(shorten, text))
    home = str(Path.home())
    return re.sub(rf"{re.escape(home)}\b", "~", text) if len(home) > 1 else text


def _versions() -> list[str]:
    system = platform.system()
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    lines = [
        f"worldbridge {metadata.version('worldbridge')}",
        f"Python {platform.python_version()}",
        f"{system}, Linux {platform.release()}, {platform.machine()}",
        " ".join(platform.libc_ver()),
    ]
    for requirement in metadata.requires("worldbridge") or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        try:
            lines.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            lines.append(f"{name} is not installed")
    return lines
