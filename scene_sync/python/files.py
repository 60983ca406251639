"""Deletes a program's baked files once the frame process can have no more use for them."""

from pathlib import Path

from worldbridge.cache.disk import prebaked
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.source.publisher import Publisher


class BakedFiles:
    def __init__(self, folder: Path, publisher: Publisher) -> None:
        self._folder, self._publisher = folder, publisher
        self._names: set[str] = set()
        self._unused: set[str] = set()
        """The files that were unused at the last look."""

    def add(self, names: list[str]) -> None:
        self._names.update(names)

    def prune(self) -> None:
        """Deletes the files that were unused both now and at the last look.

        The frame process asks for its next delta just before it maps the files of the last, so a
        file that has only just become unused may still be wanted.
        """
        if not self._names:
            return
        entities = (*self._publisher.entities.values(), *self._publisher.superseded.values())
        used = {e.geometry.asset.url for e in entities if e and isinstance(e.geometry, ModelRef)}
        for name in self._unused:
            prebaked.delete(self._folder, name)
        self._names -= self._unused
        self._unused = self._names.difference(map(prebaked.name_in, used))
