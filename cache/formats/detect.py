"""Tells a file's format from its content or, for the one that has no signature, its name."""

import math
import re
import struct
from collections.abc import Iterable
from typing import AnyStr

from worldbridge.base.text import as_text
from worldbridge.cache.errors import AssetError
from worldbridge.cache.net import urls

FORMAT_NAMES = (
    "glTF, FBX, OBJ, PLY, STL, FST, Collada, 3MF, 3DXML, XAML, OFF, XYZ, DXF, binvox, OpenCTM, STEP"
)
ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
MODEL_ENDINGS = (
    *(".fst", ".glb", ".vrm", ".gltf", ".fbx", ".dae", ".zae", ".obj", ".3mf", ".3dxml", ".ply"),
    *(".stl", ".off", ".ctm", ".xaml", ".step", ".stp", ".binvox", ".xyz", ".dxf"),
    *ARCHIVE_ENDINGS,
)
"""The formats that keep the most come first."""
_SIGNATURES = {
    rb"PK\x03\x04|BZh[1-9]1AY&SY|\xfd7zXZ\0": "archived",
    rb"#binvox": "trimesh_formats.binvox",
    rb"OCTM\x05\0": "trimesh_formats.ctm",
    rb"AutoCAD Binary DXF": "trimesh_formats.dxf",
}
_OPENINGS = {
    r"(?s)(?=<).*?<COLLADA\s": "trimesh_formats.collada",
    r"(?s)(?=<).*?schemas\.microsoft\.com/winfx/": "trimesh_formats.xaml",
    r"(?:#.*+\s*+)*+(ST)?C?N?4?n?OFF(?![A-Za-z])": "trimesh_formats.off",
    r"(?:999\s++.*+\s*+)*+0\s+SECTION\s": "trimesh_formats.dxf",
    r"ISO-10303-21\s*;": "trimesh_formats.step",
}
_HEAD = 1 << 16
_LEAD = rb"[^\0-~]{0,3}\s*"
"""Matches what an editor may put before a file's first word."""


def refuse_stand_ins(data: bytes, wanted: str) -> None:
    """Raises AssetError for what servers often send in place of a file, and says what it is."""
    if not data or data.isspace():
        raise AssetError("the file is empty")
    if _is_html(data) and not is_svg(data):
        raise AssetError(f"it is an HTML page, not {wanted}: is the link to a login or a preview?")
    if re.match(_LEAD + rb"version https://git-lfs", data, re.IGNORECASE):
        raise AssetError(f"it is a Git LFS pointer, not {wanted}")


def refuse_unmarked_utf16(data: bytes) -> None:
    """Raises AssetError for such a file. It is valid UTF-8 too, so it would be read as nonsense."""
    if re.match(rb"\0?([\t-~]\0){4}", data):
        raise AssetError("it seems to be UTF-16 without a byte order mark: save it as UTF-8")


def is_svg(data: bytes) -> bool:
    """Whether the data is XML whose root element is `svg`."""
    prolog = rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+"
    return re.match(_LEAD + prolog + rb"<(\w+:)?svg[\s>/]", data[:_HEAD], re.DOTALL) is not None


def _is_html(data: bytes) -> bool:
    opening = re.match(_LEAD + rb"(?=<)(?:<\?.*?>\s*|<!--.*?-->\s*)*", data, re.DOTALL)
    tag = re.compile(rb"(?i)<(!doctype html|html|head|body|script)\b")
    return opening is not None and tag.search(data, 0, opening.end() + 1024) is not None


def models_among(names: Iterable[str]) -> list[str]:
    """Returns the names in an archive that look like models, the best format first."""
    visible = sorted(name for name in names if not re.search(r"(^|/)(\.|__MACOSX/)", name))
    return [name for ending in MODEL_ENDINGS for name in visible if name.lower().endswith(ending)]


def is_tar(data: bytes) -> bool:
    return data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:157]


def model_format(data: bytes, url: str = "") -> str:
    """Returns the name of the module, within this package, that loads the file."""
    if data.startswith(b"glTF"):
        return "gltf"
    if data.startswith(b"Kaydara FBX Binary"):
        return "fbx"
    if found := _first_match(_SIGNATURES, data):
        return found
    if _has_stl_length(data):
        return "stl"
    if is_tar(data):
        return "archived"
    if re.match(r"ply\s", as_text(data[:7]), re.IGNORECASE):
        return "ply"
    refuse_stand_ins(data, "a model")
    if is_binary_stl(data):
        return "stl"
    # The line that shows the format is nearly always near the top, but it need not be.
    for part in (data[:_HEAD], data):
        text = as_text(part)
        if found := _text_format(text.lstrip().replace("\r", "\n")):
            return found
        if text.count("\0") > 16:  # enough binary data holds any short line by chance
            break
    refuse_unmarked_utf16(data)
    if re.search(r"(?i)\.xyz(\.gz|\.bz2|\.xz)?$", urls.without_query(url)):
        return "trimesh_formats.xyz"
    raise AssetError(f"it is in no format that Worldbridge reads ({FORMAT_NAMES})")


def _first_match(formats: dict[AnyStr, str], start: AnyStr) -> str | None:
    return next((name for pattern, name in formats.items() if re.match(pattern, start)), None)


def _text_format(text: str) -> str | None:
    if found := _first_match(_OPENINGS, text[:_HEAD]):
        return found
    if text.startswith("{"):
        return "gltf"
    if re.search(r"(?m)^[ \t]*(FBXHeaderExtension:|; FBX \d)", text):
        return "fbx"
    if text[:5].lower() == "solid":
        return "stl"
    if re.search(r"(?m)^[ \t]*filename\s*=", text):
        return "fst"
    if re.search(r"(?m)^[ \t]*(v[ \t]+[-+.\d]|mtllib\s)", text):
        return "obj"
    return None


def is_binary_stl(data: bytes) -> bool:
    """Whether the data is a binary STL file.

    The format has no signature, so either its length must fit its count, or its first records must
    look like facets.
    """
    if _has_stl_length(data):
        return True
    count = _stl_count(data)
    records = data[84 : 84 + 50 * min(count, 64, (len(data) - 84) // 50)]
    facets = list(struct.iter_unpack("<12f2x", records))
    if not facets or 0 not in data[80:134]:
        return False
    placed = all(x == 0 or 1e-30 < abs(x) < 1e12 for facet in facets for x in facet[3:])
    facing = all(not any(f[:3]) or 0.9 < math.hypot(*f[:3]) < 1.1 for f in facets)
    return placed and (facing or len(data) >= 84 + 50 * count)


def _has_stl_length(data: bytes) -> bool:
    return len(data) >= 134 and (len(data) - 84) // 50 == _stl_count(data)


def _stl_count(data: bytes) -> int:
    return int.from_bytes(data[80:84], "little") if len(data) >= 84 else 0
