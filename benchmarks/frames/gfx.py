"""pygfx, with a mesh object for each entity. It has no MSAA, and is given no lamps or skins."""

import math
import time

import pygfx
import wgpu

from frames import layouts
from frames.timing import time_frames


def measure(name, count, eye, seconds, picture):
    scene, root, (width, height) = layouts.layout(name, count), pygfx.Scene(), eye
    sun = pygfx.DirectionalLight(intensity=2.5)
    sun.local.position = 0.4, 1, 0.3
    root.add(sun, pygfx.AmbientLight(intensity=0.6))
    kinds = [_kind(shape) for shape in scene.shapes]
    nodes = []
    for shape, parent, place, colour in zip(
        scene.shape, scene.parent, scene.position, scene.colour, strict=True
    ):
        geometry, texture = kinds[shape]
        nodes.append(
            pygfx.Mesh(
                geometry, pygfx.MeshPhongMaterial(color=tuple(colour), map=texture, side="front")
            )
        )
        nodes[-1].local.position = place
        (root if parent < 0 else nodes[parent]).add(nodes[-1])
    target = pygfx.Texture(dim=2, size=(2 * width, height, 1), format="rgba8unorm")
    renderer = pygfx.WgpuRenderer(target, pixel_ratio=1, ppaa="none")
    cameras = [
        pygfx.PerspectiveCamera(layouts.FOV_DEGREES, width / height, depth_range=(0.05, 1000))
        for _ in range(2)
    ]
    cameras[0].local.x, cameras[1].local.x = -layouts.EYE_SPACING / 2, layouts.EYE_SPACING / 2
    fence = renderer.device.create_buffer(size=4, usage=wgpu.BufferUsage.COPY_SRC)

    def frame():
        angle = time.perf_counter() * math.tau * layouts.BOB_HERTZ
        for i in scene.moving.tolist():
            nodes[i].local.y = scene.position[i, 1] + layouts.BOB_METRES * math.sin(angle + i % 7)
        for side, camera in enumerate(cameras):
            renderer.render(root, camera, rect=(side * width, 0, width, height), flush=bool(side))
        renderer.device.queue.read_buffer(fence)

    result = time_frames(frame, seconds)
    if picture:
        from PIL import Image

        Image.fromarray(renderer.snapshot().astype("u1")).save(picture)
    return result


def _kind(shape):
    arrays = {"positions": shape.points.astype("f4"), "normals": shape.normals.astype("f4")}
    if shape.texture is not None:
        arrays["texcoords"] = shape.uvs.astype("f4")
    texture = None if shape.texture is None else pygfx.Texture(shape.texture, dim=2)
    return pygfx.Geometry(indices=shape.faces.astype("i4"), **arrays), texture
