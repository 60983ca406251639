"""What a loader may use besides its own bytes: the limits, and the files that it refers to."""

import base64
import binascii
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from worldbridge.cache.disk.archive import gunzipped
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import Fetched
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture


class NeedsFilesError(Exception):
    """Stops a loader that needs more files. It is run again once they have been fetched."""

    def __init__(self, urls: list[str]) -> None:
        self.urls = urls


class LoadContext:
    """`dependencies` holds each file that has been fetched, or the reason why it could not be."""

    def __init__(self, limits: Limits, dependencies: dict[str, Fetched | str]) -> None:
        self.limits = limits
        self._dependencies = dependencies
        self.warnings: dict[str, None] = {}
        self.origin: list[float] = []
        """The point that a distant model was moved from. Models that load together share it."""
        self.restores_origin = False
        """Whether the caller puts a distant model back, so that moving it needs no warning."""
        self.largest_image = SIZE_CLASSES[-1]
        """The largest side for an image that is an asset by itself."""
        self.avatar = False
        """Whether the model is to have a skeleton in place of clips."""
        self.mouth_shapes: dict[str, float] = {}
        """The weights of the blend shapes that open an avatar's mouth, if its `.fst` names any."""

    def warn(self, text: str) -> None:
        if len(self.warnings) < 20:
            self.warnings[text] = None

    def need(self, wanted: Iterable[str]) -> None:
        """Asks for several files at once, so that they download together."""
        missing = [u for u in wanted if u not in self._dependencies and not u.startswith("data:")]
        if missing:
            raise NeedsFilesError(list(dict.fromkeys(missing)))

    def lacks(self, url: str) -> bool:
        """Whether a file was asked for, and could not be had."""
        return isinstance(self._dependencies.get(url), str)

    def check_avatar_textures(self, textures: Iterable[Texture]) -> None:
        if self.avatar:
            texels = sum(texture.side**2 for texture in textures)
            self.limits.check("avatar_texels", texels, "the avatar's textures have {} texels")

    def read(self, url: str) -> tuple[bytes, str]:
        """Returns a file's bytes, and its URL after redirects."""
        if url.startswith("data:"):
            return _inline(url), url
        self.need([url])
        found = self._dependencies[url]
        if isinstance(found, str):
            raise AssetError(f"{urls.short_name(url)}: {found}")
        return found.read(), found.url

    def read_unpacked(self, url: str) -> tuple[bytes, str]:
        data, final = self.read(url)
        return gunzipped(data, self.limits), final


def _inline(url: str) -> bytes:
    kind, _, body = url.partition(",")
    data = unquote_to_bytes(body)
    try:
        return base64.b64decode(data + b"==") if kind.endswith(";base64") else data
    except binascii.Error as error:
        raise AssetError(f"an inline file is not valid base64: {error}") from None
