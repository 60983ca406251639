"""What a file is, told by its content, and its text however it was saved."""

import codecs
import re
import struct
from typing import Literal

from worldbridge.cache.errors import AssetError

ModelFormat = Literal["gltf", "fbx", "obj", "ply", "stl", "fst"]
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_HEAD = 1 << 16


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


def refuse_stand_ins(data: bytes, wanted: str) -> None:
    """Names the things that servers commonly send in place of a file."""
    head = data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not data.strip():
        raise AssetError("the file is empty")
    if head.startswith(b"<") and re.search(rb"<(!doctype html|html|head|body|script)", head):
        raise AssetError(f"it is an HTML page, not {wanted}: is the link to a login or a preview?")
    if head.startswith(b"version https://git-lfs"):
        raise AssetError(f"it is a Git LFS pointer, not {wanted}")


def model_format(data: bytes) -> ModelFormat:
    if data.startswith(b"glTF"):
        return "gltf"
    if data.startswith(b"Kaydara FBX Binary"):
        return "fbx"
    if is_binary_stl(data):
        return "stl"
    if re.match(rb"(\xef\xbb\xbf)?ply\s", data, re.IGNORECASE):
        return "ply"
    refuse_stand_ins(data, "a model")
    marked = data.startswith(tuple(mark for mark, _ in _MARKS))
    head = (as_text(data[:_HEAD]) if marked else data[:_HEAD].decode("latin-1")).lstrip()
    if head.startswith("{"):
        return "gltf"
    if re.search(r"^\s*(FBXHeaderExtension:|; FBX \d)", head, re.MULTILINE):
        return "fbx"
    if head[:5].lower() == "solid":
        return "stl"
    if re.search(r"^\s*filename\s*=", head, re.MULTILINE):
        return "fst"
    if re.search(r"(^|\r)[ \t]*(v[ \t]+[-+.\d]|mtllib\s)", head, re.MULTILINE):
        return "obj"
    raise AssetError("it is in no format that Worldbridge reads (glTF, FBX, OBJ, PLY, STL, FST)")


def is_binary_stl(data: bytes) -> bool:
    count = struct.unpack_from("<I", data, 80)[0] if len(data) >= 84 else 0
    return count > 0 and 0 <= len(data) - 84 - 50 * count < 50
