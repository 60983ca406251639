"""The map's picture, as a panel shows it."""

import numpy as np

from tests.xr.render.studio import UNLIT, gl_calls, make_scene, view_of
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph.frame import AtlasImage, FrameState, Layer, Overhead
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.panel import Area
from worldbridge.xr.offscreen import settled_pixels

RED, GREEN, BLUE, BLACK = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)


def block(colour, position, size):
    return Entity(
        geometry=Shape("box"), material=UNLIT, colour=(*colour, 1), position=position, size=size
    )


def test_it_cuts_roofs_away_outlines_walls_and_is_drawn_only_on_change(studio):
    scene = make_scene(
        block(GREEN, (0, -0.5, 0), (20, 1, 20)),
        block(BLUE, (4, 0.2, -4), (2, 0.4, 2)),
        block(BLUE, (-4, 1.5, 0), (0.01, 3, 20)),
        block(RED, (0, 3, 0), (20, 0.2, 20)),
    )
    renderer = studio.renderer
    canvas, view = Canvas(), view_of(size=(64, 64), fov=90)
    layers = [Layer(scene, FrameState()), canvas.layer]
    image = AtlasImage(np.zeros((64, 64, 4), np.uint8))

    def show(top):
        overhead = Overhead(image, (0, 1.3, 0), 16, top, 100, None)
        canvas.panel(Pose(), 1.0).overhead(overhead, Area(-2, 2, 4, 4))
        canvas.finish()
        for _ in range(8):
            pixels = settled_pixels(renderer, layers, view)
        return lambda x, z: tuple(np.rint(pixels[32 + int(4 * z), 32 + int(4 * x), :3] / 255))

    assert show(top=50)(4, -4) == RED
    colour_at = show(top=2)
    assert [colour_at(4, -4), colour_at(4, 4), colour_at(-4, 2)] == [BLUE, GREEN, BLACK]
    assert gl_calls(lambda: renderer.draw(layers, view)).count("glClear") == 1
