"""Where things are drawn, and that the GPU's copy of the scene keeps in step with it."""

import ctypes
import math
from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace
from OpenGL import GL

from tests.support.scenes import as_a_huge_world, scene_of, sync
from tests.xr.render.studio import DARK, UNLIT, gl_calls, make_scene, quad, texture, view_of
from worldbridge.base import maths
from worldbridge.base.budget import Budget
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import SKIN_WEIGHTS
from worldbridge.cache.types.model import Clip, model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Ambient
from worldbridge.scene_sync.components.visuals import Light, ModelRef, Playback, Shape
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.primitives import mesh_of
from worldbridge.xr.render.gl.arena import Ranges
from worldbridge.xr.render.gl.objects import create
from worldbridge.xr.render.resources.textures import Textures


def centroid(pixels):
    weights = (pixels[..., 0] / 255) ** 2.2
    rows, columns = np.indices(weights.shape) + 0.5
    return np.average(columns, weights=weights), np.average(rows, weights=weights)


def test_asymmetric_canted_eyes_each_see_a_point_where_its_ray_falls(studio):
    point = (0.3, 0.2, -2)
    eyes = (
        Eye(Pose((-0.04, 0, 0), maths.from_yaw_pitch(0.17)), (-0.9, 0.6, 0.5, -0.8)),
        Eye(Pose((0.04, 0, 0), maths.from_yaw_pitch(-0.17)), (-0.6, 0.9, 0.7, -0.5)),
    )
    pixels = studio.shoot(
        make_scene(quad(size=(0.1, 0.1, 1), position=point)), View(eyes, 100, 120)
    )
    for eye, half in zip(eyes, np.hsplit(pixels, 2), strict=True):
        x, y, z = maths.rotate(
            maths.inverse(eye.pose.rotation), maths.subtract(point, eye.pose.position)
        )
        left, right, up, down = map(math.tan, eye.fov)
        expected = 100 * (x / -z - left) / (right - left), 120 * (up - y / -z) / (up - down)
        assert centroid(half) == pytest.approx(expected, abs=0.3)


def test_a_world_far_from_the_origin_looks_the_same_close_up(studio):
    def picture(origin):
        turned = maths.about((1, 2, 3), 1)
        speck = Entity(
            geometry=Shape("box"),
            material=UNLIT,
            size=(0.01,) * 3,
            position=origin,
            rotation=turned,
        )
        return studio.shoot(
            make_scene(speck), view_of(maths.add(origin, (0.0003, 0, 0.1)), origin, fov=12)
        )

    near = picture((0, 0, 0))
    assert near[16, 16, 0] == 255
    assert (near != picture((90_000.123, 7000.456, -90_000.789))).mean() < 0.002


@pytest.mark.parametrize(("distance", "level"), [(1.2, 0), (4, 1), (12, 2), (60, 3)])
def test_the_level_of_detail_is_the_coarsest_that_strays_under_a_pixel(studio, distance, level):
    mesh = mesh_of(Shape("sphere"))
    scene, view = (
        make_scene(Entity(geometry=Shape("sphere"))),
        view_of((0, 0, distance), size=(160, 160)),
    )
    studio.shoot(scene, view)
    query, drawn = create(GL.glCreateQueries, GL.GL_PRIMITIVES_GENERATED), ctypes.c_uint()
    GL.glBeginQuery(GL.GL_PRIMITIVES_GENERATED, query)
    studio.draw(scene, view, Budget(1))
    GL.glEndQuery(GL.GL_PRIMITIVES_GENERATED)
    GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT, ctypes.byref(drawn))
    assert 3 * drawn.value == mesh.levels[level].length


def test_a_shadow_holds_still_as_the_viewer_creeps_forward(studio):
    sun = Entity(light=Light("directional", intensity=3, direction=(-0.7, -0.3, -1), shadows=True))
    caster = Entity(
        geometry=Shape("box"), position=(1.5, 0.3, 1), rotation=maths.about((1, 1, 1), 1)
    )
    scene = make_scene(
        quad(material=Material(roughness=1, reflectance=0), size=(9, 9, 1)), caster, sun
    )

    def picture(away):  # zoomed so that the same patch of wall fills the view
        return studio.shoot(
            scene, view_of((0, 0, away), fov=2 * math.degrees(math.atan(0.25 / away)))
        )

    first = picture(1.0)
    assert np.ptp(first[..., 0]) > 150
    assert max(np.abs(picture(1 + step / 700) - first).max() for step in range(1, 5)) <= 3


