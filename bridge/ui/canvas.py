"""The interface's own layer, which outlives every world."""

from collections.abc import Callable, Hashable

from worldbridge.base.pose import Pose
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.graph.frame import FrameState, Layer, PanelBatch
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.ui.glyph_atlas import GlyphAtlas
from worldbridge.ui.panel import Panel


class Canvas:
    """Collects one frame's panels and entities. Its space is the user's room, whatever the rig."""

    def __init__(self) -> None:
        self._scene, self._atlas = Scene(), GlyphAtlas()
        # Now, and not in the frame that opens the menu.
        while self._scene.allocate_spare_capacity():
            pass
        self._panels: list[Panel | PanelBatch] = []
        self._kept: tuple[Hashable, PanelBatch] | None = None
        self.entities = ImmediateEntities(self._scene)
        self.layer = Layer(self._scene, FrameState())
        """What was drawn up to the last `finish`."""

    def panel(self, pose: Pose, unit: float) -> Panel:
        """Starts a panel, which lies over those that this frame has already."""
        if not self._panels:
            self._atlas.begin_frame()
        self._panels.append(panel := Panel(self._atlas, pose, unit))
        return panel

    def sign(self, key: Hashable, pose: Pose, unit: float, draw: Callable[[Panel], None]) -> None:
        """Adds a panel of icons that is drawn again only when its key changes."""
        if not self._panels:
            self._atlas.begin_frame()
        if not (self._kept and self._kept[0] == (key, self._atlas.image)):
            draw(panel := Panel(self._atlas, pose, unit))
            self._kept = (key, self._atlas.image), panel.batch()
        self._panels.append(PanelBatch(self._kept[1].quads, pose, unit, self._atlas.image))

    def finish(self) -> None:
        """Ends the frame. Whatever it did not draw goes away."""
        if self._scene.slots:
            self.entities.finish()
            self._scene.update()
        batches = (one.batch() if isinstance(one, Panel) else one for one in self._panels)
        self.layer.state.panels = tuple(batches)
        self._panels = []
