"""Carries out scripts' changes to entities, within their limits."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta

from worldbridge.base.errors import LimitError
from worldbridge.scene_sync.overte import local_layer
from worldbridge.scene_sync.overte.json_properties import known_properties, read_properties
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties, is_finite
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.mirror import Mirror
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command
from worldbridge.scene_sync.overte.scripting.quota import Quota
from worldbridge.scene_sync.overte.translate import VISITOR_ID

LARGEST_PROPERTY = 65_535
"""In characters, as in Overte's packets."""
ITEM_SIZE = 64
"""What an item of a list counts as."""

Id = Annotated[str, Meta(pattern=r"^\{[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}\Z")]


class AddEntity(Command, frozen=True):
    id: Id
    type: str
    values: dict[str, Any]


class EditEntity(Command, frozen=True):
    id: Id
    values: dict[str, Any]


class DeleteEntity(Command, frozen=True):
    id: Id


class UnusableProperty(Command, frozen=True):
    """JavaScript could not read a property's value, and has left it out."""

    name: Annotated[str, Meta(max_length=100)]


class Entities(Namespace):
    files = ("entity_search.js", "entities.js")

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._store, self._mirror = host, host.store, host.namespace(Mirror)
        self._count = Quota(host.limits.entities, "entities", "entities")
        self._size = Quota(host.limits.entity_text, "characters in entities", "entity_text")
        self._files = Quota(host.limits.entity_files, "files named in entities", "entity_files")
        self._makers: dict[bytes, tuple[Script, bytes]] = {}
        """For each added entity, its script and that script's account."""
        self._expiries: dict[bytes, float] = {}
        self._store.watchers.append(self._note)
        host.handle(AddEntity, self._add)
        host.handle(EditEntity, self._edit)
        host.handle(DeleteEntity, self._delete)
        host.handle(UnusableProperty, lambda script, bad: self._warn_unusable(script, bad.name))

    def account_of(self, script: Script) -> bytes:
        """A script on an entity that another added shares that one's limits."""
        return self._makers[script.entity][1] if script.entity in self._makers else script.entity

    def before_tick(self) -> None:
        for identity in [one for one, when in self._expiries.items() if when <= self._host.time]:
            local_layer.delete(self._store, identity)
        self._mirror.before_tick()

    def after_tick(self) -> None:
        if self._expiries:
            self._host.wake_at(min(self._expiries.values()))

    def script_ended(self, script: Script, *, undo: bool) -> None:
        if undo:
            for identity in [one for one, (maker, _) in self._makers.items() if maker is script]:
                self._store.erase(identity)

    def _add(self, script: Script, command: AddEntity) -> None:
        identity, account = UUID(command.id).bytes, self.account_of(script)
        is_known = command.type in protocols()[0].types
        if not (is_known and local_layer.is_free(self._store, identity)):
            self._mirror.resend(identity)
            return
        created = self._host.time - self._mirror.epoch
        self._mirror.writing = identity
        try:
            local_layer.add(self._store, identity, command.type, created)
        finally:
            self._mirror.writing = None
        self._makers[identity] = script, account
        if refusal := self._count.take_one(account, identity):
            self._host.session.warn(f"the script {script.name} could not add an entity: {refusal}")
        if refusal or not self._write(script, identity, command.values):
            self._store.erase(identity)

    def _edit(self, script: Script, command: EditEntity) -> None:
        identity = UUID(command.id).bytes
        if not (self._is_editable(identity) and self._write(script, identity, command.values)):
            self._mirror.resend(identity)

    def _delete(self, script: Script, command: DeleteEntity) -> None:
        if self._is_editable(identity := UUID(command.id).bytes):
            local_layer.delete(self._store, identity)
        else:
            self._mirror.resend(identity)

    def _is_editable(self, identity: bytes) -> bool:
        reserved = identity in self._store.worn or identity in self._mirror.unlisted
        return identity in self._store and not reserved

    def _write(self, script: Script, identity: bytes, given: dict[str, Any]) -> bool:
        """Returns whether there was room."""
        item, warn = self._store.items[identity], self._host.session.warn
        sizes = _sizes_of(
            {name: given[name] for name in known_properties(item.kind).keys() & given}
        )
        values, unusable = read_properties(item.kind, given)
        if sizes and (refusal := self._charge(self.account_of(script), identity, values, sizes)):
            warn(f"the script {script.name} could not change an entity: {refusal}")
            return False
        for name in unusable:
            if given[name] is None:  # NaN, or no parent
                values[name] = None
            else:
                self._warn_unusable(script, name)
        self._mirror.writing = identity
        try:
            local_layer.edit(self._store, identity, values)
        finally:
            self._mirror.writing = None
        if unusable or not _are_finite(values):
            self._mirror.resend(identity)
        if item.motion and not values.keys().isdisjoint(MOVEMENT):
            self._mirror.note_movement(identity)
        if values.get("parentID") == VISITOR_ID and VISITOR_ID not in self._store:
            self._mirror.unlisted.add(VISITOR_ID)
            local_layer.add(self._store, VISITOR_ID, "Empty", self._store.now)
            local_layer.edit(self._store, VISITOR_ID, {"name": "the visitor"})
        if "lifetime" in values:
            self._expiries.pop(identity, None)
            if (lifetime := item.values["lifetime"]) >= 0:
                self._expiries[identity] = item.created + self._mirror.epoch + lifetime
        return True

    def _warn_unusable(self, script: Script, name: str) -> None:
        self._host.session.warn(
            f"the script {script.name} gave an entity a {name} that is not usable"
        )

    def _charge(
        self, account: bytes, identity: bytes, values: Properties, sizes: dict[str, int]
    ) -> str | None:
        """A file counts for the whole visit, since each new one is a download."""
        for name, value in values.items():
            if value and name.lower().endswith(("url", "textures")):
                digest = hashlib.blake2b(value.encode(), digest_size=16).digest()
                if refusal := self._files.take_one(account, digest):
                    return refusal
        return self._size.take(account, identity, sizes)

    def _note(self, identity: bytes, names: Iterable[str] | None) -> None:
        if names is None:
            self._makers.pop(identity, None)
            self._expiries.pop(identity, None)
            self._count.release(identity)
            self._size.release(identity)


def _are_finite(values: Properties) -> bool:
    return all(value is not None and is_finite(value) for value in values.values())


def _sizes_of(given: dict[str, Any]) -> dict[str, int]:
    """The size of each text and list. A vector is too small to count."""
    sizes = {}
    for name, value in given.items():
        if isinstance(value, str):
            sizes[name] = len(value)
        elif isinstance(value, list) and not (0 < len(value) <= 4 and _is_number(value[0])):
            sizes[name] = sum(ITEM_SIZE + (len(v) if isinstance(v, str) else 0) for v in value)
        if sizes.get(name, 0) > LARGEST_PROPERTY:
            raise LimitError(f"it made a {name} over the limit of {LARGEST_PROPERTY:,} characters")
    return sizes


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)
