"""Loads a DXF drawing as lines in the XY plane."""

import re

from worldbridge.base.text import as_lines
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.formats.trimesh_formats.reading import read_scene
from worldbridge.cache.types.matrices import to_our_space
from worldbridge.cache.types.model import Model

_METRES = {1: 0.0254, 2: 0.3048, 3: 1609.344, 4: 1e-3, 5: 1e-2, 6: 1, 7: 1e3, 8: 2.54e-8}
_METRES |= {9: 2.54e-5, 10: 0.9144, 13: 1e-6, 14: 0.1, 21: 1200 / 3937}
"""By the code in `$INSUNITS`. trimesh would fall back on `$LUNITS`, which is not a unit."""
_DRAWN = {"LINE", "LWPOLYLINE", "POLYLINE", "VERTEX", "SEQEND", "ARC", "CIRCLE", "SPLINE", "INSERT"}
_STRUCTURE = {"BLOCK", "ENDBLK", "VIEWPORT"}
_ZERO = re.compile(r"[-+0.]*(e.*)?|.*e-\d\d+", re.IGNORECASE)


def load(data: bytes, url: str, context: LoadContext) -> Model:
    if data.startswith(b"AutoCAD Binary DXF"):
        raise AssetError("binary DXF is not read: save it as text")
    check_words(data, context.limits)
    text = as_lines(data)
    _warn_of_losses(text, context)
    scene = read_scene(text.encode(), "dxf", context, process=False)
    units = re.search(r"\$INSUNITS\s+70\s+(\d{1,2})\s", text)
    metres = _METRES.get(int(units[1]), 1) if units else 1
    return model_of_trimesh(scene, context, to_our_space(metres))


def _warn_of_losses(text: str, context: LoadContext) -> None:
    """Warns of the entities that trimesh skips, and of the heights that it drops."""
    kinds, raised = set(), False
    for section in re.findall(r"(?s)SECTION\s+2\s+(?:BLOCKS|ENTITIES)[ \t]*\n(.*?)ENDSEC", text):
        lines = [line.strip() for line in section.split("\n")]
        for code, value in zip(lines[::2], lines[1::2], strict=False):
            if code == "0" and value:
                kinds.add(value[:20])
            elif code in ("30", "31", "38") and not _ZERO.fullmatch(value):
                raised = True
    if skipped := sorted(kinds - _DRAWN - _STRUCTURE):
        context.warn(f"these entities are not drawn: {', '.join(skipped[:10])}")
    if raised:
        context.warn("it is shown flat, because a DXF file's Z coordinates are not read")
