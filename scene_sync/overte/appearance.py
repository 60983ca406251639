"""Overte's colours and asset URLs, as ours. Worlds repeat them, so each is converted once."""

from functools import lru_cache
from typing import Literal

from worldbridge.base.vectors import Vec3
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import Rgba, linear_rgb
from worldbridge.cache.types.reference import AssetRef


@lru_cache(maxsize=4096)
def asset_at(base: str, url: str, kind: Literal["model", "colour", "data"]) -> AssetRef:
    return AssetRef(urls.resolve(base, url), kind)


@lru_cache(maxsize=4096)
def rgba_of(colour: Vec3, alpha: float) -> Rgba:
    return (*linear_rgb([min(channel, 255) / 255 for channel in colour]), min(max(alpha, 0.0), 1.0))
