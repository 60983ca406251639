"""Panda3D, with a node for each entity or with its static nodes flattened.

It lights each vertex, with the sun and the four nearest lamps, which is less work than ours.
"""

import math
import time

import numpy as np
from panda3d import core as p3d

from frames import layouts
from frames.panda_stage import Stage

_CELL_METRES = 16


def measure(name, count, eye, seconds, picture, *, flatten=False):
    scene, stage = layouts.layout(name, count), Stage(*eye)
    for side in (0, 1):
        stage.add_camera(layouts.EYE_SPACING * (side - 0.5), side / 2, (side + 1) / 2)
    bones = [p3d.UserVertexTransform(str(n)) for n in range(layouts.JOINTS)]
    nodes = _build(stage.root, scene, bones, flatten)
    movers = [(nodes[i], scene.position[i, 1], i % 7) for i in scene.moving.tolist()]

    def move():
        now = time.perf_counter()
        angle = now * math.tau * layouts.BOB_HERTZ
        for node, height, phase in movers:
            node.set_y(height + layouts.BOB_METRES * math.sin(angle + phase))
        if scene.shapes[-1].skinned:
            _sway(bones, now)

    return stage.measure(move, seconds, picture)


def _build(root, scene, bones, flatten):
    sun, fill = p3d.DirectionalLight("sun"), p3d.AmbientLight("fill")
    sun.direction, fill.color = (-0.4, -1, -0.3), (0.3, 0.3, 0.3, 1)
    for light in (sun, fill):
        root.set_light(root.attach_new_node(light))
    lamps = [root.attach_new_node(p3d.PointLight("lamp")) for _ in scene.lamps]
    for lamp, place in zip(lamps, scene.lamps, strict=True):
        lamp.set_pos(*place)
        lamp.node().attenuation = 1, 0, 0.25
    models = [model_of(shape, bones) for shape in scene.shapes]
    moving, cells, nodes = set(scene.moving.tolist()), {}, []
    for index, (shape, parent, place) in enumerate(
        zip(scene.shape, scene.parent, scene.position, strict=True)
    ):
        skinned = scene.shapes[shape].skinned
        above = root if parent < 0 else nodes[parent]
        if flatten and parent < 0 and index not in moving and not skinned:
            cell = tuple(place // _CELL_METRES)
            above = cells[cell] = cells.get(cell) or root.attach_new_node("cell")
        # Each character is skinned for itself, as it would be if they were out of step.
        node = (model_of(scene.shapes[shape], bones) if skinned else models[shape]).copy_to(above)
        node.set_pos(*place)
        node.set_color(*scene.colour[index], 1)
        if parent < 0:
            for nearest in np.linalg.norm(scene.lamps - place, axis=1).argsort()[:4]:
                node.set_light(lamps[nearest])
        nodes.append(node)
    for cell in cells.values():
        cell.flatten_strong()
    return nodes


def model_of(shape, bones):
    layout = p3d.GeomVertexFormat(p3d.GeomVertexFormat.get_v3n3t2())
    if shape.skinned:
        blend = p3d.GeomVertexArrayFormat()
        blend.add_column("transform_blend", 1, p3d.Geom.NT_uint16, p3d.Geom.C_index)
        layout.add_array(blend)
        animation = p3d.GeomVertexAnimationSpec()
        animation.set_panda()
        layout.set_animation(animation)
    data = p3d.GeomVertexData("", p3d.GeomVertexFormat.register_format(layout), p3d.Geom.UH_static)
    data.unclean_set_num_rows(len(shape.points))
    uvs = shape.points[:, :2] if shape.uvs is None else shape.uvs
    data.modify_array_handle(0).set_data(
        np.hstack([shape.points, shape.normals, uvs]).astype("f4").tobytes()
    )
    if shape.skinned:
        table, writer = p3d.TransformBlendTable(), p3d.GeomVertexWriter(data, "transform_blend")
        for (a, b), weights in zip(*shape.skin(), strict=True):
            share = round(weights[0] * 16) / 16
            writer.set_data1i(
                table.add_blend(p3d.TransformBlend(bones[a], share, bones[b], 1 - share))
            )
        del writer
        table.set_rows(p3d.SparseArray.lower_on(len(shape.points)))
        data.set_transform_blend_table(table)
    triangles = p3d.GeomTriangles(p3d.Geom.UH_static)
    triangles.set_index_type(p3d.Geom.NT_uint16)
    triangles.modify_vertices().modify_handle().set_data(shape.faces.astype("u2").tobytes())
    geom, node = p3d.Geom(data), p3d.GeomNode("model")
    geom.add_primitive(triangles)
    node.add_geom(geom)
    path = p3d.NodePath(node)
    if shape.texture is not None:
        texture = p3d.Texture()
        texture.setup_2d_texture(
            *shape.texture.shape[:2], p3d.Texture.T_unsigned_byte, p3d.Texture.F_rgb
        )
        texture.set_ram_image_as(shape.texture.tobytes(), "RGB")
        texture.minfilter, texture.anisotropic_degree = p3d.SamplerState.FT_linear_mipmap_linear, 16
        path.set_texture(texture)
    return path


def _sway(bones, now):
    turn = p3d.Mat4.rotate_mat(
        math.degrees(layouts.SWAY_RADIANS * math.sin(now * math.tau)), (0, 0, 1)
    )
    joint = p3d.Mat4.translate_mat(0, -layouts.JOINT_SPACING, 0)
    for number, bone in enumerate(bones):
        joint = turn * p3d.Mat4.translate_mat(0, layouts.JOINT_SPACING, 0) * joint
        bone.set_matrix(p3d.Mat4.translate_mat(0, -layouts.JOINT_SPACING * number, 0) * joint)
