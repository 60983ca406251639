"""The microphone's buttons, and the sign that always shows whether it is open."""

from worldbridge.app.microphone import Microphone
from worldbridge.base.input import Input
from worldbridge.cache.types.material import Rgba
from worldbridge.core.visitor.controls import Button
from worldbridge.ui.icons import Icon
from worldbridge.ui.panel import Area, Panel

_SPEECH = 0.01
"""The loudness from which the sign lights up, so that the user sees that they are heard."""
_WHITE: Rgba = (1.0, 1.0, 1.0, 1.0)
_LOOKS: dict[str, tuple[Icon, Rgba, Rgba]] = {
    "closed": ("muted", (0.6, 0.64, 0.7, 0.9), (0.008, 0.011, 0.02, 0.7)),
    "open": ("microphone", _WHITE, (0.0, 0.3, 0.05, 1.0)),
    "hearing": ("microphone", _WHITE, (0.02, 0.62, 0.1, 1.0)),
}


class MicrophoneButtons:
    def __init__(self, microphone: Microphone) -> None:
        self._microphone = microphone
        self._mute, self._talk_key = Button(), Button()
        self._key_held = False

    def read(self, input: Input, *, push_to_talk: bool, typing: bool) -> None:
        """The talk key always works while held. The controller's button follows the setting."""
        # A key that went down as a letter stays one, even if it is still down after Enter.
        left, pressed = input.left, self._talk_key.pressed(input.talk)
        key_held = input.talk and not typing and (pressed or self._key_held)
        if self._mute.pressed(input.mute or bool(left and left.secondary)) and not typing:
            self._microphone.toggle()
        by_key, self._key_held = key_held or self._key_held, key_held
        held = key_held or bool(left and left.primary)
        self._microphone.talk(held, push_to_talk=push_to_talk or by_key)


def state_of(microphone: Microphone) -> str:
    if not microphone.is_open:
        return "closed"
    return "hearing" if microphone.loudness > _SPEECH else "open"


def draw_sign(panel: Panel, area: Area, state: str) -> None:
    icon, colour, background = _LOOKS[state]
    panel.icon("disc", area, background)
    panel.icon(icon, area, colour)
