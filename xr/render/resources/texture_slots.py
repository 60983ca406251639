"""Textures that belong to no model: the sky's, and those of particles."""

from collections.abc import Iterable

from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.resources.gpu_assets import GpuAssets, Resident
from worldbridge.xr.render.resources.layout import NONE


class TextureSlot:
    """Shows the old texture until its replacement is on the GPU."""

    def __init__(self, gpu_assets: GpuAssets) -> None:
        self._gpu_assets = gpu_assets
        self._shown: Resident | None = None
        self._coming: Resident | None = None

    def handle(self, texture: object) -> int:
        if self._coming is None or self._coming.key is not texture:
            if self._coming and self._coming is not self._shown:
                self._gpu_assets.release(self._coming)
            if self._shown and self._shown.key is texture:
                self._coming = self._shown
            else:
                self._coming = (
                    self._gpu_assets.acquire(texture) if isinstance(texture, Texture) else None
                )
        if self._coming is not self._shown and (self._coming is None or self._coming.ready):
            if self._shown:
                self._gpu_assets.release(self._shown)
            self._shown = self._coming
        return self._shown.handle if self._shown else NONE


class HeldAssets:
    def __init__(self, scene: Scene, gpu_assets: GpuAssets) -> None:
        self._assets, self._gpu_assets = scene.assets, gpu_assets
        self._held: dict[AssetRef, TextureSlot] = {}

    def need(self, refs: Iterable[AssetRef | None]) -> None:
        wanted = set(filter(None, refs))
        if wanted != self._held.keys():
            for ref in self._held.keys() - wanted:
                self._held.pop(ref).handle(None)
            self._held |= {ref: TextureSlot(self._gpu_assets) for ref in wanted - self._held.keys()}

    def handle(self, ref: AssetRef | None) -> int:
        return self._held[ref].handle(self._assets.get(ref)) if ref else NONE

    def close(self) -> None:
        self.need(())
