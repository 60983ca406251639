"""The host's end of the live frames: what each guest sends goes to the others that take them."""

from dataclasses import dataclass

from msgspec import msgpack

from worldbridge.scene_sync.owf.live_frames import Body, Hidden, LiveFrame, Model, Voice
from worldbridge.scene_sync.owf.live_queue import LiveQueue


@dataclass(slots=True)
class _Guest:
    queue: LiveQueue
    body: Body | None = None
    model: Model | None = None


class Relay:
    def __init__(self) -> None:
        self._guests: dict[int, _Guest] = {}

    def __contains__(self, id_: int) -> bool:
        return id_ in self._guests

    def join(self, id_: int, queue: LiveQueue) -> None:
        """Adds a guest, and shows them everyone who is here, even if they never move again."""
        for sender, guest in self._guests.items():
            for frame in (guest.model, guest.body):
                if frame:
                    queue.put(sender, frame, msgpack.encode((sender, frame)), 0.0)
        self._guests[id_] = _Guest(queue)

    def leave(self, id_: int) -> None:
        self._guests.pop(id_, None)
        for guest in self._guests.values():
            guest.queue.forget(id_)

    def pass_on(self, id_: int, frame: LiveFrame, now: float) -> None:
        sender = self._guests[id_]
        match frame:
            case Body():
                sender.body = frame
            case Hidden():
                sender.body = None
            case Model():
                sender.model = frame
            case Voice() if sender.body is None:
                return  # nobody could tell where it came from, or mute it
        data = msgpack.encode((id_, frame))
        for guest in self._guests.values():
            if guest is not sender:
                guest.queue.put(id_, frame, data, now)
