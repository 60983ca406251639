"""The small pictures of the rows on show, which come through the asset cache."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from worldbridge.cache.client import AssetClient
from worldbridge.cache.process import AssetProcess
from worldbridge.cache.settings import Access
from worldbridge.cache.types.reference import THUMBNAIL_SIZE, AssetRef, Origin
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.graph.frame import AtlasImage

_WIDTH, _HEIGHT = THUMBNAIL_SIZE
_SLOTS = 4
_LARGEST_FILE, _LONGEST_SIDE = 16 << 20, 8192


class Thumbnails:
    def __init__(self, access: Access, origin: Origin, process: AssetProcess) -> None:
        limits = structs.replace(
            access.limits,
            download_bytes=min(access.limits.download_bytes, _LARGEST_FILE),
            texture_side=min(access.limits.texture_side, _LONGEST_SIDE),
        )
        self._assets = AssetClient(structs.replace(access, limits=limits), origin, process)
        self.image = AtlasImage(np.zeros((_SLOTS * _HEIGHT, _WIDTH, 4), np.uint8))
        self._wanted: set[str] = set()
        self._slots: dict[str, int] = {}

    def follow(self, urls: Sequence[str]) -> None:
        """Asks for these and no others, and takes in at most one that has arrived."""
        if (wanted := set(filter(None, urls[:_SLOTS]))) != self._wanted:
            self._assets.drop(AssetRef(url, "thumbnail") for url in self._wanted - wanted)
            self._assets.want({AssetRef(url, "thumbnail"): urls.index(url) for url in wanted})
            self._slots = {url: slot for url, slot in self._slots.items() if url in wanted}
            self._wanted = wanted
        match self._assets.poll():
            case ref, Texture() as texture:
                self._slots.pop(ref.url, None)
                slot = self._slots[ref.url] = min(set(range(_SLOTS)) - set(self._slots.values()))
                self.image.write(
                    0, slot * _HEIGHT, texture.mips[0].reshape(-1, _WIDTH, 4)[:_HEIGHT]
                )

    def rows_of(self, url: str) -> range | None:
        """Where the picture is in `image`, once it has arrived."""
        slot = self._slots.get(url)
        return None if slot is None else range(slot * _HEIGHT, (slot + 1) * _HEIGHT)

    def close(self) -> None:
        self._assets.close()
