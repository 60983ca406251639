"""glTF 2.0 and GLB."""

from worldbridge.cache.formats.gltf.scene import load

__all__ = ["load"]
