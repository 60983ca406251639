"""Chat without the menu: new lines in a corner of the view, and a field that Enter opens."""

from collections.abc import Callable

from worldbridge.app.application import App
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import EditKey, Typed
from worldbridge.core.chat.conversation import Line
from worldbridge.scene_sync.source.chat import LONGEST_LINE
from worldbridge.ui.chat_lines import ChatLines
from worldbridge.ui.panel import Area, Panel
from worldbridge.ui.text_field import TextField

_LINE = 0.06
_LONGEST_SHOWN = 140
_BACKING = (0.008, 0.011, 0.02, 0.93)
_FIELD_HEIGHT, _GAP = 0.115, 0.015


class ChatOverlay:
    def __init__(self, app: App, tell: Callable[[str], None]) -> None:
        self._app, self._tell = app, tell
        self.field = TextField("Enter sends, Esc closes", longest=LONGEST_LINE, on_enter=self._say)

    def type(self, typed: Typed) -> None:
        field = self.field
        if typed is EditKey.ESCAPE or not field.focused:
            field.focused = typed is EditKey.ENTER
        else:
            field.type(typed)

    def lines(self) -> list[Line]:
        """Those still being read or, while the user types, all that are kept."""
        conversation = self._app.world.simulation.conversation
        return conversation.lines() if self.field.focused else conversation.recent()

    def draw(self, panel: Panel, area: Area, lines: list[Line]) -> None:
        if self.field.focused:
            area, entry = area.split(area.height - _FIELD_HEIGHT - _GAP, _GAP)
            self.field.draw(panel, entry, hovered=False)
        ChatLines(lines, _LINE, _LONGEST_SHOWN, _BACKING).draw(panel, area)

    def _say(self, text: str) -> None:
        self.field.focused = False
        if text.strip():
            try:
                self._app.world.say(text)
            except WorldbridgeError as error:
                self._tell(f"Not sent: {error}")
                return
        self.field.clear()
