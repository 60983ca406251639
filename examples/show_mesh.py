"""Shows a vase that can be clicked and broken, and prints what happens to it."""

import numpy as np
import trimesh

from worldbridge.api import show

heights = np.linspace(0, 1, 24)
radii = 0.2 + 0.1 * np.sin(6 * heights)
vase = trimesh.creation.revolve([(0, 0), *zip(radii, heights, strict=True), (0, 1)], sections=32)
vase.visual.vertex_colors = trimesh.visual.interpolate(vase.vertices[:, 2].copy(), "viridis")
floor = trimesh.creation.box(bounds=[(-1, -1, -0.05), (1, 1, 0)])

with show(floor, up="z") as viewer:
    viewer.add("vase", vase, breakable="clay")
    viewer.subscribe(print)
    viewer.wait()
