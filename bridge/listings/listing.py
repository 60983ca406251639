"""What a list's process is asked and answers, and the frame's view of the list."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from worldbridge.base.responder import Responder

_TIMEOUT = 60.0
_WINDOW_ROWS = 24
"""Rows come in windows that overlap, so that the next screen is usually there already."""


class Row(Struct, frozen=True):
    """Its words are short, and on one line."""

    name: str
    detail: str = ""
    address: str = ""
    """The world that it opens, if it opens one."""
    folder: bytes = b""
    """The folder that it leads to, if it is one."""
    description: str = ""
    picture: str = ""


class Query(Struct, frozen=True):
    source: bytes
    """A folder's path, or a directory's URL."""
    search: str = ""
    first: int = 0


class Window(Struct, frozen=True):
    total: int = 0
    first: int = 0
    rows: tuple[Row, ...] = ()


class Listing:
    """Call `follow` in each frame that shows it. Nothing here blocks."""

    def __init__(self, target: str) -> None:
        self._child = Responder(target, Window, patience=_TIMEOUT)
        self._source: bytes | None = None
        self._asked: Query | None = None
        self.window: Window | None = None
        """None until the first rows have come."""
        self.failure = ""

    def open(self, source: bytes) -> None:
        self._source, self.window, self.failure = source, None, ""
        self._ask(Query(source))

    def close(self) -> None:
        self._child.stop()
        self._source, self.window, self.failure = None, None, ""

    def follow(self, search: str, first: int) -> None:
        """Takes in an answer, and asks for the rows about `first` of those that match."""
        match self._child.poll():
            case Window() as window:
                self.window = window
            case str() as failure:
                self.window, self.failure = None, failure
        if self._source is not None and not (self._child.waiting or self.failure):
            query = Query(self._source, search, max(first - _WINDOW_ROWS // 3, 0))
            if query != self._asked:
                self._ask(query)

    def row(self, index: int) -> Row | None:
        window = self.window or Window()
        offset = index - window.first
        return window.rows[offset] if 0 <= offset < len(window.rows) else None

    def _ask(self, query: Query) -> None:
        self._asked = query
        self._child.ask(query)


def window_of(query: Query, texts: Sequence[str], row: Callable[[int], Row]) -> Window:
    """The rows whose case-folded text holds every word of the search."""
    words = query.search.casefold().split()
    found = [index for index, text in enumerate(texts) if all(word in text for word in words)]
    return Window(len(found), query.first, tuple(map(row, found[query.first :][:_WINDOW_ROWS])))
