"""The client of a domain's avatar mixer, and its handler."""

from worldbridge.scene_sync.overte import ignoring
from worldbridge.scene_sync.overte.avatars.belongings import Belongings
from worldbridge.scene_sync.overte.avatars.crowd import Crowd
from worldbridge.scene_sync.overte.avatars.identity import read_identities
from worldbridge.scene_sync.overte.avatars.presence import Presence, Requested
from worldbridge.scene_sync.overte.avatars.records import read_records
from worldbridge.scene_sync.overte.avatars.traits import read_bulk_traits, read_trait
from worldbridge.scene_sync.overte.handler import Handler, HandlerContext
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.overte.wire import Reader
from worldbridge.scene_sync.source.messages import PeopleChoices, VisitorBody, VisitorModel


class AvatarClient:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._requested = visit, Requested()
        self._listening = False

    def connect(self, context: HandlerContext) -> Handler:
        if not self._listening:  # in a domain without a mixer, the world need solve no body
            self._listening, session = True, self._visit.session
            session.handle(PeopleChoices, self._take_choices)
            session.handle(VisitorModel, self._take_model)
            session.handle(VisitorBody, self._take_body)
        return AvatarHandler(self._visit, context, self._requested)

    def _take_choices(self, choices: PeopleChoices) -> None:
        self._requested.ignored = ignoring.session_ids(choices.ignored)
        self._requested.personal_space = choices.personal_space
        self._visit.wake()

    def _take_model(self, model: VisitorModel) -> None:
        self._requested.model = model

    def _take_body(self, body: VisitorBody) -> None:
        if (body.figure is None) != (self._requested.figure is None):
            self._visit.wake()
        self._requested.figure = body.figure


class AvatarHandler(Handler):
    expected_bytes = 4 << 20  # on arrival, many people's traits come at once

    def __init__(self, visit: Visit, context: HandlerContext, requested: Requested) -> None:
        self._context, self._requested = context, requested
        belongings = Belongings(visit.store, context.protocol, visit.session.warn)
        self._crowd = Crowd(visit.session, belongings)
        self._presence = Presence(visit, context, requested)
        self._ignored: frozenset[bytes] = frozenset()

    def receive(self, kind: int, payload: bytes) -> None:
        reader, own_id = Reader(payload), self._context.session_id
        match kind:
            case Kind.BULK_AVATAR_DATA:
                for owner, record in read_records(payload):
                    if self._is_wanted(owner):
                        self._crowd.take_record(owner, record)
            case Kind.BULK_TRAITS:
                # Until this comes, the mixer holds back every later change to these traits.
                self._context.send_reliably(Kind.BULK_TRAITS_ACK, reader.take(8))
                for owner, trait in read_bulk_traits(reader):
                    if self._is_wanted(owner):
                        self._crowd.take_trait(owner, trait)
            case Kind.AVATAR_IDENTITY:
                for identity in read_identities(payload, self._context.protocol):
                    if identity.id == own_id:
                        self._presence.take_own_identity(identity)
                    elif self._is_wanted(identity.id):
                        self._crowd.take_identity(identity)
            case Kind.KILL_AVATAR:
                owner, _reason = reader.unpack("16sB")
                if owner == own_id:  # it confirms our own, and has dropped all that we told it
                    self._presence.start_over()
                self._crowd.remove(owner)
            case Kind.SET_TRAITS:
                self._presence.take_replacement(read_trait(reader, *reader.unpack("b")))

    def tick(self, now: float) -> None:
        if self._requested.ignored is not self._ignored:
            self._ignored = self._requested.ignored
            for owner in self._ignored:
                self._crowd.remove(owner)
        self._presence.tick(now)
        self._crowd.tick(now)
        self.due = now if self._crowd.busy else self._presence.due

    def on_restart(self) -> None:
        self._presence.start_over()

    def on_forgotten(self) -> None:
        self._presence.start_over()

    def close(self) -> None:
        self._presence.hide()
        self._crowd.clear()

    def _is_wanted(self, owner: bytes) -> bool:
        return owner != self._context.session_id and owner not in self._requested.ignored
