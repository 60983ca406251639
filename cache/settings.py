"""Limits on what a world may ask for, and how assets are fetched and kept."""

from typing import Annotated

from msgspec import Meta, Struct

from worldbridge.base.errors import LimitError
from worldbridge.base.memory_cap import MemoryCap
from worldbridge.base.settings import Count, Positive, Section


class Limits(Section, frozen=True, kw_only=True):
    entities: Count = 1_000_000
    depth: Count = 256
    download_bytes: Count = 1 << 30
    triangles: Count = 20_000_000
    texture_side: Count = 16_384
    worker_megabytes: Annotated[int, Meta(ge=256)] = 8192
    worker_seconds: Positive = 120.0
    process_megabytes: Annotated[int, Meta(ge=256)] = 8192
    json_values: Count = 50_000_000
    log_lines: Count = 5_000_000
    model_values: Count = 100_000_000
    zip_files: Count = 200_000
    avatar_bytes: Count = 128 << 20
    avatar_triangles: Count = 250_000
    avatar_parts: Count = 512
    avatar_joints: Count = 2048
    avatar_texels: Count = 64 << 20
    sound_samples: Count = 200_000_000
    script_bytes: Count = 4 << 20

    @property
    def worker_memory(self) -> MemoryCap:
        return MemoryCap(self.worker_megabytes, "limits.worker_megabytes")

    @property
    def process_memory(self) -> MemoryCap:
        """For a world's source, and for the process that fetches its assets."""
        return MemoryCap(self.process_megabytes, "limits.process_megabytes")

    def check(self, name: str, amount: int, what: str) -> None:
        """Refuses an amount over the named limit. `what` has a `{}` for the amount."""
        limit = getattr(self, name)
        if amount > limit:
            found = what.format(f"{amount:,}")
            raise LimitError(f"{found}, over the limit of {limit:,} (limits.{name})")


class CacheSettings(Section, frozen=True, kw_only=True):
    megabytes: Count = 8192
    downloads: Annotated[int, Meta(ge=1, le=64)] = 8
    workers: Annotated[int, Meta(ge=0, le=64)] = 0
    timeout: Positive = 30.0
    slowest_rate: Count = 256
    retries: Annotated[int, Meta(ge=0, le=10)] = 3
    compress_textures: bool = True


class Access(Struct, frozen=True, kw_only=True):
    """All that decides how a URL is read."""

    limits: Limits = Limits()
    cache: CacheSettings = CacheSettings()
    offline: bool = False
    mappings: tuple[tuple[str, str], ...] = ()
    """URL prefixes, and the local folders that stand in for them."""
