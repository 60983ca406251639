"""Decals: marks cut from the triangles that they lie on."""
