"""Shows a robot arm as a trimesh scene, in millimetres with Z up, and turns its joints by name."""

import math
import time

import trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from worldbridge.api import show

# Each joint's name, its axis, and the length and width of the link that it carries.
JOINTS = [
    ("waist", (0, 0, 1), 250, 170),
    ("shoulder", (0, 1, 0), 550, 130),
    ("elbow", (0, 1, 0), 450, 100),
    ("wrist", (0, 1, 0), 160, 70),
]
ORANGE, GREY = (240, 120, 20), (90, 95, 105)


def painted(mesh, colour):
    mesh.visual.face_colors = colour
    return mesh


def link(axis, length, width):
    half, reach = width / 2, [0.8 * width * part for part in axis]
    beam = trimesh.creation.box(bounds=[(-half, -half, 0), (half, half, length)])
    motor = trimesh.creation.cylinder(0.8 * width, segment=[[-x for x in reach], reach])
    return painted(beam, ORANGE) + painted(motor, GREY)


def poses(seconds):
    """Yields each joint's name, and its transform relative to the joint before it."""
    angles = (
        0.6 * math.sin(0.7 * seconds),
        0.3 + 0.4 * math.sin(seconds),
        1.1 + 0.4 * math.sin(1.3 * seconds),
        0.6 + 0.5 * math.sin(2 * seconds),
    )
    offset = 130
    for (name, axis, length, _), angle in zip(JOINTS, angles, strict=True):
        yield name, translation_matrix((0, 0, offset)) @ rotation_matrix(angle, axis)
        offset = length


scene, parent = trimesh.Scene(), "base"
scene.add_geometry(painted(trimesh.creation.cylinder(320, 40), GREY), node_name=parent)
for (name, pose), (_, *shape) in zip(poses(0), JOINTS, strict=True):
    scene.add_geometry(link(*shape), node_name=name, parent_node_name=parent, transform=pose)
    parent = name

with show(scene, units="mm", up="z") as viewer:
    viewer.subscribe(print)
    began = time.monotonic()
    while not viewer.wait(1 / 90):
        for name, pose in poses(time.monotonic() - began):
            viewer.move(name, pose)
