"""The machine's GPUs, and which to draw on. This imports no graphics library.

An OpenXR runtime makes its images on the discrete GPU, and OpenGL starts on the desktop's. Where
those differ, as in a gaming laptop, the driver crashes on the runtime's images.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

log = logging.getLogger(__name__)

_DRM = Path("/sys/class/drm")
_VENDORS = {"0x1002": "amd", "0x10de": "nvidia", "0x8086": "intel"}
_USERS_VARIABLES = ("DRI_PRIME", "__NV_PRIME_RENDER_OFFLOAD", "LIBGL_ALWAYS_SOFTWARE")


class Gpu(NamedTuple):
    address: str
    """On the PCI bus, such as `0000:01:00.0`."""
    vendor: str
    driver: str
    node: str
    discrete: bool
    primary: bool
    """The machine started on it, so the desktop most likely runs there."""
    memory: int
    """In bytes, or 0 if the driver does not say."""

    def __str__(self) -> str:
        kind = "discrete" if self.discrete else "integrated"
        return f"{self.vendor} at {self.address} ({kind}, driver {self.driver})"


class Choice(NamedTuple):
    gpu: Gpu | None
    """None leaves it to the system."""
    reason: str
    mistaken: bool = False
    """The setting names no GPU here."""


def list_gpus(drm: Path = _DRM) -> list[Gpu]:
    """Those on the PCI bus that can render."""
    found = []
    for node in sorted(drm.glob("renderD*")):
        device = (node / "device").resolve()
        if (device / "subsystem").resolve().name != "pci":
            continue
        number = _read(device / "vendor")
        vendor = _VENDORS.get(number, number)
        found.append(
            Gpu(
                address=device.name,
                vendor=vendor,
                driver=(device / "driver").resolve().name,
                node=f"/dev/dri/{node.name}",
                discrete=_is_discrete(vendor, device),
                primary=_read(device / "boot_vga") == "1",
                memory=int(_read(device / "mem_info_vram_total") or 0),
            )
        )
    return found


def choose_gpu(
    gpus: Sequence[Gpu], setting: str, environment: Mapping[str, str] = os.environ
) -> Choice:
    """`setting` is `display.gpu`: `auto`, `system`, a vendor or a PCI address."""
    wanted = setting.lower()
    if wanted == "system":
        return Choice(None, "display.gpu leaves it to the system")
    for name in _USERS_VARIABLES:
        if environment.get(name):
            return Choice(None, f"{name} is set, and decides")
    named = [gpu for gpu in gpus if wanted in ("auto", gpu.vendor, gpu.address, gpu.address[5:])]
    if wanted != "auto" and not named:
        listed = "; ".join(map(str, gpus)) or "none was found"
        reason = f"display.gpu is '{setting}', which is none of this machine's GPUs: {listed}"
        return Choice(choose_gpu(gpus, "auto", environment).gpu, reason, mistaken=True)
    if len(gpus) < 2:
        return Choice(None, "there is only one" if gpus else "none was found")
    best = max(named, key=lambda g: (g.discrete, g.discrete and g.primary, g.memory, g.primary))
    if wanted != "auto":
        return Choice(best, "display.gpu names it")
    if best.discrete:
        return Choice(best, "it is discrete, which OpenXR runtimes prefer")
    return Choice(best, "none is known to be discrete, and no other has more memory")


def offload_variables(gpu: Gpu) -> dict[str, str]:
    """The variables that put a window's context on this GPU."""
    if gpu.driver == "nvidia":
        return {"__NV_PRIME_RENDER_OFFLOAD": "1", "__GLX_VENDOR_LIBRARY_NAME": "nvidia"}
    return {"DRI_PRIME": "pci-" + gpu.address.replace(":", "_").replace(".", "_")}


def use_gpu(setting: str, drm: Path = _DRM) -> Gpu | None:
    """Chooses for this process. Drivers read the choice when the first context is made."""
    choice = choose_gpu(list_gpus(drm), setting)
    if choice.mistaken:
        log.warning("%s", choice.reason)
    if choice.gpu:
        log.debug("Drawing on %s", choice.gpu)
        os.environ.update(offload_variables(choice.gpu))
    return choice.gpu


def _is_discrete(vendor: str, device: Path) -> bool:
    """The kernel does not say, so each vendor has a sign of its own."""
    if vendor == "intel":
        return not device.name.startswith("0000:00:")  # the processor's own bus
    if vendor == "amd":
        return _read(device / "mem_info_vram_vendor") not in ("", "unknown")
    return vendor == "nvidia"


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
