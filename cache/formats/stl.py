"""STL, binary and text, through trimesh."""

import io
import struct

import numpy as np
from trimesh.exchange import stl

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.assembly import Assembly
from worldbridge.cache.formats.polygons import welded
from worldbridge.cache.formats.reading import Reading
from worldbridge.cache.material import Material
from worldbridge.cache.mesh import make_mesh
from worldbridge.cache.model import Model
from worldbridge.cache.sniff import as_text, is_binary_stl

_PLAIN = Material(colour=(0.6, 0.6, 0.6, 1.0), roughness=0.7, double_sided=True)


def load(data: bytes, url: str, reading: Reading) -> Model:
    assembly = Assembly(reading)
    if is_binary_stl(data) or b"\0\0" in data[80:4096]:
        count = struct.unpack_from("<I", data, 80)[0]
        assembly.expect(count)
        if len(data) < 84 + 50 * count:
            raise AssetError("the STL file is shorter than it says: was it cut off?")
        found = stl.load_stl_binary(io.BytesIO(data[: 84 + 50 * count]))
    else:
        text = as_text(data).lower()
        assembly.expect(text.count("endfacet"))
        found = stl.load_stl_ascii(io.BytesIO(text.encode()))
    for solid in found["geometry"].values() if "geometry" in found else [found]:
        mesh = welded(make_mesh(solid["vertices"], solid["faces"]))
        if (number := assembly.add_mesh(mesh)) is not None:
            assembly.place(number, _PLAIN, np.eye(4))
    return assembly.finish()
