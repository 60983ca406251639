"""The line near the bottom of the view: news for a few seconds, or else the loading's progress."""

from worldbridge.app.application import App

SHORT_SECONDS, LONG_SECONDS = 3.0, 8.0
_PROGRESS_DELAY = 1.5
"""Loading that takes fewer seconds than this shows no progress over the view."""
_PROGRESS_INTERVAL = 0.5
"""Seconds between changes to its figures, so that they can be read."""


class StatusLine:
    def __init__(self, app: App) -> None:
        self._app = app
        self.progress = ""
        self._news = self._error = self._microphone_fault = ""
        self._clock = self._news_until = self._progress_due = self._idle_at = 0.0

    @property
    def news(self) -> str:
        return self._news if self._clock < self._news_until else ""

    @property
    def lasting_progress(self) -> str:
        return self.progress if self._clock - self._idle_at > _PROGRESS_DELAY else ""

    def advance(self, dt: float) -> None:
        self._clock += dt

    def tell(self, text: str, seconds: float = SHORT_SECONDS) -> None:
        self._news, self._news_until = text, self._clock + seconds

    def follow_app(self) -> bool:
        """Takes the app's errors and progress. Returns whether it has a new error."""
        app = self._app
        if changed := app.error != self._error:
            self._error = app.error
            self.tell(app.error, LONG_SECONDS)
        if (fault := app.microphone.reason) != self._microphone_fault:
            self._microphone_fault = fault
            self.tell(fault and f"The microphone is closed: {fault}", LONG_SECONDS)
        progress = app.progress
        if self._clock >= self._progress_due or not (progress and self.progress):
            self._progress_due = self._clock + _PROGRESS_INTERVAL
            self.progress = progress[:1].upper() + progress[1:]
        if not self.progress:
            self._idle_at = self._clock
        return changed and bool(app.error)
