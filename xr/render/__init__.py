"""The GPU-driven renderer. Start at `renderer`, which lists a frame's passes.

`gl` wraps OpenGL's objects, `resources` holds the meshes and textures that all scenes share,
`gpu_scene` holds what belongs to one scene, and `passes` and `shaders` do the drawing.
"""

import worldbridge.xr.render.gl.context  # noqa: F401  (it sets PyOpenGL up, before any of it is imported)
