"""Images, resampled to the square size classes that the renderer's arrays hold."""

import io
import struct
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError

from worldbridge.cache import urls
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.reading import Reading
from worldbridge.cache.formats.sky import as_panorama
from worldbridge.cache.reference import AssetRef
from worldbridge.cache.settings import Limits
from worldbridge.cache.sniff import refuse_stand_ins
from worldbridge.cache.texture import SIZE_CLASSES, Texture

# Naming them keeps Pillow from handing a file to an outside program, as it would for EPS.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "PSD", "TGA")
_KTX1, _KTX2 = b"\xabKTX 11", b"\xabKTX 20"
_BLOCK_FORMATS = {
    **dict.fromkeys((0x83F0, 0x83F1, 0x8C4C, 0x8C4D), (1, "RGBA")),
    **dict.fromkeys((0x83F3, 0x8C4F), (3, "RGBA")),
    **dict.fromkeys((0x8E8C, 0x8E8D), (7, "RGBA")),
    0x8DBB: (4, "L"),
    0x8DBD: (5, "RGB"),
}
_PLAIN_FORMATS = {0x1908: "RGBA", 0x80E1: "BGRA"}
Image.MAX_IMAGE_PIXELS = None  # `limits.texture_side` decides
ImageFile.MAXBLOCK = 1 << 24  # or pixels are handed over in small pieces, and then copied


class _Variants(msgspec.Struct):
    """Overte's `.texmeta.json`, which lists one image in several encodings."""

    original: str = ""
    uncompressed: str = ""


def load_texture(data: bytes, url: str, ref: AssetRef, reading: Reading) -> Texture:
    if data.lstrip()[:1] == b"{":
        variants = msgspec.json.decode(data, type=_Variants)
        data, _ = reading.read(urls.resolve(url, variants.original or variants.uncompressed))
    image = decode(data, reading.limits)
    if ref.kind == "sky":
        image = as_panorama(image)
    return texture_of(image, srgb=ref.kind != "data", sharp=ref.sharp)


def decode(data: bytes, limits: Limits) -> Image.Image:
    """Any image, as RGB or RGBA."""
    if data.startswith((_KTX1, _KTX2)):
        size = struct.unpack_from("<II", data, 36 if data.startswith(_KTX1) else 20)
        limits.check("texture_side", max(size), "an image is {} pixels across")
        return _ktx1(data, size) if data.startswith(_KTX1) else _ktx2(data)
    refuse_stand_ins(data[:1024], "an image")
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        limits.check("texture_side", max(image.size), "an image is {} pixels across")
        image.load()
    except UnidentifiedImageError:
        raise AssetError("it is in no image format that Worldbridge reads") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise AssetError(f"the image is damaged: {error}") from None
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _ktx2(data: bytes) -> Image.Image:
    import opengl_basisu

    try:
        level = opengl_basisu.open(data).transcode(opengl_basisu.Target.RGBA8)
    except opengl_basisu.BasisuError as error:
        raise AssetError(f"the KTX2 image cannot be decoded: {error}") from None
    return Image.fromarray(level.data)


def _ktx1(data: bytes, size: tuple[int, int]) -> Image.Image:
    layout, internal = struct.unpack_from("<II", data, 24)
    pixels = data[68 + struct.unpack_from("<I", data, 60)[0] :]
    if layout in _PLAIN_FORMATS:
        return Image.frombytes("RGBA", size, pixels, "raw", _PLAIN_FORMATS[layout])
    if internal not in _BLOCK_FORMATS:
        raise AssetError(f"KTX images of format {internal:#x} are not supported")
    number, mode = _BLOCK_FORMATS[internal]
    return Image.frombytes(mode, size, pixels, "bcn", number).convert("RGBA")


def texture_of(image: Image.Image, *, srgb: bool = True, sharp: bool = False) -> Texture:
    """With rough mips, which refining replaces."""
    longest = max(image.size)
    side = next((side for side in SIZE_CLASSES if side * 1.25 >= longest), SIZE_CLASSES[-1])
    alpha = _kind_of_alpha(np.asarray(image.getchannel("A"))) if image.mode == "RGBA" else "none"
    # As CMYK, Pillow filters four channels alike instead of premultiplying by the last.
    pixels = image.tobytes("raw", "RGBA" if image.mode == "RGBA" else "RGBX")
    level = Image.frombuffer("CMYK", image.size, pixels, "raw", "CMYK", 0, 1)
    mips = [pixels]
    if image.size != (side, side):
        smooth = Image.Resampling.BICUBIC if longest > 64 else Image.Resampling.BILINEAR
        level = level.resize((side, side), Image.Resampling.NEAREST if sharp else smooth)
        mips = [level.tobytes()]
    while level.width > 1:
        level = level.reduce(2)
        mips.append(level.tobytes())
    arrays = tuple(np.frombuffer(mip, np.uint8) for mip in mips)
    return Texture(side, "rgba8", arrays, srgb, image.width / image.height, alpha)


def _kind_of_alpha(alpha: NDArray[np.uint8]) -> Literal["none", "cutout", "soft"]:
    if alpha.min() == 255:
        return "none"
    partial = np.count_nonzero((alpha > 16) & (alpha < 240))
    return "cutout" if partial <= 0.3 * np.count_nonzero(alpha >= 240) else "soft"
