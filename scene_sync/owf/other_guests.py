"""The other guests of a room: it takes the room's frames about them, and fills the session.

A guest's `Peer.id` is their name, which is unique in a room. The room's own ids change whenever a
guest or the host restarts, and a mute would then be lost, or fall on somebody else.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

from worldbridge.base.maths import looking, subtract
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import PERSONAL_SPACE
from worldbridge.scene_sync.owf import live_frames, messages
from worldbridge.scene_sync.owf.live_frames import Body, Hidden, Model, Voice
from worldbridge.scene_sync.owf.live_queue import STALE_SECONDS
from worldbridge.scene_sync.owf.values import FormatError, Raw, read
from worldbridge.scene_sync.source.chat import as_line
from worldbridge.scene_sync.source.messages import Chat, PeopleChoices
from worldbridge.scene_sync.source.peer_poses import PeerPose
from worldbridge.scene_sync.source.session import Session
from worldbridge.scene_sync.source.voice_frames import VoiceFrame

_MOST_GUESTS = 256
_LONGEST_NAME = 32
_QUIET_AFTER = 0.15


@dataclass(slots=True)
class _Guest:
    name: str
    model: str = ""
    eyes: Pose | None = None
    """None while they have no figure."""
    has_body: bool = False
    loudness: float = 0.0
    spoke_at: float = 0.0
    least_delay: float = math.inf
    """Our clock less theirs, for a frame that nothing held up."""
    timed_at: float = 0.0

    def lateness(self, sent: float, now: float) -> float:
        """How long a frame was held up. A lasting delay comes to count as none."""
        drift, self.timed_at = 0.1 * min(now - self.timed_at, 0.1), now
        self.least_delay = min(self.least_delay + drift, now - sent)
        return now - sent - self.least_delay


class OtherGuests:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._guests: dict[int, _Guest] = {}
        self._own_id: object = None
        self._shown: tuple[Peer, ...] = ()
        self._choices = PeopleChoices()
        session.handle(PeopleChoices, self._choose)

    def receive(self, frame: Raw) -> None:
        """Takes any text frame. It passes over those that are not about people."""
        match frame:
            case {"type": "welcome"}:
                self._guests, self._own_id = {}, frame.get("peer_id")
                for member in members if isinstance(members := frame.get("peers"), list) else ():
                    self._add(member)
            case {"type": "peer_joined", "peer": member}:
                self._add(member)
            case {"type": "peer_left", "peer_id": int(id_)}:
                self._guests.pop(id_, None)
            case {"type": "presence", "peer_id": int(id_), "presence": at} if id_ in self._guests:
                with suppress(FormatError):
                    self._place(self._guests[id_], read(at, messages.Presence))
            case {"type": "chat", "from": {"name": str(name)} as author, "text": str(text)}:
                name = _name(name)
                is_echo = "peer" in author and author["peer"] == self._own_id
                if not (is_echo or name in self._choices.ignored):
                    self._session.chat.show(Chat(name, name, text))
        self._show()

    def receive_live(self, data: bytes, now: float) -> None:
        for id_, frame in live_frames.read_batch(data):
            if (guest := self._guests.get(id_)) is None:
                continue
            match frame:
                case Body():
                    tracking = live_frames.tracking_of(frame)
                    guest.eyes, guest.has_body = tracking.eyes, True
                    guest.lateness(frame.time, now)
                    pose = PeerPose(tracking=tracking, loudness=guest.loudness)
                    self._session.peer_poses.move(guest.name, pose)
                case Hidden():
                    guest.eyes, guest.has_body = None, False
                case Model():
                    guest.model = frame.url
                case Voice() if guest.lateness(frame.time, now) < STALE_SECONDS:
                    self._hear(guest, frame, now)
        self._show()

    def tick(self, now: float) -> None:
        """Shows that those whose voice has stopped coming are silent."""
        for guest in self._guests.values():
            if guest.loudness and now - guest.spoke_at > _QUIET_AFTER:
                guest.loudness = 0.0
                self._session.peer_poses.set_loudness(guest.name, 0.0)

    def clear(self) -> None:
        self._guests = {}
        self._show()

    def _choose(self, choices: PeopleChoices) -> None:
        self._choices = choices

    def _add(self, value: object) -> None:
        if isinstance(value, dict) and len(self._guests) < _MOST_GUESTS:
            with suppress(FormatError):
                member = read({"role": "guest", "client": "gen"} | value, messages.Member)
                if member.id != self._own_id and member.id not in self._guests:
                    name = _name(member.name)
                    if any(guest.name == name for guest in self._guests.values()):
                        name = f"{name} ({member.id})"  # they differed only in what is not text
                    guest = self._guests[member.id] = _Guest(name)
                    if member.presence:
                        self._place(guest, member.presence)

    def _place(self, guest: _Guest, at: messages.Presence) -> None:
        if not guest.has_body:
            guest.eyes = Pose(at.position, looking(subtract(at.look_at, at.position)))
            self._session.peer_poses.move(guest.name, PeerPose(eyes=guest.eyes))

    def _hear(self, guest: _Guest, voice: Voice, now: float) -> None:
        if guest.eyes is None:
            return
        session, head = self._session, guest.eyes.position
        guest.loudness, guest.spoke_at = voice.loudness, now
        session.peer_poses.set_loudness(guest.name, voice.loudness)
        too_near = session.visitor and math.dist(session.visitor.position, head) < PERSONAL_SPACE
        if not (too_near and self._choices.personal_space):
            session.voice.play(VoiceFrame(guest.name, voice.sequence, voice.opus, head))

    def _show(self) -> None:
        peers = tuple(Peer(g.name, g.name, model=g.model) for g in self._guests.values() if g.eyes)
        if peers != self._shown:
            self._shown = peers
            self._session.show_peers(peers)


def _name(text: str) -> str:
    return as_line(text, _LONGEST_NAME) or "Guest"
