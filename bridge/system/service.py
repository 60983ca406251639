"""Starting with the user's session: a systemd unit or an autostart entry, and a launcher."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from worldbridge.base.atomic_write import write_atomically
from worldbridge.base.errors import WorldbridgeError

UNIT_NAME = "worldbridge.service"
_DESKTOP_TARGET = "graphical-session.target"

_UNIT = """\
[Unit]
Description=Worldbridge, open virtual worlds for OpenXR headsets
{ordering}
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
WantedBy={target}
"""

# WiVRn lists the entries in its own category; Envision offers those marked as plugins.
# WiVRn passes field codes such as %u on as they are, so links have an entry of their own.
_LAUNCHER = """\
[Desktop Entry]
Type=Application
Name=Worldbridge
Comment=Visit open virtual worlds
Icon=applications-internet
Exec={program} view
Terminal=false
Categories=Network;X-WiVRn-VR;
X-XR-Plugin=true
X-XR-Plugin-Exec={program} daemon
"""

_LINKS = """\
[Desktop Entry]
Type=Application
Name=Worldbridge
Comment=Open a link to a virtual world
Icon=applications-internet
Exec={program} view %u
NoDisplay=true
MimeType=x-scheme-handler/hifi;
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


def links_path() -> Path:
    return launcher_path().with_name("worldbridge-links.desktop")


def autostart_path() -> Path:
    return platformdirs.user_config_path() / "autostart/worldbridge.desktop"


def install(*, enable: bool) -> Iterator[str]:
    """Does the work as it yields an account of it."""
    texts = _texts()
    for path in (unit_path(), launcher_path(), links_path()):
        yield _write(path, texts[path])
    _run("update-desktop-database", str(launcher_path().parent))
    if not enable:
        return
    if _has_systemd():
        autostart_path().unlink(missing_ok=True)
        _systemctl("daemon-reload")
        _systemctl("reenable", UNIT_NAME)  # which also drops the link from an earlier target
        _systemctl("restart", UNIT_NAME)
        yield "Worldbridge is running, and will start whenever you log in."
    else:
        yield _write(autostart_path(), texts[autostart_path()])
        yield "There is no systemd session, so your desktop will start Worldbridge at log-in."
        yield "To start it now: worldbridge daemon"


def uninstall() -> Iterator[str]:
    """Settings, bookmarks and the cache stay."""
    managed = unit_path().exists() and _has_systemd()
    if managed:
        _systemctl("disable", "--now", UNIT_NAME)
    ours = unit_path(), launcher_path(), links_path(), autostart_path()
    paths = [path for path in ours if path.exists()]
    for path in paths:
        path.unlink()
        yield f"Removed {path}"
    if managed:
        _systemctl("daemon-reload")
    if paths:
        _run("update-desktop-database", str(launcher_path().parent))
    else:
        yield "The service was not installed."


def outdated() -> list[str]:
    """Lists what `install` would change in the installed files, a sentence for each file."""
    found = []
    for path, text in _texts().items():
        if path.exists():
            installed = path.read_text(errors="replace").splitlines()
            if lacking := [line for line in text.splitlines() if line and line not in installed]:
                found.append(f"{path} lacks {', '.join(map(repr, lacking))}")
        elif path == links_path() and launcher_path().exists():
            found.append(f"{path}, which opens hifi:// links, is missing")
    return found


def _texts() -> dict[Path, str]:
    program = _program()
    for_desktop = " ".join(map(_desktop_word, program))
    daemon, target = _unit_command([*program, "daemon"]), _target()
    ordering = f"After={target}\nPartOf={target}\n" if target == _DESKTOP_TARGET else ""
    return {
        unit_path(): _UNIT.format(daemon=daemon, target=target, ordering=ordering),
        launcher_path(): _LAUNCHER.format(program=for_desktop),
        links_path(): _LINKS.format(program=for_desktop),
        autostart_path(): _AUTOSTART.format(program=for_desktop),
    }


def _target() -> str:
    """DISPLAY is set by the time of the desktop's target, but some desktops never start that."""
    done = _run("systemctl", "--user", "is-active", _DESKTOP_TARGET)
    return _DESKTOP_TARGET if done is not None and done.returncode == 0 else "default.target"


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
