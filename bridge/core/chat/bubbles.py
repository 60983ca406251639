"""Draws what each person has just said over their head."""

import math

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP
from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.chat.conversation import Conversation, Line
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.people import PeerId
from worldbridge.scene_sync.components.visuals import Text
from worldbridge.scene_sync.source.chat import as_line

_MOST_BUBBLES = 8
_LONGEST_TEXT = 120
_LEAST_SECONDS = 1.0
"""How long a bubble keeps its words, so that a flood makes little work for the text's worker."""
_FARTHEST = 20.0
_TAG_RISE, _TAG_HEIGHT = 0.24, 0.22
"""What a bubble must clear. It grows with distance as the name tag does."""
_LINE = 0.085
_SIZE = (1.3, _LINE * 8.6, 0.0)
_INK, _PAPER = (0.005, 0.007, 0.012, 1.0), (0.85, 0.88, 0.92, 0.95)


class Bubbles:
    def __init__(
        self, conversation: Conversation, avatars: PeerAvatars, immediate: ImmediateEntities
    ) -> None:
        self._conversation, self._avatars, self._immediate = conversation, avatars, immediate
        self._shown: dict[PeerId, tuple[Line, Entity, float]] = {}
        """For each speaker: the line, its bubble, and when that appeared."""

    def draw(self, frame: Frame) -> None:
        before, self._shown = self._shown, {}
        if not (recent := self._conversation.recent()):
            return
        latest = {line.sender: line for line in recent if line.until > frame.time}
        for person in self._avatars.present():
            if not (line := latest.get(person.id)) or not person.shown:
                continue
            away = maths.subtract(person.head.position, frame.eyes.position)
            if (distance := math.hypot(*away)) > _FARTHEST or len(self._shown) == _MOST_BUBBLES:
                continue
            shown = before.get(person.id)
            if shown is None or (shown[0] != line and frame.time - shown[2] > _LEAST_SECONDS):
                shown = line, _bubble(line.text), frame.time
            self._shown[person.id] = shown
            scale = min(max(distance / 3, 1.0), 6.0)
            above = maths.add(person.head.position, UP, _TAG_RISE + _TAG_HEIGHT * scale)
            pose = Pose(above, maths.looking(away))
            self._immediate.draw(("bubble", person.id), shown[1], pose, scale)


def _bubble(words: str) -> Entity:
    """An entity whose origin is at the bubble's lower edge."""
    text = Text(
        as_line(words, _LONGEST_TEXT),
        line_height=_LINE,
        background=_PAPER,
        align="centre",
        vertical_align="bottom",
        margins=(_LINE / 2, _LINE / 4, _LINE / 2, _LINE / 4),
        shrink=True,
    )
    offset = (0.0, _SIZE[1] / 2, 0.0)
    return Entity(text=text, colour=_INK, size=_SIZE, offset=offset, no_shadow=True)
