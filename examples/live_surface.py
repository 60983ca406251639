"""Shows a rippling surface by replacing its mesh 20 times a second, with points and lines on it."""

import time

import numpy as np
import trimesh

from worldbridge.api import show

SIDE = 80
x, z = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].reshape(2, -1)
corners = np.arange(SIDE**2).reshape(SIDE, SIDE)[:-1, :-1].ravel()
faces = (corners[:, None] + (0, 1, SIDE, SIDE, 1, SIDE + 1)).reshape(-1, 3)


def surface(seconds):
    y = 0.08 * np.sin(12 * np.hypot(x, z) - 3 * seconds)
    colours = trimesh.visual.interpolate(y.copy(), "viridis")  # it changes its argument
    return trimesh.Trimesh(np.c_[x, y, z], faces, vertex_colors=colours, process=False)


with show(surface(0)) as viewer:
    spray = np.random.default_rng(0).normal((0, 0.5, 0), 0.12, (2000, 3))
    viewer.add("spray", trimesh.PointCloud(spray, colors=(255, 255, 255, 255)))
    viewer.add("box", trimesh.path.creation.box_outline((2, 0.2, 2)))
    began = time.monotonic()
    while not viewer.wait(1 / 20):
        viewer.add("mesh", surface(time.monotonic() - began))
