"""Writes a benchmark shape as a GLB file, so that it comes through the real asset cache."""

import io
import json
import struct

import numpy as np
from PIL import Image

from frames.layouts import JOINT_SPACING, JOINTS, SWAY_RADIANS

_COMPONENTS = {"float32": 5126, "uint32": 5125, "uint16": 5123}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Writer:
    def __init__(self):
        self.binary, self.views, self.accessors = b"", [], []

    def view(self, data):
        self.views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data + bytes(-len(data) % 4)
        return len(self.views) - 1

    def array(self, values, dtype="float32"):
        rows = np.asarray(values, dtype).reshape(len(values), -1)
        accessor = {"bufferView": self.view(rows.tobytes()), "componentType": _COMPONENTS[dtype]}
        limits = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        self.accessors.append(
            accessor | limits | {"count": len(rows), "type": _TYPES[rows.shape[1]]}
        )
        return len(self.accessors) - 1

    def glb(self, document):
        document |= {
            "accessors": self.accessors,
            "bufferViews": self.views,
            "buffers": [{"byteLength": len(self.binary)}],
        }
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        body = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.binary), b"BIN")
            + self.binary
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def glb_of(shape):
    writer = Writer()
    attributes = {"POSITION": writer.array(shape.points), "NORMAL": writer.array(shape.normals)}
    surface = {"metallicFactor": 0, "roughnessFactor": 0.6}
    primitive = {
        "attributes": attributes,
        "indices": writer.array(shape.faces.ravel(), "uint32"),
        "material": 0,
    }
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": surface}],
    }
    if shape.texture is not None:
        Image.fromarray(shape.texture).save(png := io.BytesIO(), "PNG")
        attributes["TEXCOORD_0"], surface["baseColorTexture"] = (
            writer.array(shape.uvs),
            {"index": 0},
        )
        document["textures"] = [{"source": 0}]
        document["images"] = [{"bufferView": writer.view(png.getvalue()), "mimeType": "image/png"}]
    if shape.skinned:
        _add_skin(document, attributes, shape, writer)
    return writer.glb(document)


def _add_skin(document, attributes, shape, writer):
    joints, weights = (np.pad(pair, ((0, 0), (0, 2))) for pair in shape.skin())
    attributes |= {"JOINTS_0": writer.array(joints, "uint16"), "WEIGHTS_0": writer.array(weights)}
    chain = list(range(1, JOINTS + 1))
    document["nodes"][0]["skin"] = 0
    document["nodes"] += [
        {"translation": [0, JOINT_SPACING * (n > 1), 0]}
        | ({"children": [n + 1]} if n < JOINTS else {})
        for n in chain
    ]
    unbind = np.tile(np.eye(4), (JOINTS, 1, 1))
    unbind[:, 3, 1] = -JOINT_SPACING * np.arange(JOINTS)
    document["skins"] = [{"joints": chain, "inverseBindMatrices": writer.array(unbind)}]
    times = np.linspace(0, 1, 31)
    half = SWAY_RADIANS * np.sin(times * 2 * np.pi) / 2
    turns = np.stack([half * 0, half * 0, np.sin(half), np.cos(half)], 1)
    document["animations"] = [
        {
            "samplers": [{"input": writer.array(times), "output": writer.array(turns)}],
            "channels": [{"sampler": 0, "target": {"node": n, "path": "rotation"}} for n in chain],
        }
    ]
