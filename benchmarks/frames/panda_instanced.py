"""Panda3D with hardware instancing, for the field: one node for each mesh and level of detail.

Transforms lie in buffer textures, and only those that move are sent again. Panda3D cannot cull
instances, so NumPy does, and chooses their levels by the same rule as ours. One pass draws both
eyes. It shades each pixel by Lambert's law, which is less work than ours.
"""

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from panda3d import core as p3d

from frames import layouts
from frames.panda import model_of
from frames.panda_stage import Stage

_LEVELS = 3
_DETAIL_PIXELS = 0.75
"""How far a coarser level may stray in the picture, as in our `high` preset."""


def measure(name, count, eye, seconds, picture):
    if name != "field":
        raise SystemExit("panda3d_instanced draws only the field: it has no skins or textures")
    scene, stage = layouts.layout(name, count), Stage(*eye)
    field = Field(scene, stage, focal_pixels=eye[1] / 2 / stage.tan_up)
    return stage.measure(field.update, seconds, picture)


class Field:
    def __init__(self, scene, stage, focal_pixels):
        self._camera = stage.add_camera(0, 0, 1)
        root, count, movers = stage.root, len(scene.shape), len(scene.moving)
        order = np.concatenate([scene.moving, np.setdiff1d(np.arange(count), scene.moving)])
        self._places = np.ones((4, count), "f4")
        self._places[:3] = scene.position[order].T
        self._heights = self._places[1, :movers].copy()
        self._phases = (scene.moving % 7).astype("f4")
        self._first_node = (scene.shape[order] * _LEVELS).astype("u1")

        # A transform is two texels: the position and scale, and then the rotation.
        transforms = np.hstack([self._places.T, np.tile(np.float32([0, 0, 0, 1]), (count, 1))])
        colours = np.pad(scene.colour[order], ((0, 0), (0, 1)))
        self._moving = _buffer_texture(transforms[:movers], p3d.Geom.UH_stream)
        self._listed = _buffer_texture(np.zeros(count, "i4"), p3d.Geom.UH_stream)

        levels = [_levels_of(shape) for shape in scene.shapes]
        self._nodes = [model_of(level, None).copy_to(root) for each in levels for level, _ in each]
        for number, node in enumerate(self._nodes):
            node.set_shader_input("node", number)
        self._counts = np.full(len(self._nodes), -1)
        self._starts = p3d.PTA_int.empty_array(len(self._nodes))
        errors = np.mean([[error for _, error in each] for each in levels], axis=0)
        self._level_depths = (errors[1:] * focal_pixels / _DETAIL_PIXELS).tolist()
        self._tangents = stage.tan_across, stage.tan_up
        radius = max(np.linalg.norm(shape.points, axis=1).max() for shape in scene.shapes)
        self._radius = float(radius) + layouts.EYE_SPACING / 2

        sources = (Path(__file__).with_name(f"instanced.{s}.glsl") for s in ("vert", "frag"))
        root.set_shader(p3d.Shader.load(p3d.Shader.SL_GLSL, *map(str, sources)))
        root.set_shader_inputs(
            still=_buffer_texture(transforms, p3d.Geom.UH_static),
            colours=_buffer_texture(colours, p3d.Geom.UH_static),
            moving=self._moving,
            movers=movers,
            listed=self._listed,
            starts=self._starts,
            eyeSpacing=layouts.EYE_SPACING,
        )
        # Any clip plane turns on gl_ClipDistance, which keeps each eye to its half.
        root.set_clip_plane(root.attach_new_node(p3d.PlaneNode("between the eyes")))
        root.node().set_bounds(p3d.OmniBoundingVolume())
        root.node().set_final(True)

    def update(self):
        angle = time.perf_counter() * math.tau * layouts.BOB_HERTZ % math.tau
        heights = self._heights + layouts.BOB_METRES * np.sin(angle + self._phases)
        self._places[1, : len(heights)] = heights
        np.frombuffer(self._moving.modify_ram_image(), "f4")[1::8] = heights

        seen, nodes = self._cull()
        listed = seen[np.argsort(nodes, kind="stable")]
        np.frombuffer(self._listed.modify_ram_image(), "i4")[: len(listed)] = listed
        counts = np.bincount(nodes, minlength=len(self._nodes))
        np.asarray(self._starts)[:] = counts.cumsum() - counts
        for number in np.flatnonzero(counts != self._counts).tolist():
            node = self._nodes[number]
            node.set_instance_count(2 * int(counts[number]))
            (node.show if counts[number] else node.hide)()
        self._counts = counts

    def _cull(self):
        """Returns the entities that either eye may see, and the node that draws each."""
        view = np.array(self._camera.get_net_transform().get_inverse().get_mat(), "f4")
        x, y, depth = view.T[:3] * np.float32([[1], [1], [-1]]) @ self._places
        inside = True
        for offset, tangent in zip((x, y), self._tangents, strict=True):
            inside &= np.abs(offset) - depth * tangent < self._radius * math.hypot(1, tangent)
        seen = np.flatnonzero(inside)
        nodes, depth = self._first_node[seen], depth[seen]
        for start in self._level_depths:
            nodes += depth > start
        return seen, nodes


def _levels_of(shape):
    """Each level, with its error in metres. An icosphere starts with its coarser one's points."""
    levels = []
    for subdivisions in reversed(range(_LEVELS)):
        sphere = trimesh.creation.icosphere(subdivisions)
        used, faces = len(sphere.vertices), np.asarray(sphere.faces)
        level = replace(
            shape, points=shape.points[:used], normals=shape.normals[:used], faces=faces
        )
        pairs = np.tile(level.points[faces], (len(shape.points), 1, 1))
        points = shape.points.repeat(len(faces), axis=0)
        gaps = np.linalg.norm(trimesh.triangles.closest_point(pairs, points) - points, axis=1)
        levels.append((level, gaps.reshape(-1, len(faces)).min(axis=1).mean()))
    return levels


def _buffer_texture(values, usage):
    texture = p3d.Texture()
    if values.dtype == "i4":
        texture.setup_buffer_texture(values.size, p3d.Texture.T_int, p3d.Texture.F_r32i, usage)
    else:
        values, texels = values.astype("f4"), values.size // 4
        texture.setup_buffer_texture(texels, p3d.Texture.T_float, p3d.Texture.F_rgba32, usage)
    texture.set_ram_image(values.tobytes())
    return texture
