"""Draws a caption in front of the visitor, and a prompt beside an entity that they can click."""

import math

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Quat
from worldbridge.core.events import CaptionRequested
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Text

_BACKGROUND = (0.008, 0.01, 0.016, 0.92)
_LONGEST_TEXT = 600
_CAPTION_PLACE = (0.0, -0.3, -1.4)
_CAPTION_FOLLOW_RATE = 4.0
"""A caption that was fixed to the face would be tiring, so in a headset it trails the gaze."""
_PROMPT_CONE = 0.5
"""The cosine of the angle from the gaze beyond which no prompt shows."""
_POINTED_AT_BONUS = 2.0
"""The whole range of a cosine, so that pointing outweighs any gaze."""
_PROMPT_GAP = 0.15
"""Metres from the top of an entity to its prompt."""
_HIGHEST_PROMPT = 0.6
"""Metres above the entity's middle, so that a tall entity's prompt stays in view."""
_SPARE_LINES = 0.6
"""The height that a label needs beyond its lines: its margins, and a little for rounding."""


def label(words: str, *, line: float, width: float, lines: int, on_top: bool = True) -> Entity:
    """Returns an entity that shows centred text on a dark background of its own size."""
    margins = (line / 2, line / 4, line / 2, line / 4)
    text = Text(
        words[:_LONGEST_TEXT],
        line_height=line,
        background=_BACKGROUND,
        align="centre",
        vertical_align="centre",
        margins=margins,
        shrink=True,
        on_top=on_top,
    )
    return Entity(text=text, size=(width, line * (lines + _SPARE_LINES), 0.0), no_shadow=True)


class Captions:
    def __init__(self, immediate: ImmediateEntities) -> None:
        self._immediate = immediate
        self._caption: Entity | None = None
        self._until = 0.0
        self._gaze: Quat | None = None

    def show(self, caption: CaptionRequested) -> None:
        self._caption = label(caption.text, line=0.06, width=1.3, lines=14)
        self._until = caption.until

    def draw_caption(self, frame: Frame) -> None:
        if self._caption is None or frame.time > self._until:
            self._caption = self._gaze = None
            return
        input, rig = frame.input, frame.rig
        gaze = maths.from_yaw_pitch(*maths.yaw_pitch(input.head.rotation))
        if self._gaze and input.in_headset:
            gaze = maths.slerp(self._gaze, gaze, -math.expm1(-_CAPTION_FOLLOW_RATE * frame.dt))
        self._gaze = gaze
        place = maths.add(input.head.position, maths.rotate(gaze, _CAPTION_PLACE))
        pose = maths.in_world(rig, Pose(place, gaze))
        self._immediate.draw("caption", self._caption, pose, scale=rig.scale)

    def draw_prompt(self, frame: Frame) -> None:
        """Draws the prompt of the entity pointed at, or else the one nearest the gaze."""
        if not (prompts := frame.prompts):
            return
        eyes, pointed = frame.eyes, frame.targets.values()
        if frame.rig_override:  # on a tabletop, everything is within reach
            prompts = [prompt for prompt in prompts if prompt.slot in pointed]
        scene, gaze = self._immediate.scene, maths.rotate(eyes.rotation, maths.FORWARD)
        best, best_score = None, _PROMPT_CONE
        for prompt in prompts:
            low, high = scene.boxes[prompt.slot].tolist()
            middle = maths.mix(low, high, 0.5)
            place = maths.add(middle, UP, min(high[1] - middle[1] + _PROMPT_GAP, _HIGHEST_PROMPT))
            towards = maths.subtract(place, eyes.position)
            score = maths.dot(maths.unit(towards), gaze)
            score += _POINTED_AT_BONUS * (prompt.slot in pointed)
            if score > best_score:
                best, best_score = (prompt.text, place, towards), score
        if best:
            text, place, towards = best
            look = label(text, line=0.036, width=0.8, lines=3)
            pose = Pose(place, maths.looking(towards))
            self._immediate.draw("prompt", look, pose, scale=math.hypot(*towards))
