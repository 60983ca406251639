"""Text from the bytes of a file."""

import codecs

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def as_text(data: bytes) -> str:
    """Reads UTF-8, UTF-16 or UTF-32 with a byte order mark, or else Western text. It never fails.

    With a `chunk_size` of 0 the library takes the first encoding that fits. Left to judge how
    natural the text looks, it misreads short files and even some valid UTF-8.
    """
    from charset_normalizer import from_bytes  # slow to import, and most commands read no text

    # A marked file with one stray byte is not UTF-8, and its mark must not become text.
    data = data.removeprefix(codecs.BOM_UTF8)
    found = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(found.best())


def as_lines(data: bytes) -> str:
    """Text whose lines end in a line feed, whichever system wrote them."""
    return as_text(data).replace("\r\n", "\n").replace("\r", "\n")
