"""The frame loop: wait, read input, advance the world, locate the views, draw."""

import weakref
from typing import Self

from msgspec.structs import replace

from worldbridge.app import memory
from worldbridge.app.application import App
from worldbridge.app.devices import Devices
from worldbridge.app.display_options import DisplayOptions
from worldbridge.app.displays import Displays
from worldbridge.app.timings import Timings
from worldbridge.base.budget import FrameBudget
from worldbridge.ui.interface import Interface
from worldbridge.xr.display import Display, FrameRequest

_LONGEST_STEP = 0.25


class Loop:
    """The headset paces the loop if there is one, or else the mirror. With neither it sleeps."""

    def __init__(
        self, app: App, options: DisplayOptions, *, daemon: bool, devices: Devices | None = None
    ) -> None:
        """It takes over `devices`, if they are open already."""
        self._app, self._world, self._daemon = app, app.world, daemon
        self._interface = Interface(app, tabletop=options.tabletop)
        self._budget, self._dark = FrameBudget(), False
        self._devices = devices or Devices(app.settings, options, lambda: app.stopping)
        self._devices.before_exit = app.close
        self.displays = Displays(app, self._interface, self._devices)
        self.timings = Timings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._devices.close()

    @property
    def _ending(self) -> bool:
        """Closing the mirror, or quitting from the runtime, never ends a daemon."""
        return self._app.stopping or (self._devices.dismissed and not self._daemon)

    def run(self, frames: int | None = None) -> None:
        """Runs until it is stopped, or has shown so many frames of a world that has arrived."""
        if frames is not None:
            self.displays.ensure_one()
        counted = 0
        while not self._ending and counted != frames:
            counted += self.turn() and self._app.world.arrived

    def turn(self) -> bool:
        """Makes a frame if a display wants one, and returns whether it drew."""
        displays, drawn = self.displays, self.displays.frames
        if wanted := displays.wait_for_frame():
            self._make_frame(*wanted)
        else:
            self._interface.release_buttons()
            self._app.idle(briefly=self._devices.expects_frames)
            self._follow_world()
            self._app.sound.idle()
        self._app.publish(
            headset=self._devices.state, frames=displays.frames, timings=self.timings.usual
        )
        return displays.frames > drawn

    def _make_frame(self, display: Display, frame: FrameRequest) -> None:
        timings, budget = self.timings, self._budget
        renderer = self.displays.graphics.renderer()
        self._world.warm_up()
        seconds = min(max(frame.seconds, 0.0), _LONGEST_STEP)
        timings.lap("wait")

        budget.begin(frame.seconds, dark=self._dark)
        input = self._interface.before(seconds, frame.input)
        # What the hands do in another program is not for other people to see.
        hands = (None, None) if self._app.paused else (frame.input.left, frame.input.right)
        input = replace(input, watched=frame.watched, hands=hands)
        state = self._app.advance(seconds, input, budget)
        self._dark = state.fade >= 1 and not self._interface.menu.is_open
        self._follow_world()
        self._interface.after(state, timings.usual)
        if display is self.displays.null_display:
            self._app.sound.idle()
        else:
            self._app.sound.play(self._world, state, self._app.settings.sound)
            self._app.sound.carry_voice(self._world, self._app.settings.voice)
        timings.lap("world")

        picture = self.displays.draw(display, frame, state, budget)
        budget.end()
        timings.lap("draw")

        self.displays.present(display, state, picture, frame.input.head, seconds)
        timings.lap("present")
        timings.note("gpu", renderer.timer.seconds)

    def _follow_world(self) -> None:
        """Lets go of a world that the visitor has left."""
        if self._app.world is not self._world:
            left = weakref.ref(self._world.scene) if self._world.request else None
            self._world = self._app.world
            self.displays.enter_world()
            self._app.sound.enter_world()
            self._interface.enter_world()
            if left:  # the view is dark, so a long frame now does no harm
                memory.sweep(thoroughly=left() is not None)
