"""Ways to load a model, and to write small glTF files."""

import base64
import io
import json
import select
import struct
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
from PIL import Image

from worldbridge.base.process import reap
from worldbridge.cache import formats
from worldbridge.cache.client import AssetClient
from worldbridge.cache.formats.context import LoadContext, NeedsFilesError
from worldbridge.cache.processing.collision import flattened
from worldbridge.cache.settings import Access, Limits
from worldbridge.cache.types.reference import AssetRef, Fetched, Origin

LIMITS, ACCESS = Limits(), Access()
TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], "f4")
_COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def load_file(path, limits=LIMITS, kind="model"):
    """In this process, as a worker would."""
    neighbours = {}
    while True:
        try:
            source = Fetched(str(path), path.as_uri(), "")
            return formats.load(AssetRef(source.url, kind), source, LoadContext(limits, neighbours))
        except NeedsFilesError as needs:
            for url in needs.urls:
                other = Path(unquote(urlsplit(url).path))
                neighbours[url] = (
                    Fetched(str(other), url, "") if other.is_file() else "it is missing"
                )


def load_bytes(data, limits=LIMITS):
    return formats.load_model(data, "http://models.test/model", LoadContext(limits, {}))


def corners(model):
    """(triangles, 3, 3), in model space."""
    points, faces, _ = flattened(model)
    return points[faces]


def facing(triangles):
    """Normals whose lengths are the areas."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def plain_image(colour, size=(4, 4)):
    return encoded(Image.new("RGB", size, colour))


@contextmanager
def running(folder, access=ACCESS):
    """The cache's real processes, for a world in the folder."""
    assets = AssetClient(access, Origin(folder=str(folder), local=True))
    try:
        yield assets
    finally:
        assets.close()
        reap(wait=True)


def arrivals(assets, seconds=90):
    """Until nothing is loading or refining."""
    deadline = time.monotonic() + seconds
    while assets.busy:
        assert time.monotonic() < deadline
        if arrival := assets.poll():
            yield arrival
        elif assets.busy:
            select.select([assets.descriptor] if assets.descriptor else [], [], [], 0.05)


def settled(assets, *paths):
    """What each model finally is, or why it failed."""
    refs = [AssetRef(path.as_uri()) for path in paths]
    assets.drop(refs)
    assets.want(dict.fromkeys(refs, 0.0))
    results = dict(arrivals(assets))
    return [results[ref] for ref in refs]


class Gltf:
    def __init__(self, **root):
        self.root = {"asset": {"version": "2.0"}, **root}
        self.binary = b""

    def add(self, kind, **fields):
        self.root.setdefault(kind, []).append(fields)
        return len(self.root[kind]) - 1

    def view(self, data, **fields):
        self.binary += bytes(-len(self.binary) % 4) + data
        offset = len(self.binary) - len(data)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", **fields):
        rows = np.asarray(values, dtype).reshape(len(values), -1)
        kind = {"type": _TYPES[rows.shape[1]], "componentType": _COMPONENTS[dtype]}
        view = self.view(rows.tobytes())
        return self.add("accessors", **{"bufferView": view, "count": len(rows), **kind, **fields})

    def texture(self, data, **fields):
        image = self.add("images", bufferView=self.view(data), mimeType="image/png")
        return {"index": self.add("textures", source=image, **fields)}

    def mesh(self, points=TRIANGLE, attributes=None, **primitive):
        attributes = {"POSITION": self.accessor(points), **(attributes or {})}
        return self.add("meshes", primitives=[{"attributes": attributes, **primitive}])

    def show(self, *arguments, **fields):
        self.add("nodes", mesh=self.mesh(*arguments, **fields))
        return self

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.binary), "uri": uri}]} | self.root)

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self.root).encode()
        pairs = (
            (b"JSON", text + b" " * (-len(text) % 4)),
            (b"BIN\0", self.binary + bytes(-len(self.binary) % 4)),
        )
        body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in pairs)
        return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body

    def load(self, limits=LIMITS):
        return load_bytes(self.glb(), limits)
