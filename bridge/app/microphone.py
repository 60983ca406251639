"""The microphone as the app knows it. The device itself is in the audio process."""

import logging

from worldbridge.xr.audio.voice.messages import MicrophoneReport

log = logging.getLogger(__name__)


class Microphone:
    """It starts closed, and only `open`, `toggle` and `talk` open it."""

    def __init__(self) -> None:
        self.wanted = False
        self.serial = 0
        """Counts the changes of `wanted`."""
        self.reason = ""
        """Why it closed or would not open, unless the user closed it."""
        self.loudness = 0.0
        """The mean size of a sample, where full scale is 1. Speech is about 0.02 to 0.1."""
        self._answered = 0
        self._talking = False

    @property
    def is_open(self) -> bool:
        """True whenever the device may be capturing: from the request until it has closed."""
        return self.wanted or not self.settled

    @property
    def settled(self) -> bool:
        """Whether the audio process has done what was last asked."""
        return self._answered == self.serial

    @property
    def failure(self) -> str | None:
        """What to tell somebody who asked for it to open, unless it is open."""
        if self.wanted:
            return None
        return f"the microphone is closed: {self.reason or 'it was closed again meanwhile'}"

    def open(self) -> None:
        self.reason = ""
        self._want(True)

    def close(self, reason: str = "") -> None:
        """Closes it. A reason is for when that was not the user's wish."""
        if reason and self.wanted:
            self.reason = reason
            log.warning("The microphone is closed: %s", reason)
        self._want(False)

    def toggle(self) -> None:
        if self.wanted:
            self.close()
        else:
            self.open()

    def talk(self, held: bool, *, push_to_talk: bool) -> None:
        """Takes the state of the talk button, in every frame.

        With push-to-talk the microphone is open while it is held. Otherwise each press toggles.
        """
        was_held, self._talking = self._talking, held
        if held == was_held:
            return
        if push_to_talk and held:
            self.open()
        elif push_to_talk:
            self.close()
        elif held:
            self.toggle()

    def take_report(self, report: MicrophoneReport) -> None:
        if report.serial != self.serial:
            return
        if report.open:
            self._answered, self.loudness = report.serial, report.loudness
        else:
            self.note_closed(report.reason)

    def note_closed(self, reason: str) -> None:
        """Records that the device is closed, as it is when no audio process runs."""
        self.close(reason)
        self._answered = self.serial

    def _want(self, wanted: bool) -> None:
        if wanted != self.wanted:
            self.wanted, self.loudness = wanted, 0.0
            self.serial += 1
