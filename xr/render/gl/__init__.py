"""Thin wrappers of OpenGL's context, objects and buffers. They know nothing of scenes."""
