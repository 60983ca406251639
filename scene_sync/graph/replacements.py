"""Keeps an entity's old model on show until its new one is whole.

A model is whole once it has loaded, can be collided with, and each of its images has loaded or
failed. One that fails or is empty never replaces another. A file that is saved faster than it loads
would never be shown if each save cancelled the last, so a version that is loading finishes first.

Text follows the same rule: the old words stay until a worker has laid the new ones out.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.assets import SceneAssets
from worldbridge.scene_sync.graph.renderable import Renderable


class Replacements:
    """Decides which renderable each entity draws. Renderables are named by their numbers."""

    def __init__(self, renderables: list[Renderable], assets: SceneAssets) -> None:
        self._renderables, self._assets = renderables, assets
        self.awaited: dict[int, int] = {}
        """The renderable that each slot waits for."""
        self._loading: set[int] = set()
        self._failed: set[int] = set()

    def note_built(self, number: int, needs: Iterable[AssetRef]) -> None:
        """Records how far a renderable has loaded, given all of the assets that it needs."""
        renderable, assets = self._renderables[number], self._assets
        self._loading.discard(number)
        self._failed.discard(number)
        missing = any(ref not in assets.loaded and ref not in assets.failed for ref in needs)
        if renderable.key.text and missing:
            self._loading.add(number)
        if (model := renderable.asset) is None:
            return
        if (model in assets.failed) if renderable.base is None else not len(renderable.base.parts):
            self._failed.add(number)
        elif missing or (model in assets.rough and renderable.lacks_chunks):
            self._loading.add(number)

    def choose(self, slot: int, shown: int, wanted: int) -> int:
        """Returns what a slot is to draw now, and updates what it waits for."""
        awaited = self.awaited.pop(slot, shown)
        if self._is_whole(wanted):
            return wanted
        if self._is_whole(awaited):
            shown = awaited
        queued = awaited in self._loading and self._are_versions(awaited, wanted)
        if queued:
            wanted = awaited
        old, new = self._renderables[shown], self._renderables[wanted]
        if old.key.text and new.key.text:
            shown = wanted if shown in self._loading else shown
        elif old.base is None or old.asset == new.asset:
            shown = wanted
        if queued or shown != wanted:
            self.awaited[slot] = wanted
        return shown

    def _is_whole(self, number: int) -> bool:
        return number not in self._loading and number not in self._failed

    def _are_versions(self, first: int, second: int) -> bool:
        """Whether two renderables draw different versions of one file, or different text."""
        if self._renderables[first].key.text and self._renderables[second].key.text:
            return first != second
        one, other = self._renderables[first].asset, self._renderables[second].asset
        return bool(one and other and one != other and replace(one, version=other.version) == other)
