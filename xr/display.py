"""What the frame loop asks of anything that shows frames."""

from typing import NamedTuple, Protocol

from worldbridge.base.input import Input
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.render.gl.target import RenderedFrame


class FrameRequest(NamedTuple):
    """A display asks for a frame with this."""

    seconds: float
    """The time since the last frame was shown."""
    input: Input
    period: float
    """The seconds between frames at the display's own rate, or 0 if it has none."""
    watched: bool = False
    """Somebody would see this frame."""


class Display(Protocol):
    def begin(self) -> FrameRequest | None:
        """Waits until it is time to make a frame. Returns None if it wants none now."""

    def view(self) -> View | None:
        """Where the eyes are, or None if nothing would be seen. Ask late, for fresh poses."""

    def end(self, picture: RenderedFrame | None, state: FrameState) -> None:
        """Shows the picture. It must follow each `begin` that returned a request."""
