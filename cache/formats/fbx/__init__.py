"""FBX 7, binary or text, with the Draco meshes of Overte's baked files."""

from worldbridge.cache.formats.fbx.scene import load

__all__ = ["load"]
