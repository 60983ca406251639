"""Models that a user's own program has baked, in a folder that is kept in memory.

They pass by the asset process and the cache: the frame process maps them as they are.
"""

from pathlib import Path

from worldbridge.cache.disk import baked
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Origin

_PREFIX = "prebaked:"


def write(folder: Path, name: str, model: Model, cells: Model | None) -> AssetRef:
    """Saves a model, with its cells if it can break, and returns its reference."""
    for kind, content in (("model", model), ("cells", cells)):
        if content is not None:
            with (folder / f"{name}.{kind}").open("wb") as file:
                baked.write(file, content, lasting=False)
    return AssetRef(_PREFIX + name)


def name_in(url: str) -> str:
    return url.removeprefix(_PREFIX)


def path_of(ref: AssetRef, origin: Origin) -> Path | None:
    """Returns the file of a prebaked asset, or None for any other and for any other world."""
    if origin.prebaked and ref.url.startswith(_PREFIX):
        return Path(origin.prebaked, f"{name_in(ref.url)}.{ref.kind}")
    return None


def delete(folder: Path, pattern: str) -> None:
    for kind in ("model", "cells"):
        for path in folder.glob(f"{pattern}.{kind}"):
            path.unlink(missing_ok=True)
