"""OpenEXR images, brought down to eight bits. What is brighter than 1 is clipped."""

import io
from typing import Any

import numpy as np
import OpenEXR
from numpy.typing import NDArray
from PIL import Image

from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.texture import srgb_bytes

_FLAT = (OpenEXR.scanlineimage, OpenEXR.tiledimage)
_ROWS_AT_ONCE = 64


def decode(data: bytes, limits: Limits, *, srgb: bool) -> Image.Image:
    """Decodes the first colour layer of a file's first part."""
    _check_size([part.header for part in _parts(data, header_only=True)], limits)
    channels = _parts(data, separate_channels=True)[0].channels
    planes = [channels[name].pixels for name in _colour_channels(list(channels))]
    if len({plane.shape for plane in planes}) > 1:
        raise AssetError("EXR images whose channels differ in size are not supported")
    pixels = np.empty((*planes[0].shape, len(planes)), np.uint8)
    for start in range(0, len(pixels), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        pixels[rows] = _as_bytes(np.stack([plane[rows] for plane in planes], axis=-1), srgb)
    return Image.fromarray(pixels)


def _parts(data: bytes, **options: bool) -> list[Any]:
    try:
        parts = list(OpenEXR.File(io.BytesIO(data), **options).parts)
    except (RuntimeError, ValueError) as error:
        raise AssetError(f"the EXR image is damaged: {error}") from None
    if not parts:  # the library leaves out a part that it cannot read
        raise AssetError("the EXR image is damaged: was it cut off?")
    return parts


def _check_size(headers: list[dict[str, Any]], limits: Limits) -> None:
    """Checks all that the library will unpack, which is every channel of every part."""
    size = 0
    for header in headers:
        if header.get("type", OpenEXR.scanlineimage) not in _FLAT:
            raise AssetError("deep EXR images are not supported")
        width, height = (int(b) - int(a) + 1 for a, b in zip(*header["dataWindow"], strict=True))
        limits.check("texture_side", max(width, height), "an image is {} pixels across")
        size += width * height * len(header["channels"]) * 4
    limits.check("download_bytes", size, "an EXR image unpacks to {} bytes")


def _colour_channels(names: list[str]) -> list[str]:
    """Returns the names of red, green, blue and any alpha. A lone channel is grey."""
    for layer in sorted((name[:-1] for name in names if name.rpartition(".")[2] == "R"), key=len):
        if {f"{layer}G", f"{layer}B"} <= set(names):
            return [layer + letter for letter in "RGBA" if layer + letter in names]
    if len(greys := [name for name in names if name != "A"]) == 1:
        return greys * 3 + ["A"] * ("A" in names)
    raise AssetError(f"the EXR image has no R, G and B channels, but {', '.join(names)[:100]}")


def _as_bytes(stored: NDArray[Any], srgb: bool) -> NDArray[np.uint8]:
    values = np.nan_to_num(stored.astype(np.float32), posinf=1, neginf=0)
    if values.shape[-1] == 4:  # EXR's colours are premultiplied, and ours are not
        np.divide(values[..., :3], values[..., 3:], values[..., :3], where=values[..., 3:] > 1e-6)
    return srgb_bytes(values) if srgb else (values.clip(0, 1) * 255 + 0.5).astype(np.uint8)
