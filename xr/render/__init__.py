"""The GPU-driven renderer."""

import worldbridge.xr.render.gl.context  # noqa: F401  (it sets PyOpenGL up, before any of it is imported)
