"""Images in every format, decoded."""

import io

import msgspec
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import ktx
from worldbridge.cache.formats.bump import as_normal_map
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import is_svg, refuse_stand_ins
from worldbridge.cache.formats.sky import as_panorama
from worldbridge.cache.net import urls
from worldbridge.cache.processing.resample import texture_of
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.reference import THUMBNAIL_SIZE, AssetRef
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture

# Naming them keeps Pillow from handing a file to an outside program, as it would for EPS.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "DDS", "PSD", "TGA")
_EXR, _RADIANCE = b"v/1\x01", (b"#?RADIANCE", b"#?RGBE")
Image.MAX_IMAGE_PIXELS = None  # `limits.texture_side` decides


class _Variants(msgspec.Struct):
    """Overte's `.texmeta.json`, which lists one image in several encodings."""

    original: str = ""
    uncompressed: str = ""


def load_texture(
    data: bytes, url: str, ref: AssetRef, context: LoadContext, *, largest: int = SIZE_CLASSES[-1]
) -> Texture:
    if data.lstrip()[:1] == b"{":
        variants = msgspec.json.decode(data, type=_Variants)
        data, _ = context.read(urls.resolve(url, variants.original or variants.uncompressed))
    image = decode(data, context.limits, srgb=ref.kind != "data")
    if ref.kind == "sky":
        image = as_panorama(image, largest)
    elif ref.kind == "bump":
        image = as_normal_map(image)
    srgb = ref.kind not in ("data", "bump")
    return texture_of(image, srgb=srgb, sharp=ref.sharp, largest=largest)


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
    if data.startswith(ktx.SIGNATURES):
        return ktx.decode(data, limits)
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
