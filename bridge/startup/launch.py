"""Starts the app and its frame loop, for `view` and `daemon`. Each part is imported when needed."""

import logging
from contextlib import ExitStack

from worldbridge.app.display_options import DisplayOptions
from worldbridge.app.open_options import OpenOptions
from worldbridge.control.server import Control
from worldbridge.settings import Settings
from worldbridge.startup import stamp
from worldbridge.startup.compiler import Compiler
from worldbridge.system.error_log import keep_errors

log = logging.getLogger(__name__)


def launch(
    control: Control,
    settings: Settings,
    options: OpenOptions,
    address: str | None,
    displays: DisplayOptions,
    *,
    daemon: bool,
    frames: int | None = None,
) -> None:
    """Runs until Worldbridge is stopped, or has shown so many frames."""
    with keep_errors(), ExitStack() as stack:
        devices = None
        if not stamp.is_current():
            log.info("Compiling for this machine. Only the first start needs this.")
            with Compiler() as compiler:
                from worldbridge.app.devices import Devices
                from worldbridge.startup.first_start import FirstStart

                devices = Devices(settings, displays, lambda: control.stopping)
                stack.callback(devices.close)
                if not FirstStart(control, settings, devices, address).run(compiler, daemon=daemon):
                    return

        from worldbridge.app.application import App

        app = stack.enter_context(App(control, settings, options, address, daemon=daemon))
        # The world loads in its own process while the renderer is imported.
        from worldbridge.app.loop import Loop

        stack.enter_context(Loop(app, displays, daemon=daemon, devices=devices)).run(frames)
