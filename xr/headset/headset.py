"""The headset as a display: it attaches when it can, and outlives the runtime."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import xr

from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.display import FrameRequest
from worldbridge.xr.headset.probe import Probe
from worldbridge.xr.headset.runtime import NoHeadsetError, error_name
from worldbridge.xr.headset.session import HeadsetSession, State
from worldbridge.xr.render.gl.context import DisplayError, GlContext
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.settings import DisplaySettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_AFTER_FAILURE_SECONDS = 5.0
_AFTER_DISMISSAL_SECONDS = 60.0
_LOSSES = xr.InstanceLostError, xr.SessionLostError, xr.SessionLossPending


class Headset:
    def __init__(
        self, context: Callable[[], GlContext], *, overlay: bool, see_through: bool
    ) -> None:
        """`context` is called only once there is a headset, so waiting needs no GPU."""
        self._context, self._overlay, self._see_through = context, overlay, see_through
        self.session: HeadsetSession | None = None
        self.dismissed = False
        """Whether the user has asked the runtime to close us."""
        self.failure: DisplayError | None = None
        """Why the last try to attach failed."""
        self._probe: Probe | None = None
        self._next_try = 0.0

    @property
    def state(self) -> Literal["absent", "idle", "running"]:
        return "absent" if self.session is None else "running" if self.session.running else "idle"

    @property
    def undecided(self) -> bool:
        """Whether the first try to attach is still running."""
        return self._probe is not None and self.failure is None

    def poll(self, settings: DisplaySettings, scale: float) -> None:
        if self.session is None and time.monotonic() >= self._next_try:
            self._attach(settings, scale)
        if session := self.session:
            with self._detaching_on_error():
                session.poll()
                if session.state == State.EXITING:
                    self.dismissed = True
                    self._detach("The headset closed Worldbridge", _AFTER_DISMISSAL_SECONDS)
                elif session.state == State.LOSS_PENDING:
                    self._detach("The headset is going away", _RETRY_SECONDS)

    def begin(self) -> FrameRequest | None:
        with self._detaching_on_error():
            if self.session and self.session.running:
                return self.session.begin()
        return None

    def view(self) -> View | None:
        with self._detaching_on_error():
            if self.session:
                return self.session.view()
        return None

    def end(self, picture: RenderedFrame | None, state: FrameState) -> None:
        with self._detaching_on_error():
            if self.session:
                self.session.end(picture, state)

    def close(self) -> None:
        self._end_probe()
        if self.session:
            self.session.close()
        self.session = None

    def _attach(self, settings: DisplaySettings, scale: float) -> None:
        probe = self._probe = self._probe or Probe(overlay=self._overlay)
        try:
            if (runtime := probe.poll()) is None:
                if probe.failure:
                    self._note_failure(probe.failure)
                return
            self._end_probe()
            self.session = HeadsetSession(runtime)
            see_through = self._see_through or settings.passthrough
            self.session.open(self._context(), settings, scale, see_through=see_through)
        except (DisplayError, xr.XrException) as error:
            self.close()
            self._note_failure(error)
            self._next_try = time.monotonic() + _AFTER_FAILURE_SECONDS
        else:
            self.failure, self.dismissed = None, False
            log.info("Attached to %s", runtime.name)

    def _note_failure(self, error: Exception) -> None:
        before = str(self.failure)
        if isinstance(error, NoHeadsetError):
            self.failure = error
            if str(error) != before:
                log.info("Waiting for a headset: %s", error)
        else:
            self.failure = DisplayError(f"cannot use the headset: {error_name(error)}")
            if str(self.failure) != before:
                log.warning("%s", self.failure)

    def _end_probe(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe = None

    def _detach(self, message: str, pause: float) -> None:
        log.info("%s", message)
        self.close()
        self._next_try = time.monotonic() + pause

    @contextmanager
    def _detaching_on_error(self) -> Iterator[None]:
        try:
            yield
        except _LOSSES as error:
            self._detach(f"Lost the headset ({error_name(error)})", _RETRY_SECONDS)
        except xr.XrException as error:
            log.warning("the OpenXR runtime failed a call with %s", error_name(error))
            log.debug("The call that failed", exc_info=True)
            self._detach("Attaching to the headset again", _RETRY_SECONDS)
