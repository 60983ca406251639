"""The meshes, textures and materials that are on the GPU, and their layout there."""
