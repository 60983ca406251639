"""The interface's own layer, which outlives every world."""

from worldbridge.base.pose import Pose
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.graph.frame import FrameState, Layer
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
        self._panels: list[Panel] = []
        self.entities = ImmediateEntities(self._scene)
        self.layer = Layer(self._scene, FrameState())
        """What was drawn up to the last `finish`."""

    def panel(self, pose: Pose, unit: float) -> Panel:
        """Starts a panel, which lies over those that this frame has already."""
        if not self._panels:
            self._atlas.begin_frame()
        self._panels.append(Panel(self._atlas, pose, unit))
        return self._panels[-1]

    def finish(self) -> None:
        """Ends the frame. Whatever it did not draw goes away."""
        if not (self._panels or self._scene.slots or self.layer.state.panels):
            return
        self.entities.finish()
        self._scene.update()
        self.layer.state.panels = tuple(panel.batch() for panel in self._panels)
        self._panels = []
