"""Completes the GLB that trimesh writes, with what its own materials cannot hold.

Each mesh's metadata carries these details: the exact colour, how its maps are sampled, and the
extensions. Vertex colours, which are sRGB in trimesh, become linear as glTF requires.
"""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from worldbridge.cache.types.material import Material
from worldbridge.cache.types.texture import LINEAR_OF_BYTE
from worldbridge.export.materials import main_map

Json = dict[str, Any]
DETAILS = "worldbridge_material"
_WRAPS = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
_NEAREST, _UNSIGNED_SHORT = 9728, 5123


class ExportedScene(trimesh.Scene):  # type: ignore[misc]
    """A trimesh scene whose GLB keeps all of its materials' details."""

    def export(self, file_obj: Any = None, file_type: str | None = None, **options: Any) -> Any:
        named = isinstance(file_obj, str | Path)
        if (file_type or (str(file_obj) if named else "")).lower().endswith("glb"):
            options.setdefault("buffer_postprocessor", _make_colours_linear)
            options.setdefault("tree_postprocessor", _complete_materials)
        return super().export(file_obj, file_type, **options)


def details_of(material: Material) -> Json:
    extensions: Json = {}
    if material.unlit:
        extensions["KHR_materials_unlit"] = {}
    if (strength := max(material.emissive)) > 1:
        extensions["KHR_materials_emissive_strength"] = {"emissiveStrength": strength}
    if abs(material.reflectance - 0.5) > 1e-4:
        amplitude = 0.4 * material.reflectance
        extensions["KHR_materials_ior"] = {"ior": (1 + amplitude) / (1 - amplitude)}
    sampler: Json = {}
    if use := main_map(material):
        sampler = {"wrapS": _WRAPS[use.wrap[0]], "wrapT": _WRAPS[use.wrap[1]]}
        sampler |= {"magFilter": _NEAREST} if use.nearest else {}
    return {
        "colour": np.clip(material.colour, 0, 1).tolist(),
        "sampler": sampler,
        "extensions": extensions,
        "normalTexture": {"scale": material.normal_scale},
        "occlusionTexture": {"strength": material.occlusion_strength},
    }


def _primitives(tree: Json) -> list[tuple[Json, Json]]:
    return [(mesh, one) for mesh in tree.get("meshes", ()) for one in mesh["primitives"]]


def _make_colours_linear(buffers: dict[Any, bytes], tree: Json) -> None:
    """Stores them in sixteen bits, since eight linear bits leave few dark shades."""
    accessors = list(tree["accessors"].values())
    used = {primitive["attributes"].get("COLOR_0") for _, primitive in _primitives(tree)}
    keys, converted = list(buffers), set()
    for accessor in (accessors[number] for number in used - {None}):
        if (key := keys[accessor["bufferView"]]) not in converted:
            converted.add(key)
            buffers[key] = _linear(np.frombuffer(buffers[key], np.uint8).reshape(-1, 4)).tobytes()
        accessor["componentType"] = _UNSIGNED_SHORT
        del accessor["min"], accessor["max"]


def _linear(colours: NDArray[np.uint8]) -> NDArray[Any]:
    values: NDArray[Any] = np.hstack([LINEAR_OF_BYTE[colours[:, :3]], colours[:, 3:] / 255])
    return np.asarray(values * 65535 + 0.5, "<u2")


class _Distinct:
    """One of a glTF's lists, which holds each value once."""

    def __init__(self) -> None:
        self.values: list[Json] = []
        self._numbers: dict[str, int] = {}

    def number(self, value: Json) -> int:
        if (key := json.dumps(value)) not in self._numbers:
            self._numbers[key] = len(self.values)
            self.values.append(value)
        return self._numbers[key]


def _complete_materials(tree: Json) -> None:
    lists = {name: _Distinct() for name in ("materials", "textures", "images", "samplers")}
    extensions = set(tree.get("extensionsUsed", ()))
    for mesh, primitive in _primitives(tree):
        details = mesh.get("extras", {}).pop(DETAILS, {})
        if "material" not in primitive:
            continue
        material = copy.deepcopy(tree["materials"][primitive["material"]])
        pbr = material.setdefault("pbrMetallicRoughness", {})
        for name, use in (*material.items(), *pbr.items()):
            if name.endswith("Texture"):
                image = tree["images"][tree["textures"][use["index"]]["source"]]
                texture = {
                    "source": lists["images"].number(image),
                    "sampler": lists["samplers"].number(details.get("sampler", {})),
                }
                use.update(details.get(name, {}), index=lists["textures"].number(texture))
        # trimesh rounds a colour to bytes. One that differs by more was changed by the user.
        if details and np.allclose(details["colour"], pbr.get("baseColorFactor", 1), atol=0.004):
            pbr["baseColorFactor"] = details["colour"]
        if details.get("extensions"):
            material["extensions"] = details["extensions"]
            extensions.update(details["extensions"])
        primitive["material"] = lists["materials"].number(material)
    tree.update({name: found.values for name, found in lists.items() if found.values})
    if extensions:
        tree["extensionsUsed"] = sorted(extensions)
