"""Shadow cascades are kept between frames, and no picture shows it."""

import ctypes
import random

import numpy as np
from OpenGL import GL

from tests.xr.render.studio import make_scene, quad, view_of
from worldbridge.cache.types.material import Material
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Light, Shape
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.passes.shadows import Shadows


def sun(x=-1.0):
    return Light("directional", intensity=3, direction=(x, 0, -1), shadows=True)


def wall_and_box():
    scene = make_scene(quad((0.5, 0.5, 0.5, 1), Material(), (30, 30, 1)))
    light = scene.add_local(Entity(light=sun()))
    box = scene.add_local(Entity(geometry=Shape("box"), position=(1, 0, 1)))
    scene.update()
    return scene, light, box


def test_a_kept_cascade_gives_the_picture_that_a_new_one_would(studio):
    chance, (scene, light, box), at = random.Random(1), wall_and_box(), (0, 0, 4)
    changes = [
        lambda: scene.write(box, position=(chance.uniform(0, 2), chance.uniform(-1, 1), 1)),
        lambda: scene.write(box, size=(chance.uniform(0.2, 1),) * 3),
        lambda: scene.write(box, geometry=Shape(chance.choice(["box", "sphere", "cone"]))),
        lambda: scene.write(box, visible=chance.random() < 0.7),
        lambda: scene.write(light, light=sun(chance.uniform(-1, 0))),
        lambda: None,
    ]
    for change in changes * 3:
        studio.shoot(scene, view_of(at))
        change()
        scene.update()
        if change is changes[-1]:
            at = chance.uniform(-1, 1), chance.uniform(-1, 1), chance.uniform(3, 9)
        kept = studio.shoot(scene, view_of(at))
        studio.renderer.keep_only()
        assert np.array_equal(kept, studio.shoot(scene, view_of(at)))


def test_nothing_is_drawn_into_the_map_while_the_head_only_turns_and_sways(studio, monkeypatch):
    query, counts, draw = create(GL.glCreateQueries, GL.GL_SAMPLES_PASSED), [], Shadows.draw

    def counted(*arguments):
        GL.glBeginQuery(GL.GL_SAMPLES_PASSED, query)
        draw(*arguments)
        GL.glEndQuery(GL.GL_SAMPLES_PASSED)
        GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT, ctypes.byref(count := ctypes.c_uint()))
        counts.append(count.value)

    monkeypatch.setattr(Shadows, "draw", counted)
    scene, _, _ = wall_and_box()
    studio.shoot(scene, view_of((0, 0, 2.1)))
    assert counts[0] > 0
    studio.draw(scene, view_of((0.02, 0.02, 2.1), (5, 0, 0)))
    delete(GL.glDeleteQueries, query)
    assert counts[-1] == 0
