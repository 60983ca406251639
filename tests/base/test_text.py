import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from worldbridge.base.text import as_lines, as_text

WESTERN = bytes(range(256)).decode("cp1252", errors="ignore")


@given(st.text().filter(lambda text: not text.startswith("\ufeff")), st.sampled_from([1, 3000]))
@example("# coding: latin_1\né", 1)
@example("+/v8 looks like the mark of UTF-7", 1)
@example("×÷±§¶\0\1", 1)
def test_unicode_is_read_exactly_however_odd_it_looks(text, repeats):
    text *= repeats
    assert as_text(text.encode()) == text
    assert as_text(text.encode("utf-8-sig")) == text
    assert as_text(f"\ufeff#{text}".encode("utf-16-le")) == f"#{text}"
    assert as_text(f"\ufeff{text}".encode("utf-16-be")) == text


@given(st.text(WESTERN))
@example("€ “quoted” – ½ ×")
def test_short_western_text_is_read_exactly(text):
    assert as_text(f"café {text}".encode("cp1252")) == f"café {text}"


@pytest.mark.parametrize("size", [1, 11_000_000])  # the library treats large input differently
def test_the_last_byte_counts(size):
    for encoding in ("utf-8", "cp1252"):
        assert as_text(b"v" * size + "€".encode(encoding))[-2:] == "v€"


def test_a_comment_in_another_code_page_leaves_the_rest_readable():
    assert as_lines("# 立方体、\rv 1 2 3\r\n".encode("shift_jis")).split("\n")[1:] == [
        "v 1 2 3",
        "",
    ]


def test_a_stray_byte_does_not_make_text_of_the_byte_order_mark():
    assert as_text(b"\xef\xbb\xbfv 1 2 3 # caf\xe9") == "v 1 2 3 # café"
