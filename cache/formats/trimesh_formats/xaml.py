"""Loads the 3D viewports of XAML files, as CAD programs export them."""

import re

from worldbridge.base.text import as_text
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.trimesh_formats.reading import read_scene
from worldbridge.cache.formats.trimesh_formats.xml_checks import check_xml
from worldbridge.cache.types.model import Model

_UNREAD = r"<(ImageBrush|(?:Translate|Scale)Transform3D|\w*(?:Model3D|Group)\.Transform|"
_UNREAD += r'\w+Rotation3D(?! Angle="0"))\b'


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_xml(data, context.limits)
    if unread := sorted(set(re.findall(_UNREAD, as_text(data)))):
        context.warn(f"these elements are not read: {', '.join(unread)}")
    return model_of_trimesh(read_scene(data, "xaml", context, process=False), context)
