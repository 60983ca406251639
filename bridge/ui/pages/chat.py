"""The page that shows the conversation, and takes the visitor's lines."""

from collections.abc import Callable

from worldbridge.app.application import App
from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.source.chat import LONGEST_LINE
from worldbridge.ui.chat_lines import ChatLines
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import GAP, ROW_HEIGHT, Choice, Layout, side_by_side

_LINE = 0.038
_SCROLL_LINES = 3


class ChatPage(Page):
    title = "Chat"
    field: TextField

    def __init__(self, app: App, turn_to: Callable[[Page], None]) -> None:
        super().__init__(app, turn_to)
        self.field = TextField("Say something", longest=LONGEST_LINE, on_enter=self._say)
        self._everywhere = False

    def refresh(self) -> None:
        super().refresh()
        self._scrolled = 0
        """How many of the newest lines lie below the view."""

    def lay_out(self, area: Area) -> Layout:
        log, entry = area.split(area.height - ROW_HEIGHT - GAP, GAP)
        lines = self.app.world.simulation.conversation.lines()
        self._scrolled = max(min(self._scrolled, len(lines) - 1), 0)
        shown = ChatLines(lines[: len(lines) - self._scrolled], _LINE)
        yield log._replace(width=log.width - 0.13), shown
        older = Area(log.left + log.width - 0.12, log.top, 0.12, (log.height - GAP) / 2)
        if len(lines) > 1:
            yield older, Choice("Older", lambda: self._scroll(_SCROLL_LINES))
        if self._scrolled:
            newer = older._replace(top=older.top - older.height - GAP)
            yield newer, Choice("Newer", lambda: self._scroll(-_SCROLL_LINES))
        reach = "Everywhere" if self._everywhere else "Nearby"
        switch = Choice(reach, self._switch_reach, current=self._everywhere)
        yield from side_by_side(entry, [self.field, switch], [3.5, 1])

    def _scroll(self, lines: int) -> None:
        self._scrolled += lines

    def _switch_reach(self) -> None:
        self._everywhere = not self._everywhere

    def _say(self, text: str) -> None:
        try:
            self.app.world.say(text, everywhere=self._everywhere)
        except WorldbridgeError as error:
            self.remark = f"Not sent: {error}"
        else:
            self.field.clear()
            self.refresh()
