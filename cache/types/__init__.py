"""Models, meshes, materials and textures as the rest of the program takes them, and their names."""
