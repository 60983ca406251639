"""Checks of this machine's set-up. Each that fails says how to mend it."""

import shutil
import socket

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.disk.store import Store
from worldbridge.cache.settings import CacheSettings
from worldbridge.settings import Settings, load_settings, settings_path
from worldbridge.system import service
from worldbridge.system.doctor import probes
from worldbridge.system.doctor.finding import Finding
from worldbridge.system.doctor.graphics import check_graphics

_MDNS_GROUP = "224.0.0.251"
_LOW_DISK = 1 << 30


def examine() -> tuple[list[Finding], Settings]:
    """Gives the findings, and the settings under which they were found."""
    try:
        settings, path = load_settings(), settings_path()
        read = Finding("settings", "ok", str(path) if path.exists() else f"defaults (no {path})")
    except WorldbridgeError as error:
        settings = Settings()
        read = Finding("settings", "problem", str(error), "Correct that line, or remove it.")
    findings = [
        read,
        *check_graphics(settings.display),
        check_sound(settings),
        _service(),
        _multicast(settings.discovery.interface),
        _cache(settings.cache),
        _fonts(),
    ]
    return findings, settings


def check_sound(settings: Settings) -> Finding:
    if not settings.sound.enabled:
        return Finding("sound", "ok", "turned off (sound.enabled)")
    answer = probes.ask(probes.sound, settings.display)
    if answer.error:
        remedy = (
            "Sound needs OpenAL Soft, and PulseAudio or PipeWire running. "
            "On Debian: apt install libopenal1 pipewire-pulse"
        )
        return Finding("sound", "warning", answer.error, remedy)
    device, *hrtf = answer.values
    if not hrtf:
        remedy = "Sounds are only panned. Remove any 'hrtf' line from OpenAL's alsoft.conf."
        return Finding("sound", "warning", f"{device}, without HRTF", remedy)
    return Finding("sound", "ok", f"{device}, with HRTF")


def _service() -> Finding:
    if outdated := service.outdated():
        remedy = (
            "Run 'worldbridge service install' again. An old unit may start before the desktop, "
            "and so have no mirror."
        )
        return Finding("service", "warning", "; ".join(outdated), remedy)
    installed = service.launcher_path().exists()
    return Finding("service", "ok", "installed" if installed else "not installed")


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
