"""The page of settings for moving in comfort."""

from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import Layout, rows_in

_SETTINGS: tuple[tuple[str, str, dict[object, str]], ...] = (
    ("Movement", "smooth_movement", {True: "Stick and teleport", False: "Teleport only"}),
    ("Turning", "turning", {"snap": "Snap", "smooth": "Smooth"}),
    ("Snap angle", "snap_angle", {15.0: "15°", 30.0: "30°", 45.0: "45°", 90.0: "90°"}),
    ("Vignette", "vignette", {0.0: "Off", 0.3: "Light", 0.6: "Medium", 1.0: "Strong"}),
    ("Posture", "seated", {False: "Standing", True: "Seated"}),
    ("Steer by", "steer_by", {"head": "Head", "hand": "Left hand"}),
    ("Haptics", "haptics", {0.0: "Off", 0.5: "Light", 1.0: "Full"}),
)


class ComfortPage(Page):
    title = "Comfort"

    def lay_out(self, area: Area) -> Layout:
        for row, (label, name, values) in zip(rows_in(area), _SETTINGS, strict=True):
            yield row, self.setting(label, f"visitor.{name}", values)
