"""The table of who in a scene needs which asset, and of the assets that have loaded.

Nothing here loads anything. The application's streamer reads `changed`, ranks each asset by where
its owners are, and calls `provide` as the cache delivers.
"""

from collections.abc import Iterable
from typing import NamedTuple

from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.types.reference import AssetRef


class Use(NamedTuple):
    """An owner that is not a renderable."""

    purpose: str
    """Such as `emitter`. It keeps apart the owners that share a slot."""
    slot: int | None = None
    """The entity at whose place the asset is needed. With None it is needed everywhere."""


Owner = int | Use
"""Who needs an asset. A number is a renderable's, whose places are the entities that draw it."""


class SceneAssets:
    def __init__(self) -> None:
        self.loaded: dict[AssetRef, Asset] = {}
        self.rough: set[AssetRef] = set()
        """The loaded assets of which a refined version will follow."""
        self.failed: set[AssetRef] = set()
        self.abandoned: set[AssetRef] = set()
        """The models that failed a while ago, whose outlines are no longer drawn."""
        self.owners: dict[AssetRef, set[Owner]] = {}
        self.uses: set[Use] = set()
        """The owners that are not renderables."""
        self.changed: dict[AssetRef, None] = {}
        """References that have just gained their first owner or lost their last."""
        self.stale_renderables: dict[int, None] = {}
        """The renderables that were built before one of their assets came or went."""
        self._required: dict[Owner, set[AssetRef]] = {}

    def get(self, ref: AssetRef) -> Asset | None:
        """Returns the asset, or None while it is not loaded."""
        return self.loaded.get(ref)

    def require(self, owner: Owner, refs: Iterable[AssetRef | None]) -> None:
        """Records that the owner needs these assets and no others. Any None is passed over."""
        new, old = set(filter(None, refs)), self._required.pop(owner, set())
        if new:
            self._required[owner] = new
        if isinstance(owner, Use):
            (self.uses.add if new else self.uses.discard)(owner)
        for ref in new - old:
            if ref not in self.owners:
                self.owners[ref], self.changed[ref] = set(), None
            self.owners[ref].add(owner)
        for ref in old - new:
            self.owners[ref].discard(owner)
            if not self.owners[ref]:
                del self.owners[ref]
                self.changed[ref] = None

    def provide(self, ref: AssetRef, asset: Asset | None, *, rough: bool = False) -> None:
        """Records that an asset has loaded or, with None, that it has been unloaded."""
        if asset is None:
            self.loaded.pop(ref, None)
        else:
            self.loaded[ref] = asset
        (self.rough.add if rough else self.rough.discard)(ref)
        self.failed.discard(ref)
        self.abandoned.discard(ref)
        self._mark_stale(ref)

    def fail(self, ref: AssetRef) -> None:
        """Records that an asset could not be loaded, so that nothing waits for it."""
        self.failed.add(ref)
        self.rough.discard(ref)
        self._mark_stale(ref)

    def abandon(self, ref: AssetRef) -> None:
        """Records that a failed model's outline has been shown for long enough."""
        self.abandoned.add(ref)
        self._mark_stale(ref)

    def _mark_stale(self, ref: AssetRef) -> None:
        owners = self.owners.get(ref, ())
        self.stale_renderables |= dict.fromkeys(o for o in owners if isinstance(o, int))
