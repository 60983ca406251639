"""What the displays and `status` show while the kernels compile."""

import os
import time

from msgspec import structs

from worldbridge.app.devices import Devices
from worldbridge.base.vectors import ZERO
from worldbridge.cache.client import Progress
from worldbridge.control.messages import Report, WorldReport
from worldbridge.control.server import Control
from worldbridge.scene_sync.address import without_secret
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.settings import Settings
from worldbridge.startup.compiler import Compiler
from worldbridge.xr.render.splash import Splash

_PAUSE = 0.1
"""Between frames without a headset. More would take the processor from the compilers."""
_STILL = FrameState()


class FirstStart:
    def __init__(
        self, control: Control, settings: Settings, devices: Devices, address: str | None
    ) -> None:
        self._control, self._settings, self._devices = control, settings, devices
        self._address = address and without_secret(address)
        self._splash: Splash | None = None

    def run(self, compiler: Compiler, *, daemon: bool) -> bool:
        """Returns True once all is compiled, or False as soon as the user ends Worldbridge."""
        try:
            while not (self._control.stopping or (self._devices.dismissed and not daemon)):
                compiler.poll()
                self._publish(compiler.percent)
                if compiler.finished:
                    # This stays on show while the kernels load and the renderer starts.
                    self._show("Starting", "Later starts skip the compiling.", 100)
                    return True
                step = f"Compiling for this machine: {compiler.percent}%"
                self._show(step, "Only the first start needs this.", compiler.percent)
                if self._devices.state != "running":
                    time.sleep(_PAUSE)
            return False
        finally:
            if self._splash:
                self._splash.close()

    def _publish(self, percent: int) -> None:
        report = Report(
            pid=os.getpid(),
            worlds=(_awaited(self._address),) if self._address else (),
            headset=self._devices.state,
            compiling=percent,
        )
        self._control.publish(report)

    def _show(self, step: str, remark: str, percent: int) -> None:
        headset, mirror = self._devices.headset, self._devices.mirror
        self._devices.poll(self._settings, step)
        for display in (headset, mirror):
            if display and display.begin():
                picture = None
                if view := display.view():
                    self._splash = self._splash or Splash()
                    picture = self._splash.draw(view, step, remark, percent)
                display.end(picture, _STILL)
                if picture and mirror and display is not mirror and mirror.visible:
                    mirror.show_copy(picture)
                return


def _awaited(address: str) -> WorldReport:
    """The world that will be opened. With none, a launcher would ask for the demo."""
    return WorldReport(
        address=address,
        state="connecting",
        entities=0,
        name=address,
        reason="",
        assets=structs.asdict(Progress()),
        warnings=0,
        peers=0,
        position=ZERO,
    )
