"""Panda3D, with a node for each entity or with its static nodes flattened.

It lights each vertex, with the sun and the four nearest lamps, which is less work than ours.
"""

import ctypes
import math
import time

import numpy as np
from panda3d import simulation as p3d

from frames import layouts
from frames.timing import time_frames

_CELL_METRES = 16


def measure(name, count, eye, seconds, picture, *, flatten=False):
    p3d.load_prc_file_data("", "coordinate-system y-up-right\nsync-video 0\nnotify-level fatal")
    scene = layouts.layout(name, count)
    root = p3d.NodePath("root")
    root.set_depth_test(True)
    root.set_two_sided(False)
    engine, output = _open(root, *eye)
    bones = [p3d.UserVertexTransform(str(n)) for n in range(layouts.JOINTS)]
    nodes = _build(root, scene, bones, flatten)
    movers = [(nodes[i], scene.position[i, 1], i % 7) for i in scene.moving.tolist()]
    finish = ctypes.CDLL("libOpenGL.so.0").glFinish

    def frame():
        now = time.perf_counter()
        angle = now * math.tau * layouts.BOB_HERTZ
        for node, height, phase in movers:
            node.set_y(height + layouts.BOB_METRES * math.sin(angle + phase))
        if scene.shapes[-1].skinned:
            _sway(bones, now)
        engine.render_frame()
        finish()

    result = time_frames(frame, seconds) | {"samples": output.get_fb_properties().multisamples}
    if picture:
        output.save_screenshot(picture)
    return result


def _open(root, width, height):
    pipe = p3d.GraphicsPipeSelection.get_global_ptr().make_module_pipe("p3headlessgl")
    engine, wanted = p3d.GraphicsEngine(pipe), p3d.FrameBufferProperties()
    wanted.set_rgba_bits(8, 8, 8, 8)
    wanted.depth_bits, wanted.multisamples = 24, 4
    size = p3d.WindowProperties(size=(2 * width, height))
    output = engine.make_output(pipe, "eyes", 0, wanted, size, p3d.GraphicsPipe.BF_refuse_window)
    output.set_clear_color((0.35, 0.4, 0.48, 1))
    root.set_antialias(p3d.AntialiasAttrib.M_multisample)
    for side in (0, 1):
        lens = p3d.PerspectiveLens()
        across = 2 * math.atan(math.tan(math.radians(layouts.FOV_DEGREES / 2)) * width / height)
        lens.set_fov(math.degrees(across), layouts.FOV_DEGREES)
        lens.set_near_far(0.05, 1000)
        camera = root.attach_new_node(p3d.Camera("eye", lens))
        camera.set_x(0.063 * (side - 0.5))
        output.make_display_region(side / 2, (side + 1) / 2, 0, 1).camera = camera
    return engine, output


def _build(root, scene, bones, flatten):
    sun, fill = p3d.DirectionalLight("sun"), p3d.AmbientLight("fill")
    sun.direction, fill.color = (-0.4, -1, -0.3), (0.3, 0.3, 0.3, 1)
    for light in (sun, fill):
        root.set_light(root.attach_new_node(light))
    lamps = [root.attach_new_node(p3d.PointLight("lamp")) for _ in scene.lamps]
    for lamp, place in zip(lamps, scene.lamps, strict=True):
        lamp.set_pos(*place)
        lamp.node().attenuation = 1, 0, 0.25
    models = [_model(shape, bones) for shape in scene.shapes]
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
        node = (_model(scene.shapes[shape], bones) if skinned else models[shape]).copy_to(above)
        node.set_pos(*place)
        node.set_color(*scene.colour[index], 1)
        if parent < 0:
            for nearest in np.linalg.norm(scene.lamps - place, axis=1).argsort()[:4]:
                node.set_light(lamps[nearest])
        nodes.append(node)
    for cell in cells.values():
        cell.flatten_strong()
    return nodes


def _model(shape, bones):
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
