"""All that we tell an avatar mixer: our name, view, figure, and choices about other people."""

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte import ignoring
from worldbridge.scene_sync.overte.avatars.identity import Identity, write_identity
from worldbridge.scene_sync.overte.avatars.own_avatar import OwnAvatar
from worldbridge.scene_sync.overte.avatars.records import write_record
from worldbridge.scene_sync.overte.avatars.traits import (
    Trait,
    TraitKind,
    write_skeleton,
    write_traits,
)
from worldbridge.scene_sync.overte.handler import HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.source.messages import Figure, VisitorModel

_RECORD_PAUSE = 1 / 50  # as Overte's own client
_QUERY_PAUSE, _SHORTEST_QUERY_PAUSE = 3.0, 0.25
_NOTICEABLE_MOVE, _NOTICEABLE_TURN = 0.5, 0.95
_VIEW_ANGLE, _ALL_AROUND = 1.2, 5.0
_SEQUENCE_STEP = 16  # the mixer raises the number too, and ignores one that is not above its own


@dataclass
class Requested:
    """What the world has last asked for."""

    figure: Figure | None = None
    model: VisitorModel = field(default_factory=VisitorModel)
    ignored: frozenset[bytes] = frozenset()
    personal_space: bool = True


class Presence:
    """Tells one mixer whatever differs from what it has been told."""

    def __init__(self, visit: Visit, context: HandlerContext, requested: Requested) -> None:
        self._visit, self._context, self._requested = visit, context, requested
        self.due = math.inf
        """When the next record is to be sent."""
        self._identity_sequence = self._traits_version = self._record_sequence = 0
        self._ignored: frozenset[bytes] = frozenset()
        self._avatar: OwnAvatar | None = None
        """None while we show no figure."""
        self.start_over()

    def start_over(self) -> None:
        """Has everything sent again, for a mixer that has forgotten it."""
        self._named = self._personal_space = False
        self._model: VisitorModel | None = None
        self._ignored -= self._requested.ignored
        self._view, self._queried_at = Pose(), -math.inf

    def tick(self, now: float) -> None:
        session = self._visit.session
        shared = session.request.link.share_presence
        figure = self._requested.figure if shared else None
        if figure is None:
            self.hide()
        if shared and not self._named:
            self._send_identity()
        self._send_query(session.visitor or Pose(self._context.eyes()), now)
        self._send_choices(personal_space=self._requested.personal_space and figure is not None)
        if figure:
            self._send_figure(figure, now)

    def hide(self) -> None:
        if self._avatar:
            self._avatar, self._model, self.due = None, None, math.inf
            self._context.send_reliably(Kind.KILL_AVATAR, self._context.session_id + b"\0")

    def take_own_identity(self, identity: Identity) -> None:
        if identity.sequence >= self._identity_sequence:
            self._identity_sequence, self._visit.name = identity.sequence, identity.session_name

    def take_replacement(self, trait: Trait) -> None:
        """Takes the model that a domain which allows only some has given us in place of ours."""
        if self._model and trait.kind == TraitKind.MODEL and trait.version == self._traits_version:
            url = (trait.data or b"").decode(errors="replace")
            other = url[:200] or "its default avatar"
            self._visit.session.warn(f"the domain does not allow your model, and shows {other}")
            self._send_traits(OwnAvatar(self._model.skeleton, url, replaced=True), {})

    def _send_identity(self) -> None:
        context, name = self._context, self._visit.session.request.link.name
        self._named = True
        self._identity_sequence = (self._identity_sequence + _SEQUENCE_STEP) % (1 << 27)
        written = write_identity(
            context.session_id, self._identity_sequence, name, context.protocol
        )
        context.send_reliably(Kind.AVATAR_IDENTITY, written)

    def _send_query(self, eyes: Pose, now: float) -> None:
        """The view leaves nobody out. It says whom a mixer short of bandwidth should send first."""
        waited = now - self._queried_at
        if waited >= _QUERY_PAUSE or (
            waited >= _SHORTEST_QUERY_PAUSE and _differ(eyes, self._view)
        ):
            self._view, self._queried_at = eyes, now
            ahead = maths.rotate(eyes.rotation, (0, 0, -1))
            query = write_query(eyes.position, ahead, _VIEW_ANGLE, _ALL_AROUND)
            self._context.send(Kind.AVATAR_QUERY, query)

    def _send_choices(self, personal_space: bool) -> None:
        if personal_space != self._personal_space:
            self._personal_space = personal_space
            self._context.send_reliably(Kind.RADIUS_IGNORE, bytes([personal_space]))
        if (wanted := self._requested.ignored) is not self._ignored:
            for payload in ignoring.write_changes(self._ignored, wanted):
                self._context.send_reliably(Kind.IGNORE, payload)
            self._ignored = wanted

    def _send_figure(self, figure: Figure, now: float) -> None:
        if (model := self._requested.model) is not self._model:
            self._model, self.due = model, min(self.due, now + _RECORD_PAUSE / 2)
            url = {TraitKind.MODEL: model.url.encode()}
            self._send_traits(OwnAvatar(model.skeleton, model.url), url)
        if self._avatar and now >= self.due:
            self.due = max(self.due + _RECORD_PAUSE, now + _RECORD_PAUSE / 2)
            sequence = self._record_sequence = self._record_sequence % 65535 + 1  # 0 hides us
            record = write_record(self._avatar.record(figure, self._visit.loudness, sequence))
            self._context.send(Kind.AVATAR_DATA, struct.pack("<H", sequence) + record)

    def _send_traits(self, avatar: OwnAvatar, others: dict[TraitKind, bytes]) -> None:
        self._avatar = avatar
        self._traits_version += 1
        traits = others | {TraitKind.SKELETON: write_skeleton(avatar.skeleton)}
        self._context.send_reliably(Kind.SET_TRAITS, write_traits(self._traits_version, traits))


def _differ(a: Pose, b: Pose) -> bool:
    alike = abs(sum(p * q for p, q in zip(a.rotation, b.rotation, strict=True)))
    return math.dist(a.position, b.position) > _NOTICEABLE_MOVE or alike < _NOTICEABLE_TURN


def write_query(
    position: Iterable[float], direction: Iterable[float], angle: float, radius: float
) -> bytes:
    """One view: a cone 16,384 m long, and a ball around its tip. Its angle is in radians."""
    coded_angle = int((angle + 180) * 65535 / 360)  # Overte codes them as if they were degrees
    return struct.pack("<B6fHhf", 1, *position, *direction, coded_angle, -16384, radius)
