"""Loads OpenCTM meshes."""

import struct
from importlib.util import find_spec
from tempfile import NamedTemporaryFile

import trimesh

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.trimesh_formats.reading import reported
from worldbridge.cache.types.model import Model


def load(data: bytes, url: str, context: LoadContext) -> Model:
    if find_spec("openctm") is None:
        raise AssetError("OpenCTM needs the package openctm, which comes ready-built only for x86")
    vertices, triangles, *maps = struct.unpack("<4I", data[12:28].ljust(16, b"\0"))
    context.limits.check("triangles", max(triangles, vertices // 3), "the model has {} triangles")
    if any(maps):
        context.warn("its textures and colours are not read")
    # The library reads only from a named file. It also reads past the end of the normals, so the
    # header is made to say that nothing follows the positions.
    with NamedTemporaryFile() as file, reported("OpenCTM", context):
        file.write(data[:20] + bytes(12) + data[32:])
        file.flush()
        scene = trimesh.load_scene(file.name, "ctm", resolver={}, process=False)
    return model_of_trimesh(scene, context)
