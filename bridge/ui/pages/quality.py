"""The page of settings for the picture."""

from worldbridge.ui.pages.page import ON_OFF, Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import Layout, Note, Widget, rows_in

_SCALES: dict[object, str] = {scale: f"{scale:.0%}" for scale in (0.5, 0.75, 1.0, 1.25, 1.5)}
_SETTINGS: tuple[tuple[str, str, dict[object, str]], ...] = (
    ("Detail", "quality", {"auto": "Automatic", "low": "Low", "medium": "Medium", "high": "High"}),
    ("Shadows", "shadows", ON_OFF),
    ("Anti-aliasing", "samples", {1: "Off", 2: "2×", 4: "4×", 8: "8×"}),
    ("Headset resolution", "scale", _SCALES),
    ("When busy, blur edges", "foveation", ON_OFF),
    ("When busy, drop to", "lowest_scale", {0.4: "40%", 0.6: "60%", 0.8: "80%", 1.0: "Never"}),
)
_ABOUT = "A change stops the picture for a moment. Resolution changes when the headset reattaches."


class QualityPage(Page):
    title = "Quality"

    def lay_out(self, area: Area) -> Layout:
        widgets: list[Widget] = [
            *(self.setting(label, f"render.{name}", values) for label, name, values in _SETTINGS),
            Note(_ABOUT),
        ]
        return zip(rows_in(area), widgets, strict=False)
