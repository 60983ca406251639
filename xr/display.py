"""What the frame loop asks of anything that shows frames."""

from typing import NamedTuple, Protocol

from worldbridge.base.input import Input
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.render.gl.target import RenderedFrame


class Frame(NamedTuple):
    seconds: float
    """Since the last frame was shown."""
    input: Input
    period: float
    """Between frames, at the display's own rate; 0 if it has none."""


class Display(Protocol):
    def begin(self) -> Frame | None:
        """Waits until it is time to make a frame. None if it wants none now."""

    def view(self) -> View | None:
        """Asked as late as can be, for the freshest poses. None if nothing would be seen."""

    def end(self, picture: RenderedFrame | None, shown: FrameState) -> None:
        """Follows each `begin` that gave a frame."""
