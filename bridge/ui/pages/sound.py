"""The page with the microphone and the volumes."""

from functools import partial

from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import Choice, Layout, Slider, Widget, rows_in

_VOLUMES = {
    "master": "Everything",
    "voices": "Voices",
    "world": "The world",
    "effects": "Steps and blows",
    "music": "Music and ambience",
}
_TALK_BUTTON: dict[object, str] = {False: "Opens and closes it", True: "Hold to talk"}


class SoundPage(Page):
    title = "Sound"

    def lay_out(self, area: Area) -> Layout:
        app, is_open = self.app, self.app.microphone.is_open
        widgets: list[Widget] = [
            Choice("Microphone", app.microphone.toggle, "Open" if is_open else "Closed", is_open),
            self.setting("Talk button", "voice.push_to_talk", _TALK_BUTTON),
        ]
        for name, label in _VOLUMES.items():
            change = partial(app.change_setting, f"sound.{name}")
            widgets.append(Slider(label, getattr(app.settings.sound, name), change))
        return zip(rows_in(area), widgets, strict=True)
