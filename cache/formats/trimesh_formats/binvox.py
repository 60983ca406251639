"""Loads binvox voxel grids."""

import math
import re

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.from_trimesh import model_of_trimesh
from worldbridge.cache.formats.trimesh_formats.reading import read_scene
from worldbridge.cache.types.model import Model


def load(data: bytes, url: str, context: LoadContext) -> Model:
    header, _, runs = data.partition(b"\ndata\n")
    sizes = re.findall(rb"(?im)^\s*dim\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})\s", header + b"\n")
    if len(sizes) != 1:
        raise AssetError("the binvox file does not give one size")
    voxels = math.prod(map(int, sizes[0]))
    context.limits.check("download_bytes", voxels, "its grid takes {} bytes")
    if sum(runs[1::2]) != voxels:
        raise AssetError("the binvox file does not hold the voxels that it says: was it cut off?")
    return model_of_trimesh(read_scene(data, "binvox", context), context)
