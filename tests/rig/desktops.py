"""The desktops that users have, inside a `with-monado` rig.

Weston runs full screen on the rig's own X display, so a picture of that display shows its windows.
"""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.daemon import eventually

KINDS = ("x11", "xwayland", "wayland", "none")
_XWAYLAND, _XVFB, _SOCKET = 972, 973, "wayland-rig"

# Weston takes the first display whose lock file in /tmp names no living process. It cannot see
# the host's processes, so it gets a /tmp of its own, in which the lower numbers are all taken.
_WESTON = f"""
mount -n -t tmpfs rig /tmp && mkdir -m 1777 /tmp/.X11-unix || exit
for ((n = 0; n < {_XWAYLAND}; n++)); do printf '%10d\\n' 1 >/tmp/.X$n-lock; done
exec weston --backend=x11 --renderer=pixman --width=1280 --height=800 --no-config \
    --idle-time=0 --socket={_SOCKET} "$@"
"""


class Desktop(NamedTuple):
    environment: dict
    """As that desktop gives it to the programs that it starts."""
    server: subprocess.Popen | None = None
    screen: str = ""
    """The X display on which its windows can be photographed."""


@contextmanager
def desktop(kind):
    """One of KINDS. `xwayland` is Wayland with DISPLAY set, as GNOME and KDE have it."""
    folder = Path(os.environ["XR_RIG_DIR"])
    bare = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    # Importing the product's window module into the test process sets this.
    bare.pop("PYGLFW_LIBRARY_VARIANT", None)
    if kind == "none":
        yield Desktop(bare | {"XDG_SESSION_TYPE": "tty"})
        return
    if kind == "x11":
        screen = f":{_XVFB}"
        command = ["Xvfb", screen, "-screen", "0", "1280x800x24", "-nolock", "-noreset"]
        command += ["-nolisten", "tcp", "-nolisten", "unix"]
        variables = {"XDG_SESSION_TYPE": "x11", "DISPLAY": screen}
        address = f"\0/tmp/.X11-unix/X{_XVFB}"
    else:
        screen, address = os.environ["DISPLAY"], str(folder / _SOCKET)
        command = ["unshare", "--mount", "bash", "-c", _WESTON, "weston"]
        variables = {"XDG_SESSION_TYPE": "wayland", "WAYLAND_DISPLAY": _SOCKET}
        if kind == "xwayland":
            command.append("--xwayland")
            variables["DISPLAY"] = f":{_XWAYLAND}"
            address = f"\0/tmp/.X11-unix/X{_XWAYLAND}"
    log = folder / "desktop.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:

        def listening():
            assert server.poll() is None, log.read_text()
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(address) == 0

        try:
            eventually(listening)
            yield Desktop(bare | variables, server, screen)
        finally:
            server.terminate()
