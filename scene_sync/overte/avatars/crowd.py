"""The other people in a domain: what the mixer has said of each, passed on to the session."""

from dataclasses import dataclass, field
from itertools import islice
from uuid import UUID

from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import RestSkeleton
from worldbridge.scene_sync.overte.avatars.belongings import Belongings
from worldbridge.scene_sync.overte.avatars.identity import Identity
from worldbridge.scene_sync.overte.avatars.joints import Joints, poses_of
from worldbridge.scene_sync.overte.avatars.poses import is_near, pose_of
from worldbridge.scene_sync.overte.avatars.records import Parts, Record
from worldbridge.scene_sync.overte.avatars.traits import Trait, TraitKind, read_skeleton
from worldbridge.scene_sync.overte.wire import PacketError
from worldbridge.scene_sync.source.chat import LONGEST_NAME, as_line
from worldbridge.scene_sync.source.session import Session

MOST_PEOPLE = 1000
_POSES_A_TICK = 25  # about a millisecond's work, so that no packet of sound waits longer
_SILENCE = 10.0
_NAMELESS_WAIT = 1.0
_MOST_VERSIONS = 256


@dataclass(slots=True, eq=False)
class _Person:
    peer_id: str
    first_heard: float
    heard: float
    identity: Identity | None = None
    model: str = ""
    skeleton: RestSkeleton | None = None
    versions: dict[tuple[TraitKind, bytes], int] = field(default_factory=dict)
    parts: Parts = field(default_factory=Parts)
    far_grabs: bytes = b""
    joints: Joints = field(default_factory=Joints)
    shown: bool = False

    @property
    def name(self) -> str:
        given = self.identity and (self.identity.session_name or self.identity.name)
        return as_line(given or "", LONGEST_NAME) or "anonymous"

    def is_present(self, now: float) -> bool:
        # A record that arrives after its person has left brings no name, and no more follow it.
        real = self.identity is not None or self.heard - self.first_heard > _NAMELESS_WAIT
        return real and bool(self.parts.position) and now - self.heard < _SILENCE


class Crowd:
    """Takes what the mixer sends, in any order, and passes it on at each `tick`."""

    def __init__(self, session: Session, belongings: Belongings) -> None:
        self._session, self._belongings = session, belongings
        self._people: dict[bytes, _Person] = {}
        self._moved: dict[bytes, None] = {}
        self._roster_changed = False
        self._now = self._silence_check_due = 0.0

    @property
    def busy(self) -> bool:
        """Whether some poses are still to be passed on."""
        return bool(self._moved)

    def take_identity(self, identity: Identity) -> None:
        person = self._person(identity.id)
        if person and not (person.identity and person.identity.sequence >= identity.sequence):
            person.identity = identity
            self._roster_changed |= person.shown
            self._moved[identity.id] = None

    def take_record(self, owner: bytes, record: Record) -> None:
        if not (person := self._person(owner)):
            return
        new, old = record.parts, person.parts
        if new.position:  # otherwise it continues the record before
            if not is_near(new.position):
                return
            if old.controllers:  # they are sent every time, if there are any
                old = old._replace(controllers=b"")
        person.parts = Parts._make([a or b for a, b in zip(new, old, strict=True)])
        person.far_grabs = record.far_grabs or person.far_grabs
        person.joints.take(record)
        person.heard, self._moved[owner] = self._now, None
        if new.play_space:
            self._belongings.move_play_space(owner, new.play_space)

    def take_trait(self, owner: bytes, trait: Trait) -> None:
        person, key = self._person(owner), (trait.kind, trait.instance)
        if not person or trait.version <= person.versions.get(key, 0):
            return
        person.versions.pop(key, None)
        person.versions[key] = trait.version
        if len(person.versions) > _MOST_VERSIONS:  # each grab leaves one behind
            del person.versions[next(iter(person.versions))]
        try:
            if trait.kind == TraitKind.MODEL:
                person.model = (trait.data or b"").decode(errors="replace")
            elif trait.kind == TraitKind.SKELETON:
                person.skeleton = None
                skeleton = read_skeleton(trait.data) if trait.data else None
                person.skeleton = skeleton if skeleton and skeleton.names else None
            else:
                self._belongings.take(owner, trait)
        except PacketError as error:
            what = trait.kind.name.lower()
            self._session.warn(f"an avatar's {what} is left out: {error}")
        if not trait.instance:
            self._roster_changed |= person.shown
            self._moved[owner] = None

    def remove(self, owner: bytes) -> None:
        if person := self._people.pop(owner, None):
            self._roster_changed |= person.shown
            self._moved.pop(owner, None)
            self._belongings.remove(owner)

    def clear(self) -> None:
        for owner in list(self._people):
            self.remove(owner)
        self._send_roster()

    def tick(self, now: float) -> None:
        self._now = now
        if now >= self._silence_check_due:
            self._silence_check_due = now + 1
            for owner, person in self._people.items():
                if person.shown:
                    self._update_presence(owner, person)
        batch = {owner: self._people[owner] for owner in islice(self._moved, _POSES_A_TICK)}
        for owner, person in batch.items():
            del self._moved[owner]
            self._update_presence(owner, person)
        self._send_roster()
        if batch:
            self._send_poses(list(batch.values()))

    def _send_poses(self, people: list[_Person]) -> None:
        entities = self._session.publisher.entities
        for person, joints in zip(people, poses_of([p.joints for p in people]), strict=True):
            if person.shown:
                pose = pose_of(person.parts, person.far_grabs, joints, entities)
                self._session.peer_poses.move(person.peer_id, pose)

    def _person(self, owner: bytes) -> _Person | None:
        if person := self._people.get(owner):
            return person
        if len(self._people) >= MOST_PEOPLE:
            oldest = min(self._people, key=lambda other: self._people[other].heard)
            if self._now - self._people[oldest].heard < _SILENCE:
                self._session.warn(f"people beyond the limit of {MOST_PEOPLE:,} are left out")
                return None
            self.remove(oldest)
        person = self._people[owner] = _Person(str(UUID(bytes=owner)), self._now, self._now)
        return person

    def _update_presence(self, owner: bytes, person: _Person) -> None:
        """The silent are hidden but not forgotten, since the mixer sends their traits only once."""
        if person.shown != person.is_present(self._now):
            person.shown, self._roster_changed = not person.shown, True
            self._belongings.admit(owner)

    def _send_roster(self) -> None:
        if self._roster_changed:
            self._roster_changed = False
            shown = (person for person in self._people.values() if person.shown)
            peers = (Peer(p.peer_id, p.name, model=p.model, skeleton=p.skeleton) for p in shown)
            self._session.show_peers(tuple(peers))
