"""Loads STEP, which needs the `step` extra. Its solids come as triangles, in metres."""

import re
from importlib.util import find_spec

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.formats.trimesh_formats.reading import read_scene
from worldbridge.cache.types.model import Model

_OTHER_FILES = rb"(?i)DOCUMENT_FILE|APPLIED_DOCUMENT_REFERENCE|WITH_ASSOCIATED_DOCUMENTS"
_OTHER_FILES += rb"|\b(DCMFL|APDCRF|PDWAD)\s*\("  # the standard's short names for those


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    if re.search(_OTHER_FILES, data):  # Open CASCADE would open them itself, wherever they are
        raise AssetError("the STEP file refers to other files: export the assembly as one file")
    if find_spec("cascadio") is None:
        raise AssetError("STEP files need an extra: install worldbridge[step]")
    try:
        scene = read_scene(data, "step", context)
    except AssetError:  # it says only that a temporary file was not written
        raise AssetError("the STEP file is damaged, cut off or holds no shape") from None
    for geometry in scene.geometry.values():
        material = getattr(geometry.visual, "material", None)
        if material is not None and material.metallicFactor is None:
            material.metallicFactor, material.roughnessFactor = 0.0, 0.6  # STEP gives only a colour
    return model_of_trimesh(scene, context)
