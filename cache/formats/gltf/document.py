"""A glTF file's JSON and buffers, and its accessors as arrays."""

import json
import struct
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.errors import LimitError
from worldbridge.base.text import as_text
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls

Json = dict[str, Any]

_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_UNDERSTOOD = {
    *_MESHOPT,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    # Exporters mark these as required, though a model is still itself without them.
    "KHR_materials_clearcoat",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "VRM",
    "VRMC_materials_mtoon",
    "VRMC_node_constraint",
    "VRMC_springBone",
    "VRMC_vrm",
}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_SHAPES = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_TRIANGLES_FOR_EACH_UNSTORED = 256


def extension(owner: Json, name: str) -> Json | None:
    found: Json | None = (owner.get("extensions") or {}).get(name)
    return found


def normalised(values: NDArray[Any], accessor: Json) -> NDArray[Any]:
    if not accessor.get("normalized") or values.dtype.kind == "f":
        return values
    scaled: NDArray[Any] = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
    return scaled


class Document:
    def __init__(self, data: bytes, url: str, context: LoadContext) -> None:
        self.url, self.context = url, context
        text, self._binary = _chunks(data) if data.startswith(b"glTF") else (data, None)
        check_json(text, context.limits)
        try:
            self.root: Json = json.loads(
                as_text(text).rstrip("\0 "), parse_float=_number, parse_constant=lambda _: 0
            )
        except ValueError as error:
            raise AssetError(f"its JSON is not valid: {error}") from None
        if not isinstance(self.root.get("asset"), dict):
            raise AssetError("it is JSON, but not glTF: there is no 'asset'")
        if not str(version := self.root["asset"].get("version", "1")).startswith("2"):
            raise AssetError(f"it is glTF {version}, and only glTF 2 is supported")
        if unknown := set(self.root.get("extensionsRequired", ())) - _UNDERSTOOD:
            raise AssetError(f"it requires the unsupported extension {', '.join(sorted(unknown))}")
        for buffer in self.all("buffers"):
            context.limits.check(
                "download_bytes", buffer.get("byteLength", 0), "a buffer is {} bytes"
            )
        context.need(self.url_of(b) for b in self.all("buffers") if b.get("uri") and _is_real(b))
        self._buffers: dict[str, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        self._held_bytes, self._unstored, self._unpacked_bytes = len(data), 0, 0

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
        """Returns a buffer view's bytes, decompressed if need be."""
        view = self.get("bufferViews", index)
        packed = next(filter(None, (extension(view, name) for name in _MESHOPT)), None)
        if packed is None:
            return self._range(view)
        if index not in self._unpacked:
            import meshopt

            count, stride = packed["count"], packed["byteStride"]
            self._unpacked_bytes += count * stride
            self.context.limits.check(
                "download_bytes", self._unpacked_bytes, "its buffers unpack to {} bytes"
            )
            rows = meshopt.decode_gltf_buffer(
                bytes(self._range(packed)), count, stride, packed["mode"], packed.get("filter")
            )
            if packed["mode"] != "ATTRIBUTES" and rows.ndim == 1:
                rows = rows.astype(f"<u{stride}")
            self._unpacked[index] = memoryview(rows.tobytes())
            self._held_bytes += rows.nbytes
        return self._unpacked[index]

    def expect_unstored(self, values: int) -> None:
        """Counts values that take memory but no room in the file.

        Raises LimitError if they are out of proportion to the file's size.
        """
        self._unstored += values
        free = self.context.limits.triangles // _TRIANGLES_FOR_EACH_UNSTORED
        if self._unstored <= free + self._held_bytes:
            return
        for index, buffer in enumerate(self.all("buffers")):
            if _is_real(buffer):
                with suppress(AssetError):
                    self._buffer(index)
        if self._unstored > (limit := free + self._held_bytes):
            raise LimitError(
                f"it declares {self._unstored:,} values that it does not hold, "
                f"over the limit of {limit:,} for a file of its size (limits.triangles)"
            )

    def is_blank(self, index: int) -> bool:
        """Whether most of an accessor is zeros that the file does not store."""
        accessor = self.get("accessors", index)
        stored = (accessor.get("sparse") or {}).get("count", 0)
        return "bufferView" not in accessor and bool(2 * stored < accessor["count"])

    def array(self, index: int) -> NDArray[Any]:
        """Returns an accessor as (count, components), with normalised integers as fractions."""
        accessor = self.get("accessors", index)
        if self.is_blank(index):
            self.expect_unstored(accessor["count"])
        return self._values(accessor)

    def vertex_array(self, index: int, name: str, vertices: int) -> NDArray[Any]:
        """Returns an accessor that must have a row for each vertex, which bounds its size."""
        accessor = self.get("accessors", index)
        if accessor["count"] != vertices:
            raise AssetError(f"{name} has {accessor['count']} values for {vertices} vertices")
        return self._values(accessor)

    def _values(self, accessor: Json) -> NDArray[Any]:
        count, width = accessor["count"], _SHAPES[accessor["type"]]
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        size = count * width * dtype.itemsize
        self.context.limits.check("download_bytes", size, "an accessor is {} bytes")
        if "bufferView" in accessor:
            values = self._rows(accessor, dtype, count, width)
        else:
            values = np.broadcast_to(np.zeros(width, dtype), (count, width))
        if sparse := accessor.get("sparse"):
            kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            changed = self._rows(sparse["indices"], kind, sparse["count"], 1)[:, 0]
            changes = self._rows(sparse["values"], dtype, sparse["count"], width)
            values = values.copy()
            values[changed] = changes
        return normalised(values, accessor)

    def _rows(self, place: Json, dtype: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        data, offset = self.view(place["bufferView"]), place.get("byteOffset", 0)
        row = dtype.itemsize * width
        stride = self.get("bufferViews", place["bufferView"]).get("byteStride") or row
        if min(offset, count, stride) < 0 or offset + stride * (count - 1) + row > len(data):
            raise AssetError("an accessor reaches beyond its buffer view")
        return np.ndarray((count, width), dtype, data, offset, (stride, dtype.itemsize))

    def _range(self, view: Json) -> memoryview:
        data, start = self._buffer(view["buffer"]), view.get("byteOffset", 0)
        end = start + view["byteLength"]
        if not 0 <= start <= end <= len(data):
            raise AssetError("a buffer is shorter than the file says: was it cut off?")
        return data[start:end]

    def _buffer(self, index: int) -> memoryview:
        buffer = self.get("buffers", index)
        if not buffer.get("uri"):
            if self._binary is None:
                raise AssetError(f"buffers[{index}] has no data")
            return self._binary
        if (uri := buffer["uri"]) not in self._buffers:
            self._buffers[uri] = memoryview(self.context.read(self.url_of(buffer))[0])
            self._held_bytes += len(self._buffers[uri])
        return self._buffers[uri]


def _number(text: str) -> int | float:
    """Parses a JSON number. glTF lets an integer be written as `1.0` or `1e2`."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _is_real(buffer: Json) -> bool:
    """Whether a buffer has data, and is not only the fallback for a compressed one."""
    return not any((extension(buffer, name) or {}).get("fallback") for name in _MESHOPT)


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """Returns a GLB file's JSON chunk and its binary chunk."""
    if len(data) >= 8 and (version := struct.unpack_from("<I", data, 4)[0]) != 2:
        raise AssetError(f"it is glTF {version}, and only glTF 2 is supported")
    if len(data) < 20 or struct.unpack_from("<I", data, 8)[0] > len(data):
        raise AssetError("the GLB file is shorter than it says: was it cut off?")
    found: dict[bytes, memoryview] = {}
    offset = 12
    while offset + 8 <= len(data):
        length, kind = struct.unpack_from("<I4s", data, offset)
        found.setdefault(kind, memoryview(data)[offset + 8 : offset + 8 + length])
        offset += 8 + length
    if b"JSON" not in found:
        raise AssetError("the GLB file has no JSON chunk")
    return bytes(found[b"JSON"]), found.get(b"BIN\0")
