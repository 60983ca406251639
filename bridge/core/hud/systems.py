"""The systems that draw captions and prompts, and end the frame's immediate-mode drawing."""

from worldbridge.core.context import Context
from worldbridge.core.events import CaptionRequested
from worldbridge.core.hud.captions import Captions
from worldbridge.core.schedule import Phase


def install(context: Context) -> None:
    immediate, captions = context.immediate, Captions(context.immediate)
    context.schedule.subscribe(CaptionRequested, captions.show)
    context.schedule.add(
        Phase.LATE, captions.draw_caption, captions.draw_prompt, lambda _: immediate.finish()
    )
