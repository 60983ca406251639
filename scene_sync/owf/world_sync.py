"""Keeps a publisher in step with a document."""

from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.owf.document import Changes, WorldDocument
from worldbridge.scene_sync.owf.entities import Locate, translate
from worldbridge.scene_sync.owf.instances import Expander
from worldbridge.scene_sync.owf.values import Raw, Warn
from worldbridge.scene_sync.owf.world_info import describe
from worldbridge.scene_sync.source.publisher import Publisher


class WorldSync:
    def __init__(self, publisher: Publisher, warn: Warn) -> None:
        self._publisher, self._warn = publisher, warn
        self._expander = Expander()
        self._shown: dict[int, Raw] = {}
        self._parts: set[int] = set()

    def show(self, document: WorldDocument, locate: Locate, origin: Origin) -> None:
        """Publishes the whole world. If this raises, what was shown before stays."""
        self._document, self._locate, self._origin = document, locate, origin
        self._expand()
        entities = [translate(raw, locate, self._warn) for raw in self._shown.values()]
        self._publisher.describe(describe(document.header, locate, origin, self._warn))
        self._publisher.replace(entities)

    def update(self, changes: Changes) -> None:
        """Publishes what an edit of the document has changed."""
        document, ids = self._document, changes.ids
        if changes.header:
            self._publisher.describe(
                describe(document.header, self._locate, self._origin, self._warn)
            )
        if changes.header or any(map(self._affects_parts, ids)):
            before = self._shown
            self._expand()
            ids = {i for i in before.keys() | self._shown if before.get(i) != self._shown.get(i)}
        else:
            for id_ in ids:
                self._shown.pop(id_, None)
            self._shown |= {id_: document.entities[id_] for id_ in ids & document.entities.keys()}
        for id_ in ids:
            if raw := self._shown.get(id_):
                self._publisher.put(translate(raw, self._locate, self._warn))
            else:
                self._publisher.remove(id_)

    def _expand(self) -> None:
        self._shown = self._expander.expand(self._document, self._warn)
        self._parts = self._shown.keys() - self._document.entities.keys()

    def _affects_parts(self, id_: int) -> bool:
        old, new = self._shown.get(id_, {}), self._document.entities.get(id_, {})
        return (
            id_ in self._parts
            or any(old.get(key) != new.get(key) for key in ("instance_of", "creation_id"))
            or ("instance_of" in new and old["name"] != new["name"])
        )
