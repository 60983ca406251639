"""Where the control socket lives: in a folder that only its user can open."""

import os
import stat
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.unix_socket import short_address

SOCKET_NAME = "control.sock"


def runtime_folder() -> Path:
    base = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    usual = base.is_absolute() and base.is_dir()
    spare = Path(tempfile.gettempdir(), f"worldbridge-{os.getuid()}")
    folder = base / "worldbridge" if usual else spare
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise WorldbridgeError(f"{folder} is not a folder of your own, so it is not safe to use")
    if status.st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def socket_address() -> AbstractContextManager[str]:
    return short_address(runtime_folder(), SOCKET_NAME)
