"""The cache's record of what a URL gave last time, and how to ask whether that has changed."""

import re
from pathlib import Path

from msgspec import Struct

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.detect import refuse_stand_ins
from worldbridge.cache.net import urls

_HEAD = 1 << 16
_OPENING_COMMENT = re.compile(rb"\A\s*<!--.*?-->", re.DOTALL)


class HttpEntry(Struct, frozen=True):
    """Earlier releases' records must stay readable: a new field needs a default."""

    digest: str
    final_url: str
    fresh_until: float = 0.0
    etag: str | None = None
    last_modified: str | None = None
    private_hosts: tuple[str, ...] = ()
    """A world that may not reach these may not have the cached copy either."""

    def conditions(self, url: str) -> dict[str, str]:
        """The headers that ask a URL to send its file only if it is not this one."""
        if url == self.final_url:
            pairs = ("If-None-Match", self.etag), ("If-Modified-Since", self.last_modified)
            return {name: value for name, value in pairs if value}
        # To HTTP another query is another resource, but a signed link has a new one each time.
        # Only a strong tag is carried over: a date or a weak tag could well fit another file.
        if not self.etag or self.etag.startswith("W/"):
            return {}
        same_path = urls.without_query(url) == urls.without_query(self.final_url)
        return {"If-None-Match": self.etag} if same_path else {}


def is_stand_in(download: Path) -> bool:
    """Whether it is a web page, or the like, that a server sent in place of the file."""
    try:
        with download.open("rb") as file:
            refuse_stand_ins(_OPENING_COMMENT.sub(b"", file.read(_HEAD)), "a file")
    except AssetError:
        return True
    except OSError:
        pass  # whoever reads it next reports that
    return False
