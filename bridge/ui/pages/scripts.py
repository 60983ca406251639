"""The page of settings for Overte's entity scripts."""

from worldbridge.ui.pages.page import ON_OFF, Page
from worldbridge.ui.panel import Area
from worldbridge.ui.widgets import Choice, Layout, Note, Widget, rows_in

_SHARES: dict[object, str] = {share: f"{share:.0%} of a core" for share in (0.1, 0.3, 0.6, 1.0)}
_MEMORY: dict[object, str] = {size: f"{size:,} MB" for size in (64, 256, 1024)}
_ABOUT = (
    "Overte's worlds have scripts, which run in a sandbox. Turning them off acts at once. "
    "Other changes wait until a world is loaded."
)


class ScriptsPage(Page):
    title = "Scripts"
    outlasts_world = True

    def lay_out(self, area: Area) -> Layout:
        widgets: list[Widget] = [
            self.setting("Run scripts", "scripts.enabled", ON_OFF),
            self.setting("Processor time", "scripts.core_share", _SHARES),
            self.setting("Memory", "scripts.megabytes", _MEMORY),
            Note(_ABOUT),
        ]
        if self.app.world.request and not self.app.world.temporary:
            widgets.append(Choice("Load this world again", self.app.travel.reload))
        return zip(rows_in(area), widgets, strict=False)
