"""A glTF file's JSON and buffers, and its accessors as arrays."""

import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache import urls
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.reading import Reading
from worldbridge.cache.sniff import as_text

Json = dict[str, Any]

_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_UNDERSTOOD = {
    *_MESHOPT,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    # Exporters mark these as required, though a model is still itself without them.
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_variants",
    "KHR_materials_volume",
}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_SHAPES = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}


def extension(owner: Json, name: str) -> Json | None:
    found: Json | None = (owner.get("extensions") or {}).get(name)
    return found


def normalised(values: NDArray[Any], accessor: Json) -> NDArray[Any]:
    if not accessor.get("normalized") or values.dtype.kind == "f":
        return values
    scaled: NDArray[Any] = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
    return scaled


class Document:
    def __init__(self, data: bytes, url: str, reading: Reading) -> None:
        self.url, self.reading = url, reading
        text, self._binary = _chunks(data) if data.startswith(b"glTF") else (data, None)
        try:
            self.root: Json = json.loads(as_text(text).rstrip("\0 "), parse_constant=lambda _: 0)
        except ValueError as error:
            raise AssetError(f"its JSON is not valid: {error}") from None
        if not isinstance(self.root.get("asset"), dict):
            raise AssetError("it is JSON, but not glTF: there is no 'asset'")
        if not str(version := self.root["asset"].get("version", "1")).startswith("2"):
            raise AssetError(f"it is glTF {version}, and only glTF 2 is supported")
        if unknown := set(self.root.get("extensionsRequired", ())) - _UNDERSTOOD:
            raise AssetError(f"it requires the unsupported extension {', '.join(sorted(unknown))}")
        for buffer in self.all("buffers"):
            reading.limits.check(
                "download_bytes", buffer.get("byteLength", 0), "a buffer is {} bytes"
            )
        reading.need(self.url_of(b) for b in self.all("buffers") if b.get("uri") and _is_real(b))
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}

    def all(self, kind: str) -> list[Json]:
        return self.root.get(kind) or []

    def get(self, kind: str, index: Any) -> Json:
        if not isinstance(index, int) or not 0 <= index < len(self.all(kind)):
            raise AssetError(f"it refers to {kind}[{index}], which is not there")
        return self.all(kind)[index]

    def url_of(self, owner: Json) -> str:
        uri: str = owner["uri"]
        return uri if uri.startswith("data:") else urls.resolve(self.url, uri.replace("#", "%23"))

    def view(self, index: int) -> memoryview:
        view = self.get("bufferViews", index)
        packed = next(filter(None, (extension(view, name) for name in _MESHOPT)), None)
        if packed is None:
            return self._range(view)
        if index not in self._unpacked:
            import meshopt

            count, stride = packed["count"], packed["byteStride"]
            self.reading.limits.check("download_bytes", count * stride, "a buffer is {} bytes")
            rows = meshopt.decode_gltf_buffer(
                bytes(self._range(packed)), count, stride, packed["mode"], packed.get("filter")
            )
            if packed["mode"] != "ATTRIBUTES" and rows.ndim == 1:
                rows = rows.astype(f"<u{stride}")
            self._unpacked[index] = memoryview(rows.tobytes())
        return self._unpacked[index]

    def array(self, index: int) -> NDArray[Any]:
        """(count, components), with normalised integers as fractions."""
        accessor = self.get("accessors", index)
        count, width = accessor["count"], _SHAPES[accessor["type"]]
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        size = count * width * dtype.itemsize
        self.reading.limits.check("download_bytes", size, "an accessor is {} bytes")
        if "bufferView" in accessor:
            values = self._rows(accessor, dtype, count, width)
        else:
            values = np.zeros((count, width), dtype)
        if sparse := accessor.get("sparse"):
            kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            changed = self._rows(sparse["indices"], kind, sparse["count"], 1)[:, 0]
            values = values.copy()
            values[changed] = self._rows(sparse["values"], dtype, sparse["count"], width)
        return normalised(values, accessor)

    def _rows(self, place: Json, dtype: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        data, offset = self.view(place["bufferView"]), place.get("byteOffset", 0)
        row = dtype.itemsize * width
        stride = self.get("bufferViews", place["bufferView"]).get("byteStride") or row
        if min(offset, count, stride) < 0 or offset + stride * (count - 1) + row > len(data):
            raise AssetError("an accessor reaches beyond its buffer view")
        return np.ndarray((count, width), dtype, data, offset, (stride, dtype.itemsize))

    def _range(self, view: Json) -> memoryview:
        index = view["buffer"]
        if index not in self._buffers:
            buffer = self.get("buffers", index)
            if buffer.get("uri"):
                self._buffers[index] = memoryview(self.reading.read(self.url_of(buffer))[0])
            elif self._binary is None:
                raise AssetError(f"buffers[{index}] has no data")
            else:
                self._buffers[index] = self._binary
        start = view.get("byteOffset", 0)
        end = start + view["byteLength"]
        if not 0 <= start <= end <= len(self._buffers[index]):
            raise AssetError("a buffer is shorter than the file says: was it cut off?")
        return self._buffers[index][start:end]


def _is_real(buffer: Json) -> bool:
    return not any((extension(buffer, name) or {}).get("fallback") for name in _MESHOPT)


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    if len(data) < 20 or struct.unpack_from("<I", data, 8)[0] > len(data):
        raise AssetError("the GLB file is shorter than it says: was it cut off?")
    if (version := struct.unpack_from("<I", data, 4)[0]) != 2:
        raise AssetError(f"it is glTF {version}, and only glTF 2 is supported")
    found: dict[bytes, memoryview] = {}
    offset = 12
    while offset + 8 <= len(data):
        length, kind = struct.unpack_from("<I4s", data, offset)
        found.setdefault(kind, memoryview(data)[offset + 8 : offset + 8 + length])
        offset += 8 + length
    if b"JSON" not in found:
        raise AssetError("the GLB file has no JSON chunk")
    return bytes(found[b"JSON"]), found.get(b"BIN\0")
