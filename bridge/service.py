"""Starting with the user's session: a systemd unit or an autostart entry, and a launcher."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from worldbridge.cache.errors import WorldbridgeError
from worldbridge.files import write_atomically

UNIT_NAME = "worldbridge.service"

_UNIT = """\
[Unit]
Description=Worldbridge, open virtual worlds for OpenXR headsets

[Service]
Type=notify
ExecStart={daemon}
ExecReload=/bin/sh -c "kill -HUP $$MAINPID"
Restart=on-failure
RestartSec=2
WatchdogSec=120
TimeoutStopSec=5
KillMode=mixed

[Install]
WantedBy=default.target
"""

# WiVRn lists the entries in its own category; Envision offers those marked as plugins.
_LAUNCHER = """\
[Desktop Entry]
Type=Application
Name=Worldbridge
Comment=Visit open virtual worlds
Icon=applications-internet
Exec={program} view %u
Terminal=false
Categories=Network;X-WiVRn-VR;
MimeType=x-scheme-handler/hifi;
X-XR-Plugin=true
X-XR-Plugin-Exec={program} daemon
"""

_AUTOSTART = """\
[Desktop Entry]
Type=Application
Name=Worldbridge
Comment=Wait for a headset
Exec={program} daemon
NoDisplay=true
"""


def unit_path() -> Path:
    return platformdirs.user_config_path() / "systemd/user" / UNIT_NAME


def launcher_path() -> Path:
    return platformdirs.user_data_path() / "applications/worldbridge.desktop"


def autostart_path() -> Path:
    return platformdirs.user_config_path() / "autostart/worldbridge.desktop"


def install(*, enable: bool) -> Iterator[str]:
    """Does the work as it yields an account of it."""
    program = _program()
    for_desktop = " ".join(map(_desktop_word, program))
    yield _write(unit_path(), _UNIT.format(daemon=_unit_command([*program, "daemon"])))
    yield _write(launcher_path(), _LAUNCHER.format(program=for_desktop))
    _run("update-desktop-database", str(launcher_path().parent))
    if not enable:
        return
    if _has_systemd():
        autostart_path().unlink(missing_ok=True)
        _systemctl("daemon-reload")
        _systemctl("enable", UNIT_NAME)
        _systemctl("restart", UNIT_NAME)
        yield "Worldbridge is running, and will start whenever you log in."
    else:
        yield _write(autostart_path(), _AUTOSTART.format(program=for_desktop))
        yield "There is no systemd session, so your desktop will start Worldbridge at log-in."
        yield "To start it now: worldbridge daemon"


def uninstall() -> Iterator[str]:
    """Settings, bookmarks and the cache stay."""
    managed = unit_path().exists() and _has_systemd()
    if managed:
        _systemctl("disable", "--now", UNIT_NAME)
    paths = [path for path in (unit_path(), launcher_path(), autostart_path()) if path.exists()]
    for path in paths:
        path.unlink()
        yield f"Removed {path}"
    if managed:
        _systemctl("daemon-reload")
    if paths:
        _run("update-desktop-database", str(launcher_path().parent))
    else:
        yield "The service was not installed."


def _program() -> list[str]:
    script = Path(sys.executable).with_name("worldbridge")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "worldbridge"]


def _unit_command(words: list[str]) -> str:
    """By systemd.syntax: C escapes inside quotes, and a doubled percent sign."""
    escaped = (re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") for word in words)
    return " ".join(word if re.fullmatch(r"[\w/.-]+", word) else f'"{word}"' for word in escaped)


def _desktop_word(word: str) -> str:
    """By the Desktop Entry Specification, which escapes once for quotes and again for strings."""
    if re.fullmatch(r"[\w/.-]+", word):
        return word
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", word)
    return '"' + quoted.replace("\\", "\\\\").replace("%", "%%") + '"'


def _write(path: Path, text: str) -> str:
    write_atomically(path, text.encode(), mode=0o644)
    return f"Wrote {path}"


def _has_systemd() -> bool:
    done = _run("systemctl", "--user", "show-environment")
    return done is not None and done.returncode == 0


def _systemctl(*arguments: str) -> None:
    done = _run("systemctl", "--user", *arguments)
    if done is not None and done.returncode != 0:
        raise WorldbridgeError(f"systemctl --user {' '.join(arguments)} failed: {done.stderr}")


def _run(*command: str) -> subprocess.CompletedProcess[str] | None:
    """None if the program is not installed."""
    if shutil.which(command[0]) is None:
        return None
    return subprocess.run(command, capture_output=True, text=True, check=False)
