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
# A token can lie in any part of a URL but its host: relay codes and share links are paths.
_URL = re.compile(r"(\b[a-z][a-z0-9+.-]*://)(?:\S*@(?=[^\s@]*(?:\s|$)))?([^\s/?#]*)(\S*)", re.I)
_ROOM_SECRET = re.compile(r"[#?&](?:t|pin)=\S*")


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
    """Cuts each URL down to its host and its file's ending, and hides the home folder's name."""

    def shorten(url: re.Match[str]) -> str:
        scheme, host, rest = url.groups()
        if "@" in url[0] and re.search(r"[/?#]", url[0][len(scheme) : url.start(2)]):
            host = ""  # the @ may be a password's or a query's, so what follows may be no host
        ending = re.fullmatch(r"[^?#]*(\.[A-Za-z]\w{1,4}):?", re.split(r"[?#]", rest)[0])
        return scheme + host + ("/…" if rest or not host else "") + (ending[1] if ending else "")

    text = _ROOM_SECRET.sub("", _URL.sub(shorten, text))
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
