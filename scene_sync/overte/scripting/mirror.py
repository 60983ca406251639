"""Keeps JavaScript's copy of the entities up to date. Only what differs crosses, once a tick."""

from collections.abc import Iterable
from typing import Any

from worldbridge.scene_sync.overte.json_properties import known_properties, named_colours
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties, defaults_of
from worldbridge.scene_sync.overte.protocols import protocols
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Event
from worldbridge.scene_sync.overte.translate import id_text

_IDS = ("parentID", "lastEditedBy")


class EntityTypes(Event, frozen=True):
    types: dict[str, dict[str, Any]]
    """For each type, the `encodings` and the `defaults` of its properties."""


class NamedColours(Event, frozen=True):
    colours: dict[str, tuple[int, ...]]


class EntitiesChanged(Event, frozen=True):
    whole: bool
    """Whether `added` is every entity."""
    removed: list[str]
    added: list[tuple[str, str, float, str, Properties]]
    """ID, type, when it was created, host type, and the values that are not defaults."""
    edited: list[tuple[str, Properties]]
    moved: list[tuple[str, float]]
    """When each moving entity was where its values say."""


class Mirror(Namespace):
    """Times are on the scripts' clock."""

    files = ("maths.js", "vectors.js", "uuid.js", "properties.js", "mirror.js")

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._store = host, host.store
        self.epoch = host.now - self._store.now
        """What to add to a time on the server's clock."""
        self.unlisted: set[bytes] = set()
        """Entities of our own making, which scripts do not see."""
        self.writing: bytes | None = None
        """The entity whose change JavaScript has already made."""
        self._whole = True
        self._stale: dict[bytes, set[str] | None] = {}
        self._moved = {one: host.now for one, item in self._store.items.items() if item.motion}
        self._store.watchers.append(self._note)

    def resend(self, identity: bytes) -> None:
        """Puts right an entity that JavaScript changed in a way that was refused."""
        self._stale[identity] = None

    def engine_started(self) -> None:
        self._host.send(NamedColours(named_colours()), wake=False)
        self._whole = True

    def script_ended(self, script: Script, *, undo: bool) -> None:
        self._whole |= undo  # its last commands were dropped, and nobody knows what they were

    def before_tick(self) -> None:
        items, stale, self._stale = self._store.items, self._stale, {}
        if self._whole:
            self._host.send(EntityTypes({kind: _described(kind) for kind in protocols()[0].types}))
            stale = dict.fromkeys(items)
        elif not stale:
            return
        event, self._whole = EntitiesChanged(self._whole, [], [], [], []), False
        for identity, names in stale.items():
            text, item = id_text(identity), items.get(identity)
            if item is None or identity in self.unlisted:
                event.removed.append(text)
                continue
            values = item.values
            if names is None:
                defaults = defaults_of(item.kind)
                own = {name: value for name, value in values.items() if value != defaults[name]}
                worn = identity in self._store.worn
                host_type = "local" if item.added else "avatar" if worn else "domain"
                born = item.created + self.epoch
                event.added.append((text, item.kind, born, host_type, _with_ids_as_text(own)))
            else:
                event.edited.append((text, _with_ids_as_text({n: values[n] for n in names})))
            if item.motion:
                event.moved.append((text, self._moved[identity] - item.motion.age))
        self._host.send(event, wake=False)

    def note_movement(self, identity: bytes) -> None:
        self._moved[identity] = self._host.now

    def _note(self, identity: bytes, names: Iterable[str] | None) -> None:
        if names is None:
            self._moved.pop(identity, None)
        elif self._store.items[identity].motion and not MOVEMENT.keys().isdisjoint(names):
            self.note_movement(identity)
        if identity == self.writing or identity in self.unlisted:
            return
        if names is None:
            self._stale[identity] = None
            self._host.wake()  # a script may be listening for entities that come and go
        elif (noted := self._stale.setdefault(identity, set())) is not None:
            noted.update(names)


def _described(kind: str) -> dict[str, Any]:
    encodings = {n: "enum" if p.enum else p.encoding for n, p in known_properties(kind).items()}
    return {"encodings": encodings, "defaults": defaults_of(kind)}


def _with_ids_as_text(values: Properties) -> Properties:
    for name in _IDS:
        if values.get(name):
            values[name] = id_text(values[name])
    if zones := values.get("renderWithZones"):
        values["renderWithZones"] = [*map(id_text, zones)]
    return values
