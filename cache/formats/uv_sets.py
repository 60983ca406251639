"""Fits the UV sets that a material uses into a vertex, whose second set has half precision."""

from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.types.material import MAP_FIELDS, Material, TextureUse, texture_uses
from worldbridge.cache.types.mesh import Mesh, bounds_of

UvSets = dict[int, NDArray[Any]]
_LARGEST_PRECISE = 2.0


def fit_uv_sets(mesh: Mesh, sets: UvSets, material: Material, context: LoadContext) -> Material:
    """Writes the sets into the mesh, and returns the material that finds them there."""
    uses = texture_uses(material)
    wanted = list(dict.fromkeys(use.uv_set for use in uses))
    if not any(wanted):
        return material
    kept = [number for number in wanted if number in sets][:2]
    for number in wanted:
        if number in sets and number not in kept:
            context.warn(f"TEXCOORD_{number} was left out: a material may use two UV sets")
        elif number and number not in sets:
            context.warn(f"a material uses TEXCOORD_{number}, which its mesh lacks")
    first, second = sorted([0, 0, *kept][-2:])
    shift, scale = np.zeros(2), np.ones(2)
    if second:
        wider = _repeats(second, sets, uses) > _repeats(first, sets, uses)
        if wider and not _is_precise(sets[second]):
            first, second = second, first
        if first:
            mesh.vertices["uv"] = sets[first]
        if second in kept:
            if not _is_precise(sets[second]):
                low, high = _range(sets[second])
                shift, scale = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
            mesh.vertices["uv2"] = (sets[second] - shift.astype("f4")) / scale.astype("f4")

    def placed(use: TextureUse) -> TextureUse:
        if use.uv_set != second or first == second:
            return structs.replace(use, uv_set=0)
        rows = np.reshape(use.transform, (2, 3))
        undone = np.column_stack([rows[:, :2] * scale, rows[:, :2] @ shift + rows[:, 2]])
        return structs.replace(use, uv_set=1, transform=tuple(undone.ravel().tolist()))

    maps = {name: placed(use) for name in MAP_FIELDS if (use := getattr(material, name))}
    return structs.replace(material, **maps)


def _range(uvs: NDArray[Any]) -> NDArray[np.float64]:
    return np.nan_to_num(bounds_of(uvs), posinf=0, neginf=0).astype(np.float64)[:, :2]


def _is_precise(uvs: NDArray[Any]) -> bool:
    return bool(np.abs(_range(uvs)).max() <= _LARGEST_PRECISE)


def _repeats(number: int, sets: UvSets, uses: list[TextureUse]) -> float:
    """Returns how many times a UV set repeats its textures at most, or -1 if it has none."""
    turns = [np.reshape(use.transform, (2, 3))[:, :2] for use in uses if use.uv_set == number]
    if not turns or number not in sets:
        return -1.0
    return float((np.abs(turns) @ np.ptp(_range(sets[number]), axis=0)).max())
