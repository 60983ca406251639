"""The slow half of baking: levels of detail, collider chunks and block compression."""

import platform
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.processing.collision import chunks_of
from worldbridge.cache.types.mesh import MAX_LEVELS, Level, Mesh, unpack_normals
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.texture import Texture, mip_chain

_QUICK_TRIANGLES = 20_000
_QUICK_TEXELS = 512 * 512
_FEWEST_WORTH_SIMPLIFYING = 48
_SMALLEST_WORTH_COMPRESSING = 256


def is_quick_to_refine(asset: Model | Texture) -> bool:
    if isinstance(asset, Texture):
        return asset.side**2 <= _QUICK_TEXELS
    texels = sum(texture.side**2 for texture in asset.textures)
    return asset.triangles <= _QUICK_TRIANGLES and texels <= _QUICK_TEXELS


def refine(asset: Model | Texture, *, compress: bool) -> Model | Texture:
    if isinstance(asset, Texture):
        return _refined(asset, compress)
    return replace(
        asset,
        meshes=tuple(map(with_levels, asset.meshes)),
        textures=tuple(_refined(texture, compress) for texture in asset.textures),
        chunks=chunks_of(asset),
    )


def with_levels(mesh: Mesh) -> Mesh:
    """Adds levels of detail to a mesh, each with about a quarter of the triangles of the last."""
    if len(mesh.faces) < _FEWEST_WORTH_SIMPLIFYING or not _can_simplify():
        return mesh
    import almeshopt

    points = np.ascontiguousarray(mesh.positions)
    extent = float(np.ptp(mesh.bounds, axis=0).max())
    # Shading and vertex colours count towards the error, as a fraction of the mesh's extent.
    attributes = np.hstack([unpack_normals(mesh.vertices["normal"]), mesh.vertices["colour"] / 255])
    weights = np.array([0.02] * 3 + [0.2] * 4, np.float32)
    ranges = [almeshopt.optimize_vertex_cache(mesh.faces.ravel().copy(), len(points))]
    levels = [mesh.levels[0]]
    while len(levels) < MAX_LEVELS and len(ranges[-1]) >= 3 * _FEWEST_WORTH_SIMPLIFYING:
        indices, error = almeshopt.simplify_with_attributes(
            ranges[-1],
            points,
            attributes.astype(np.float32),
            weights,
            len(ranges[-1]) // 12 * 3,
            0.25,
        )
        if not 0 < len(indices) < 0.7 * len(ranges[-1]):
            break
        last = levels[-1]
        levels.append(Level(last.first + last.length, len(indices), last.error + error * extent))
        ranges.append(almeshopt.optimize_vertex_cache(indices, len(points)))
    return replace(mesh, indices=np.concatenate(ranges).astype(np.uint32), levels=tuple(levels))


@cache
def _can_simplify() -> bool:
    """Whether this processor has AVX2, without which the simplifier does not run."""
    return platform.machine() == "x86_64" and " avx2" in Path("/proc/cpuinfo").read_text()


def _refined(texture: Texture, compress: bool) -> Texture:
    side = texture.side
    mips = mip_chain(texture.mips[0].reshape(side, side, 4), srgb=texture.srgb)
    if not compress or texture.exact or side < _SMALLEST_WORTH_COMPRESSING:
        return replace(texture, mips=mips)
    opaque = texture.alpha == "none"
    blocks = tuple(_bc7(mip, side >> level, opaque) for level, mip in enumerate(mips))
    return replace(texture, format="bc7", mips=blocks)


def _bc7(mip: NDArray[np.uint8], side: int, opaque: bool) -> NDArray[np.uint8]:
    import ispc_texcomp

    whole = max(side, 4)
    pixels = np.tile(mip.reshape(side, side, 4), (whole // side, whole // side, 1))
    surface = ispc_texcomp.RGBASurface(pixels.tobytes(), whole, whole)
    settings = ispc_texcomp.BC7EncSettings.from_profile(
        "ultrafast" if opaque else "alpha_ultrafast"
    )
    return np.frombuffer(ispc_texcomp.compress_blocks_bc7(surface, settings), np.uint8)
