"""Loads 3DXML, which is a zip of XML files in millimetres."""

import re

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.image import decode
from worldbridge.cache.formats.trimesh_formats.reading import read_files
from worldbridge.cache.formats.trimesh_formats.xml_checks import check_xml
from worldbridge.cache.types.matrices import to_our_space
from worldbridge.cache.types.model import Model


def load_files(files: dict[str, bytes], context: LoadContext) -> Model:
    checked = {name: _checked(data, context) for name, data in files.items()}
    scene = read_files(checked, "3dxml", context)
    # trimesh keeps shapes by name, so of two with one name it draws one in both places.
    shapes = sum(len(re.findall(rb"<ReferenceRep\s", data)) for data in checked.values())
    if len(scene.geometry) < shapes:
        context.warn(f"only {len(scene.geometry)} of its {shapes} shapes could be read")
    return model_of_trimesh(scene, context, to_our_space(0.001))


def _checked(data: bytes, context: LoadContext) -> bytes:
    """Returns XML or an image that is within the limits, and nothing for any other file."""
    if re.match(rb"[^\0-~]{0,3}[\s\0]*<", data):
        check_xml(data, context.limits)
        return data
    try:
        decode(data, context.limits)
    except AssetError:
        return b""
    return data
