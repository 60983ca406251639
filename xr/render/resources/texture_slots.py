"""Textures that belong to no model: those of the sky, particles and decals."""

from collections.abc import Iterable

from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import Texture
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.resources.gpu_assets import GpuAssets, Resident
from worldbridge.xr.render.resources.layout import NONE


class TextureSlot:
    """A place for one texture. It shows the old one until its replacement is on the GPU."""

    def __init__(self, gpu_assets: GpuAssets) -> None:
        self._gpu_assets = gpu_assets
        self._shown: Resident | None = None
        self._wanted: Resident | None = None

    def handle(self, texture: object) -> int:
        """Asks for this texture, or for none, and returns the handle to draw with for now."""
        if self._wanted is None or self._wanted.key is not texture:
            if self._wanted and self._wanted is not self._shown:
                self._gpu_assets.release(self._wanted)
            if self._shown and self._shown.key is texture:
                self._wanted = self._shown
            else:
                self._wanted = (
                    self._gpu_assets.acquire(texture) if isinstance(texture, Texture) else None
                )
        if self._wanted is not self._shown and (self._wanted is None or self._wanted.ready):
            if self._shown:
                self._gpu_assets.release(self._shown)
            self._shown = self._wanted
        return self._shown.handle if self._shown else NONE


class TextureSlots:
    """A slot for each of some references, which is filled when the scene has loaded it."""

    def __init__(self, scene: Scene, gpu_assets: GpuAssets) -> None:
        self._assets, self._gpu_assets = scene.assets, gpu_assets
        self._slots: dict[AssetRef, TextureSlot] = {}

    def need(self, refs: Iterable[AssetRef | None]) -> None:
        wanted = set(filter(None, refs))
        if wanted != self._slots.keys():
            for ref in self._slots.keys() - wanted:
                self._slots.pop(ref).handle(None)
            self._slots |= {
                ref: TextureSlot(self._gpu_assets) for ref in wanted - self._slots.keys()
            }

    def handle(self, ref: AssetRef | None) -> int:
        return self._slots[ref].handle(self._assets.get(ref)) if ref else NONE

    def close(self) -> None:
        self.need(())
