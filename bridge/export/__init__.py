"""Gives a world back as it is drawn: as a trimesh scene, or as a model file."""
