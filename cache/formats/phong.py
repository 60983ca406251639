"""What OBJ, FBX and PLY files have in common: texture paths and Phong materials."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from worldbridge.cache.net import urls
from worldbridge.cache.types.material import Rgb
from worldbridge.cache.types.reference import AssetRef


def texture_beside(model_url: str, written: str, *, colour: bool) -> AssetRef:
    """Refers to a texture at its written path, or else beside the model or in `textures/`."""
    path = written.replace("\\", "/")
    if path.lower().startswith(("http://", "https://")):
        return AssetRef(path, "colour" if colour else "data")
    name = PurePosixPath(path).name
    absolute = path.startswith("/") or path[1:2] == ":"
    places = [*([] if absolute else [path]), name, f"textures/{name}"]
    first, *rest = dict.fromkeys(urls.resolve_path(model_url, place) for place in places)
    return AssetRef(first, "colour" if colour else "data", alternatives=tuple(rest))


def as_written(rgb: Sequence[float]) -> Rgb:
    """Returns a colour unchanged, for files whose colours are already linear."""
    return rgb[0], rgb[1], rgb[2]


def roughness_of(shininess: float) -> float:
    """Returns the roughness whose highlight is about as wide as a Phong exponent's."""
    return float((2 / (max(shininess, 0.0) + 2)) ** 0.25)
