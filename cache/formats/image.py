"""Images, resampled to the square size classes that the renderer's arrays hold."""

import io
import struct
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.bump import as_normal_map
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import is_svg, refuse_stand_ins
from worldbridge.cache.formats.sky import as_panorama, strip_of_cube
from worldbridge.cache.net import urls
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import THUMBNAIL_SIZE, AssetRef
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture, srgb_bytes

# Naming them keeps Pillow from handing a file to an outside program, as it would for EPS.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "PSD", "TGA")
_KTX1, _KTX2 = b"\xabKTX 11", b"\xabKTX 20"
_EXR, _RADIANCE = b"v/1\x01", (b"#?RADIANCE", b"#?RGBE")
_BLOCK_FORMATS = {
    **dict.fromkeys((0x83F0, 0x83F1, 0x8C4C, 0x8C4D), (1, "RGBA")),
    **dict.fromkeys((0x83F3, 0x8C4F), (3, "RGBA")),
    **dict.fromkeys((0x8E8C, 0x8E8D), (7, "RGBA")),
    0x8DBB: (4, "L"),
    0x8DBD: (5, "RGB"),
}
_PLAIN_FORMATS = {0x1908: "RGBA", 0x80E1: "BGRA"}
_PACKED_FLOATS = 0x8C3A  # GL_R11F_G11F_B10F, in which Overte bakes skies
_HARD_STEP = 24
_LARGEST_EXACT = 1024
"""The largest side that is kept uncompressed. At this side a texture takes 5.6 MB."""
Image.MAX_IMAGE_PIXELS = None  # `limits.texture_side` decides
ImageFile.MAXBLOCK = 1 << 24  # or pixels are handed over in small pieces, and then copied


class _Variants(msgspec.Struct):
    """Overte's `.texmeta.json`, which lists one image in several encodings."""

    original: str = ""
    uncompressed: str = ""


