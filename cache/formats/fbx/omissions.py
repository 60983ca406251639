"""Warns of the features of an FBX file that change its look, but are not read."""

from collections.abc import Iterator

import numpy as np

from worldbridge.cache.formats.fbx.objects import Object

_UNREAD_KINDS = {
    "Nurb": "NURBS surfaces",
    "Nurbs": "NURBS surfaces",
    "NurbsSurface": "NURBS surfaces",
    "TrimNurbsSurface": "NURBS surfaces",
    "Patch": "patch surfaces",
    "NurbsCurve": "curves",
    "Line": "curves",
    "VertexCacheDeformer": "vertex caches",
}


def omissions(found: Object) -> Iterator[str]:
    """Yields a warning for each such feature of one object."""
    record = found.record
    if found.kind in _UNREAD_KINDS and record.name != "Model":
        yield f"its {_UNREAD_KINDS[found.kind]} were left out"
    if record.name == "Constraint" and found.number("Active", 1):
        yield "its constraints were left out: bake them into the animation"
    if record.name == "Geometry":
        if record.value("Smoothness", 0) > 1 and record.value("PreviewDivisionLevels", 0):
            yield "its subdivision surfaces are drawn without smoothing"
        ends = np.flatnonzero(np.less(record.value("PolygonVertexIndex", ()), 0))
        if (np.diff(ends, prepend=-1) < 3).any():
            yield "its loose edges and points were left out"
        if len(found.deformers("Skin")) > 1:
            yield "skins after a mesh's first were left out"
    if found.kind == "Skin" and record.value("SkinningType") in ("DualQuaternion", "Blend"):
        yield "its dual quaternion skins are blended linearly"
    if record.name == "LayeredTexture" and len(found.all("Texture")) > 1:
        yield "only the first layer of each layered texture is drawn"
    if record.name == "Texture" and (any(found.vector("Rotation")) or found.number("UVSwap", 0)):
        yield "the rotation of its textures was left out"
