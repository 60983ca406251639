"""Removes what the cache holds of a local file's earlier versions, which nothing can ask for again.

A world that still shows one is not disturbed, since a mapped file outlives its name.
"""

from worldbridge.cache.disk.store import Bucket, Store

Entry = tuple[Bucket, str]


class LatestVersion:
    """The cache's entries for one local file, which are listed in the record of that name."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name

    def replace(self, entries: list[Entry]) -> None:
        """Lists these entries, and discards those that were listed before."""
        if (earlier := self._listed()) != entries:
            for entry in set(earlier).difference(entries):
                self._store.discard(self._store.path_of(*entry))
            self._store.write_record(self._name, entries)

    def add(self, entry: Entry) -> None:
        """Lists an entry that may have been written after a newer version took its place."""
        if entry not in (listed := self._listed()):
            self._store.write_record(self._name, [*listed, entry])

    def _listed(self) -> list[Entry]:
        return self._store.read_record(self._name, list[Entry]) or []
