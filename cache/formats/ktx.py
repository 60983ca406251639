"""Khronos textures: KTX 1, as Overte bakes it, and KTX 2 with Basis Universal."""

import struct

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.sky import strip_of_cube
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.texture import srgb_bytes

_KTX1, _KTX2 = SIGNATURES = b"\xabKTX 11", b"\xabKTX 20"
_BLOCK_FORMATS = {
    **dict.fromkeys((0x83F0, 0x83F1, 0x8C4C, 0x8C4D), (1, "RGBA")),
    **dict.fromkeys((0x83F3, 0x8C4F), (3, "RGBA")),
    **dict.fromkeys((0x8E8C, 0x8E8D), (7, "RGBA")),
    0x8DBB: (4, "L"),
    0x8DBD: (5, "RGB"),
}
_PLAIN_FORMATS = {0x1908: "RGBA", 0x80E1: "BGRA"}
_PACKED_FLOATS = 0x8C3A  # GL_R11F_G11F_B10F, in which Overte bakes skies


def decode(data: bytes, limits: Limits) -> Image.Image:
    size = struct.unpack_from("<II", data, 36 if data.startswith(_KTX1) else 20)
    limits.check("texture_side", max(size), "an image is {} pixels across")
    return _ktx1(data, size) if data.startswith(_KTX1) else _ktx2(data)


def _ktx2(data: bytes) -> Image.Image:
    try:
        import opengl_basisu
    except ImportError:
        raise AssetError(
            "KTX2 images need the package opengl-basisu, which comes ready-built only for x86-64"
        ) from None

    try:
        level = opengl_basisu.open(data).transcode(opengl_basisu.Target.RGBA8)
    except opengl_basisu.BasisuError as error:
        raise AssetError(f"the KTX2 image cannot be decoded: {error}") from None
    return Image.fromarray(level.data)


def _ktx1(data: bytes, size: tuple[int, int]) -> Image.Image:
    layout, internal = struct.unpack_from("<II", data, 24)
    faces, _, notes = struct.unpack_from("<III", data, 52)
    pixels = data[68 + notes :]
    if faces == 6:
        return strip_of_cube(_ktx1_pixels(pixels, (size[0], 6 * size[1]), layout, internal))
    return _ktx1_pixels(pixels, size, layout, internal)


def _ktx1_pixels(pixels: bytes, size: tuple[int, int], layout: int, internal: int) -> Image.Image:
    if internal == _PACKED_FLOATS:
        words = np.frombuffer(pixels, "<u4", size[0] * size[1]).reshape(size[1], size[0])
        # Each channel is a half float without its sign and its last bits.
        halves = (words << 4) & 0x7FF0, (words >> 7) & 0x7FF0, (words >> 17) & 0x7FE0
        return Image.fromarray(_bytes_of_halves()[np.stack(halves, axis=-1)])
    if layout in _PLAIN_FORMATS:
        return Image.frombytes("RGBA", size, pixels, "raw", _PLAIN_FORMATS[layout])
    if internal not in _BLOCK_FORMATS:
        raise AssetError(f"KTX images of format {internal:#x} are not supported")
    number, mode = _BLOCK_FORMATS[internal]
    return Image.frombytes(mode, size, pixels, "bcn", number).convert("RGBA")


def _bytes_of_halves() -> NDArray[np.uint8]:
    """The sRGB byte for each half float that is not negative, by its bits."""
    light = np.nan_to_num(np.arange(0x8000, dtype=np.uint16).view(np.float16))
    return srgb_bytes(light[:, None].repeat(3, axis=1).astype(np.float32))[:, 0]
