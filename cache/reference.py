"""How a world names the files that it needs."""

from typing import Literal

from msgspec import Struct


class AssetRef(Struct, frozen=True, gc=False, omit_defaults=True):
    """One model or image. Equal references share one download and one copy in memory.

    A `colour` image is sRGB; a `data` image (normals, roughness) is linear; a `sky` is a panorama
    or a cube in any common layout, and is baked to an equirectangular colour texture.
    """

    url: str
    kind: Literal["model", "colour", "data", "sky"] = "model"
    sha256: str | None = None
    version: str = ""
    """Changes when a local file does, which makes it another asset."""


class Origin(Struct, frozen=True, gc=False, omit_defaults=True):
    """Where a world came from, which decides what its references may reach."""

    hosts: tuple[str, ...] = ()
    """The only hosts that may resolve to a loopback, private or link-local address."""
    folder: str | None = None
    """The only folder that `file:` URLs may read from."""
    local: bool = False
    """The user opened it from their own disk, so it may reach their own network."""
