"""Live frames that wait for a socket. However slow that is, they stay few and fresh."""

from collections import deque
from collections.abc import Callable, Hashable

from worldbridge.scene_sync.owf.live_frames import LiveFrame, Model, Voice

STALE_SECONDS = 0.25
"""Speech that is this late would only talk over the reply."""
_MOST_VOICE_FRAMES = 300


class LiveQueue:
    """Keeps each sender's latest body and model, each thing's latest move, and fresh voice."""

    def __init__(self, on_put: Callable[[], None] = lambda: None) -> None:
        self._on_put = on_put
        self._states: dict[Hashable, bytes] = {}
        self._voice: deque[tuple[float, bytes]] = deque(maxlen=_MOST_VOICE_FRAMES)
        self._moves: dict[int, bytes] = {}

    def put(self, sender: int, frame: LiveFrame, data: bytes, now: float) -> None:
        if isinstance(frame, Voice):
            self._voice.append((now, data))
        else:
            self._states[sender, isinstance(frame, Model)] = data
        self._on_put()

    def forget(self, sender: int) -> None:
        for is_model in (False, True):
            self._states.pop((sender, is_model), None)

    def put_move(self, key: int, data: bytes) -> None:
        self._moves[key] = data
        self._on_put()

    def forget_move(self, key: int) -> None:
        self._moves.pop(key, None)

    def take_moves(self) -> list[bytes]:
        moves, self._moves = self._moves, {}
        return list(moves.values())

    def take(self, now: float) -> list[bytes]:
        taken = [*self._states.values()]
        taken += (data for since, data in self._voice if now - since < STALE_SECONDS)
        self._states.clear()
        self._voice.clear()
        return taken