@pytest.mark.parametrize("kind", ["rigid", "skin", "morph"])
def test_a_clip_moves_a_model_between_its_frames(studio, kind):
    mesh = mesh_of(Shape("quad"))
    palette, weights = np.tile(np.eye(3, 4, dtype="f4"), (2, 2, 1, 1)), np.array([[0], [1]], "f4")
    if kind == "rigid":
        palette[1, 0, 0, 3] = 2
    elif kind == "skin":
        skin = np.zeros(4, SKIN_WEIGHTS)
        skin["position"], skin["joints"], skin["weights"] = (
            mesh.positions,
            (0, 1, 0, 0),
            (32768, 32767, 0, 0),
        )
        mesh, palette[1, 1, 0, 3] = changed(mesh, skin=skin), 4
    else:
        mesh = changed(mesh, morphs=np.tile(np.array([2, 0, 0, 0, 0, 0], "f4"), (1, 4, 1)))
    model = changed(model_of((mesh, UNLIT)), clips=(Clip("slide", 2.0, palette, weights, 4.0),))
    model.parts["joint"], model.parts["weight"] = 0, 0 if kind == "morph" else -1
    ref = AssetRef("model")
    scene = make_scene(
        Entity(geometry=ModelRef(ref), playback=Playback("slide")), assets={ref: model}
    )
    for time, x in ((0, 0), (1, 1), (2.5, 0.5)):
        pixels = studio.shoot(scene, view_of((0, 0, 2), size=(64, 64), fov=90), FrameState(time))
        assert centroid(pixels) == pytest.approx((32 + 16 * x, 32), abs=0.2)


def test_after_any_edits_the_picture_is_that_of_a_fresh_scene(studio):
    random = np.random.default_rng(3)
    materials = [UNLIT, replace(UNLIT, alpha_mode="blend"), replace(UNLIT, double_sided=True)]
    shapes = [None, Shape("box"), Shape("cone"), *(Shape("prism", n) for n in range(3, 9))]
    scene, publisher = scene_of()
    view = view_of((0, 0, 12), size=(64, 64))
    for _ in range(25):
        for key in random.integers(1500, size=120).tolist():
            entity = Entity(
                key=key,
                position=tuple(random.uniform(-6, 6, 3).tolist()),
                size=(0.4, 0.4, 0.4),
                colour=tuple(random.uniform(0.2, 1, 4).tolist()),
                visible=random.random() < 0.9,
                geometry=shapes[random.integers(len(shapes))],
                material=materials[random.integers(3)],
            )
            publisher.put(entity) if random.random() < 0.8 else publisher.remove(key)
        sync(publisher, scene)
        studio.draw(scene, view, Budget(0.2))
    edited = studio.shoot(scene, view)
    assert edited[..., :3].any()
    np.testing.assert_allclose(
        edited, studio.shoot(scene_of(*publisher.entities.values())[0], view), atol=1
    )


def test_gl_calls_do_not_grow_with_the_scene(studio):
    def calls_for(count):
        places = np.random.default_rng(0).uniform(-5, 5, (count, 3)).tolist()
        things = (
            Entity(geometry=Shape("prism", 3 + n % 9), position=tuple(p))
            for n, p in enumerate(places)
        )
        scene = make_scene(*things, environment=replace(DARK, ambient=Ambient()))
        studio.shoot(scene)
        scene.write(range(0, count, 10), scale=(2, 2, 2))
        scene.update()
        return gl_calls(lambda: studio.draw(scene))

    assert calls_for(10) == calls_for(2000) != []


def test_models_that_come_and_go_reuse_their_memory(studio):
    scene, publisher = scene_of()
    sizes = []
    for round_ in range(8):
        shapes = (Shape("torus", ratio=0.1 + round_ / 20 + n / 1000) for n in range(6))
        publisher.replace(Entity(key=n, geometry=shape) for n, shape in enumerate(shapes))
        sync(publisher, scene)
        studio.shoot(scene)
        sizes.append(studio.renderer.memory)
    assert sizes[-1] == sizes[2]


def test_the_texture_budget_drops_top_mips(studio, monkeypatch):
    monkeypatch.setattr(GL, "glBindTextureUnit", lambda *_: None)  # the studio's renderer has them
    textures, image = Textures(4, 4096, 1), texture(np.zeros((1024, 1024, 3)))
    for _ in range(40):
        textures.reserve(image)
    assert 2 << 20 < textures.used < 4.2 * (1 << 20)
    textures.close()


def test_freed_ranges_merge():
    ranges = Ranges()
    a, b, c, d = (ranges.take(10) for _ in range(4))
    for freed in (a, c, b):
        ranges.give_back(freed)
    assert ranges.take(25) == range(25)
    ranges.give_back(d)
    assert ranges.top == 25


def test_rows_sent_through_mapped_memory_draw_the_same(studio, monkeypatch):
    def pictures():
        places = np.random.default_rng(0).uniform(-1, 1, (70, 3))
        scene = make_scene(*(quad((*abs(p).tolist(), 1), size=(0.2, 0.2, 1)) for p in places))
        for moved in (70, 40, 3):
            scene.write(range(moved), position=places[:moved] * moved / 70)
            scene.update()
            yield studio.shoot(scene)

    usual = list(pictures())
    monkeypatch.setattr("worldbridge.xr.render.entity_rows._MOST_COPIED", 8)
    monkeypatch.setattr("worldbridge.xr.render.entity_rows._SEGMENT_ROWS", 16)
    with as_a_huge_world():
        np.testing.assert_array_equal(list(pictures()), usual)
    assert (usual[0] != usual[1]).any() and (usual[1] != usual[2]).any()
