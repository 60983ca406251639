"""The graphics context, the mirror and the headset. They need no world, so they can open first."""

import logging
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from worldbridge.app.display_options import DisplayOptions
from worldbridge.app.graphics import Graphics
from worldbridge.control.messages import HeadsetState
from worldbridge.settings import Settings
from worldbridge.system.terminal import one_line
from worldbridge.xr.desktop.mirror import Mirror, Request
from worldbridge.xr.render.gl.context import DisplayError

if TYPE_CHECKING:
    from worldbridge.xr.headset.headset import Headset

log = logging.getLogger(__name__)

_LOGOUT_SECONDS = 1.0


class Devices:
    def __init__(
        self, settings: Settings, options: DisplayOptions, stopping: Callable[[], bool]
    ) -> None:
        self._stopping = stopping
        self.before_exit: Callable[[], None] = lambda: None
        """Called if the X server goes, which ends the process at once."""
        self.graphics = Graphics(settings, self._end_without_x_server)
        self.mirror = Mirror(self.graphics.window(), settings.display) if options.mirror else None
        self.headset = _open_headset(self.graphics, options) if options.headset else None
        self.dismissed = False
        """The user has closed the mirror, or quit from the runtime."""
        self._closed = False

    @property
    def state(self) -> HeadsetState:
        return self.headset.state if self.headset else "absent"

    @property
    def expects_frames(self) -> bool:
        """A headset is attaching or idle, and may want frames at any moment."""
        return bool(self.headset and (self.headset.session or self.headset.undecided))

    def poll(self, settings: Settings, *title: str) -> list[Request]:
        """Handles the window's and the runtime's events, and returns what the mirror's keys ask."""
        self.graphics.settings, requests = settings, []
        if self.mirror:
            self.mirror.settings = settings.display
            whole = " – ".join(filter(None, (*title, "Worldbridge")))
            requests = self.mirror.poll(one_line(whole)[-200:])
            self.dismissed |= "close" in requests
        if self.headset:
            self.headset.poll(settings.display, settings.render.scale)
            self.dismissed |= self.headset.dismissed
        return requests

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            # In the other order, the runtime crashes on a context that has gone.
            if self.headset:
                self.headset.close()
            self.graphics.close()

    def _end_without_x_server(self) -> NoReturn:
        """At log-out the order to stop comes at about the same time, and then it is no failure."""
        deadline = time.monotonic() + _LOGOUT_SECONDS
        while not self._stopping() and time.monotonic() < deadline:
            time.sleep(0.02)
        if failed := not self._stopping():
            log.error("the X server has gone, and Worldbridge cannot draw without it")
        try:
            self.before_exit()
        finally:
            os._exit(int(failed))


def _open_headset(graphics: Graphics, options: DisplayOptions) -> "Headset | None":
    try:
        from worldbridge.xr.headset.headset import Headset
    except (ImportError, OSError, NotImplementedError) as error:
        if not options.mirror:
            raise DisplayError(f"cannot load OpenXR: {error}") from None
        log.warning("cannot load OpenXR, so there will be no headset: %s", error)
        return None
    return Headset(graphics.context, overlay=options.overlay, see_through=options.tabletop)
