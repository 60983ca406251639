"""Text from bytes, however it was saved."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def as_text(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if len(data) > 3 and data[:4].count(0) == 2 and (data[0] == data[2] == 0 or data[1] == 0):
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    # A few accents among ASCII are too little to guess from, and are nearly always Western.
    if not re.search(rb"[\x80-\xff]{3}", data):
        return data.decode("cp1252", errors="replace")
    from charset_normalizer import from_bytes

    guess = from_bytes(data).best()
    return str(guess) if guess else data.decode("cp1252", errors="replace")


def as_lines(data: bytes) -> str:
    """Text whose lines end in a line feed, whichever system wrote them."""
    return as_text(data).replace("\r\n", "\n").replace("\r", "\n")
