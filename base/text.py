"""Text from the bytes of a file."""

import codecs
from contextlib import suppress

_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first, since one begins like UTF-16's
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def as_text(data: bytes) -> str:
    """Reads UTF-8, UTF-16 or UTF-32 with a byte order mark, or else Western text. It never fails.

    It takes the first encoding that fits. Guessing by how natural the text looks misreads short
    files, and even some valid UTF-8.
    """
    # A marked file with one stray byte is not UTF-8, and its mark must not become text.
    data = data.removeprefix(codecs.BOM_UTF8)
    marked = [encoding for encoding, marks in _MARKS.items() if data.startswith(marks)]
    for encoding in (*marked, "utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")


def as_lines(data: bytes) -> str:
    """Text whose lines end in a line feed, whichever system wrote them."""
    return as_text(data).replace("\r\n", "\n").replace("\r", "\n")
