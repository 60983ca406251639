"""How a world names the files that it needs."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from worldbridge.cache.errors import AssetError, EvictedError

ANY_DOMAIN = "*"
THUMBNAIL_SIZE = 256, 144
Kind = Literal[
    "model", "avatar", "colour", "data", "bump", "sky", "words", "cells", "sound", "thumbnail"
]


class AssetRef(Struct, frozen=True, gc=False, omit_defaults=True):
    """One model, image or sound. Equal references share one download and one copy in memory.

    A `colour` image is sRGB; a `data` image (normals, roughness) is linear; a `sky` is a panorama
    or a cube in any common layout, and is baked to an equirectangular colour texture.
    A `bump` image is a normal map or a height map, and is baked to a normal map.
    `words` are a model of some text, whose `url` is a `TextLayout` as JSON. `cells` are convex
    solids that together fill a model. An `avatar` is a model with a skeleton, within the limits
    for avatars. A `thumbnail` is an image cut to `THUMBNAIL_SIZE`, at the top of its texture.
    """

    url: str
    kind: Kind = "model"
    sha256: str | None = None
    version: str = ""
    """Changes when a local file does, which makes it another asset."""
    alternatives: tuple[str, ...] = ()
    """Other URLs to try, since exporters record where a texture was on the author's disk."""
    sharp: bool = False
    """An image of hard-edged pixels, which must not be blurred when it is enlarged."""
    download: str = ""
    """The digest of what `url` gave the world's source, which need not be asked for again."""


class TextLayout(Struct, frozen=True, gc=False, omit_defaults=True):
    """Text to lay out, in units of one line's height, down and to the right of the origin."""

    text: str
    width: float
    height: float
    align: Literal["left", "centre", "right"] = "left"


class Origin(Struct, frozen=True, gc=False, omit_defaults=True):
    """Where a world came from, which decides what its references may reach."""

    hosts: tuple[str, ...] = ()
    """The only hosts that may resolve to a loopback, private or link-local address."""
    folder: str | None = None
    """The only folder that `file:` URLs may read from."""
    local: bool = False
    """The user opened it from their own disk, so it may reach their own network."""
    archive: str | None = None
    """The zip file that `package:` URLs read from."""
    relay: str | None = None
    """The socket at which the world's own connection answers for `atp:` URLs."""
    domain: str | None = None
    """The Overte domain whose cached files `atp:` URLs may name by hash, or `ANY_DOMAIN`."""
    down: tuple[str, ...] = ()
    """Servers that did not answer the world's source, so that its assets need not wait for them."""
    prebaked: str | None = None
    """The folder of baked files that `prebaked:` URLs name."""


class Fetched(Struct, frozen=True):
    """A file that is on disk and ready for a loader."""

    path: str
    url: str
    """Its URL after redirects, which is the base for its own references."""
    identity: str
    """Changes whenever the bytes do: their SHA-256, or a hash of a local file's size and times."""

    @property
    def is_download(self) -> bool:
        """Whether it lies in the cache under its SHA-256. If not, it is a local file."""
        return Path(self.path).name == self.identity

    def read(self) -> bytes:
        try:
            return Path(self.path).read_bytes()
        except FileNotFoundError:
            raise EvictedError(
                "it went before it was read: is the disk full, or cache.megabytes too low?"
            ) from None
        except OSError as error:
            raise AssetError(f"it cannot be read: {error.strerror}") from None