def load_texture(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Texture:
    if data.lstrip()[:1] == b"{":
        variants = msgspec.json.decode(data, type=_Variants)
        data, _ = context.read(urls.resolve(url, variants.original or variants.uncompressed))
    image = decode(data, context.limits, srgb=ref.kind != "data")
    if ref.kind == "sky":
        image = as_panorama(image)
    elif ref.kind == "bump":
        image = as_normal_map(image)
    srgb = ref.kind not in ("data", "bump")
    return texture_of(image, srgb=srgb, sharp=ref.sharp, largest=context.largest_image)


def load_thumbnail(data: bytes, limits: Limits) -> Texture:
    small, side = ImageOps.fit(decode(data, limits), THUMBNAIL_SIZE), THUMBNAIL_SIZE[0]
    return texture_of(small.convert("RGBA").crop((0, 0, side, side)))


def decode(data: bytes, limits: Limits, *, srgb: bool = True) -> Image.Image:
    """Decodes an image of any supported format to RGB or RGBA.

    `srgb` says how to encode a format that stores linear light.
    """
    if data.startswith(_EXR):
        from worldbridge.cache.formats import exr

        return exr.decode(data, limits, srgb=srgb)
    if is_svg(data):
        from worldbridge.cache.formats import svg

        return svg.decode(data, limits, lambda picture: _decode_with_pillow(picture, limits))
    if data.startswith(_RADIANCE):
        raise AssetError("Radiance HDR images are not supported: save it as EXR")
    if data.startswith((_KTX1, _KTX2)):
        size = struct.unpack_from("<II", data, 36 if data.startswith(_KTX1) else 20)
        limits.check("texture_side", max(size), "an image is {} pixels across")
        return _ktx1(data, size) if data.startswith(_KTX1) else _ktx2(data)
    return _decode_with_pillow(data, limits)


def _decode_with_pillow(data: bytes, limits: Limits) -> Image.Image:
    refuse_stand_ins(data, "an image")
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        limits.check("texture_side", max(image.size), "an image is {} pixels across")
        image.load()
    except UnidentifiedImageError:
        raise AssetError("it is in no image format that Worldbridge reads") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise AssetError(f"the image is damaged: {error}") from None
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it
        values, clear = np.asarray(image), image.info.get("transparency")
        image = Image.fromarray((values >> 8).astype(np.uint8))
        if clear is not None:
            image.putalpha(Image.fromarray((values != clear).astype(np.uint8) * 255))
    elif image.format == "PNG" and "transparency" in image.info:
        _scale_clear_colour(image, bits=data[24])
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _scale_clear_colour(image: Image.Image, bits: int) -> None:
    """Pillow brings a PNG's pixels to eight bits, but not the colour that stands for clear."""
    clear = image.info["transparency"]
    if image.mode == "RGB" and bits == 16:
        image.info["transparency"] = tuple(channel >> 8 for channel in clear)
    elif image.mode == "L" and clear < 1 << bits:
        image.info["transparency"] = clear * 255 // ((1 << bits) - 1)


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


def texture_of(
    image: Image.Image, *, srgb: bool = True, sharp: bool = False, largest: int = SIZE_CLASSES[-1]
) -> Texture:
    """Resamples an image to a size class, with quick mipmaps that optimising replaces later."""
    palette = not sharp and _may_be_palette(image)
    side = min(_side_for(image.size, sharp=sharp, palette=palette), largest)
    alpha = _kind_of_alpha(np.asarray(image.getchannel("A"))) if image.mode == "RGBA" else "none"
    # As CMYK, Pillow filters four channels alike instead of premultiplying by the last.
    pixels = image.tobytes("raw", "RGBA" if image.mode == "RGBA" else "RGBX")
    level = Image.frombuffer("CMYK", image.size, pixels, "raw", "CMYK", 0, 1)
    mips = [pixels]
    if image.size != (side, side):
        if palette:
            level = _enlarged_palette(level, side)
        else:
            smooth = Image.Resampling.BICUBIC if max(image.size) > 64 else Image.Resampling.BILINEAR
            level = level.resize((side, side), Image.Resampling.NEAREST if sharp else smooth)
        mips = [level.tobytes()]
    while level.width > 1:
        level = level.reduce(2)
        mips.append(level.tobytes())
    arrays = tuple(np.frombuffer(mip, np.uint8) for mip in mips)
    exact = (sharp or palette) and side <= _LARGEST_EXACT
    aspect = image.width / image.height
    return Texture(side, "rgba8", arrays, srgb, aspect, alpha, exact, image.width)


def _may_be_palette(image: Image.Image) -> bool:
    """Whether it looks like a palette: a strip, or a tiny image of few colours and hard edges.

    Few model formats can ask for a texture not to be filtered, so this has to be guessed.
    """
    if min(image.size) <= 16:
        return max(image.size) <= _LARGEST_EXACT
    if max(image.size) > 128 or image.getcolors(1024) is None:
        return False
    pixels = np.asarray(image, np.int16)
    steps = (np.abs(np.diff(pixels, axis=axis)).max(axis=2) for axis in (0, 1))
    return any(2 * np.count_nonzero(one >= _HARD_STEP) > np.count_nonzero(one) for one in steps)


def _side_for(size: tuple[int, int], *, sharp: bool, palette: bool) -> int:
    """Returns the size class for an image."""
    if palette:
        # Filtering reads two texels each way, and both must be of the same swatch.
        roomy = (side for side in SIZE_CLASSES if all(n == side or 2 * n <= side for n in size))
        return min(next(roomy), _LARGEST_EXACT)
    slack = 1 if sharp else 1.25
    return next((side for side in SIZE_CLASSES if side * slack >= max(size)), SIZE_CLASSES[-1])


def _enlarged_palette(image: Image.Image, side: int) -> Image.Image:
    """Enlarges a palette, blending between pixels but keeping each one's colour at its centre."""
    pixels = np.asarray(image, np.float32)
    for _ in range(2):
        count = len(pixels)
        before, along = np.divmod((np.arange(side) + 0.5) * count / side - 0.5, 1)
        ramp = max(1 - 2 * count / side, 1e-6)
        share = np.clip((along - 0.5) / ramp + 0.5, 0, 1).astype(np.float32)[:, None, None]
        first, second = (pixels.take(before.astype(int) + n, axis=0, mode="clip") for n in (0, 1))
        pixels = (first + (second - first) * share).swapaxes(0, 1)
    return Image.frombytes(image.mode, (side, side), (pixels + 0.5).astype(np.uint8).tobytes())


def _kind_of_alpha(alpha: NDArray[np.uint8]) -> Literal["none", "cutout", "soft"]:
    if alpha.min() == 255:
        return "none"
    partial = np.count_nonzero((alpha > 16) & (alpha < 240))
    return "cutout" if partial <= 0.3 * np.count_nonzero(alpha >= 240) else "soft"
