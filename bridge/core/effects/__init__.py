"""Marks and damage: footprints and other decals, fracture, dust and blood."""
