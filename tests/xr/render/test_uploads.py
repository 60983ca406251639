"""How meshes and textures get to the GPU, and leave it."""

import gc
import math
import weakref

import numpy as np
import pytest
from OpenGL import GL

from tests.xr.render.studio import UNLIT, make_scene, quad, texture, view_of
from worldbridge.base.budget import Budget
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.visuals import ModelRef, Shape
from worldbridge.scene_sync.graph.primitives import mesh_of
from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.gl.objects import address, create, delete
from worldbridge.xr.render.gl.staging import StagingRing
from worldbridge.xr.render.resources import textures
from worldbridge.xr.render.warmup import warm_up_shaders


def tile(colour):
    image = texture(np.full((64, 64, 3), colour))
    material = Material(unlit=True, colour_map=TextureUse(0))
    return model_of((mesh_of(Shape("quad")), material), textures=(image,))


def test_bytes_arrive_whole_though_the_ring_goes_round(studio):
    random = np.random.default_rng(0)
    data = random.integers(0, 256, 60 << 20, np.uint8)
    staging, buffer, back = StagingRing(), Buffer(), np.zeros_like(data)
    buffer.reserve(len(data))
    cuts = np.sort(random.integers(0, len(data), 200))
    for start, piece in zip((0, *cuts.tolist()), np.split(data, cuts), strict=True):
        staging.send(piece, buffer, start)
    readable = create(GL.glCreateBuffers)
    GL.glNamedBufferStorage(
        readable, len(back), None, GL.GL_MAP_READ_BIT | GL.GL_CLIENT_STORAGE_BIT
    )
    GL.glCopyNamedBufferSubData(buffer.name, readable, 0, 0, len(back))
    GL.glGetNamedBufferSubData(readable, 0, len(back), address(back))
    delete(GL.glDeleteBuffers, readable)
    staging.close()
    buffer.close()
    assert np.array_equal(back, data)


class FewBytes(Budget):
    """The usual time, but only a part of the usual bytes."""

    def grant(self, step):
        return super().grant(step) / self.scale


def test_models_show_a_few_at_a_time_while_uploads_fill_every_frame(studio):
    colours = {AssetRef(str(n)): (40 + 10 * n, 200, 0) for n in range(16)}
    things = (
        Entity(geometry=ModelRef(ref), position=(int(ref.url) - 7.5, 0, 0)) for ref in colours
    )
    scene = make_scene(*things, assets={ref: tile(colour) for ref, colour in colours.items()})
    view, counts = view_of((0, 0, 0.5), size=(128, 8), fov=90), []
    while not counts or studio.renderer.pending:
        picture = studio.draw(scene, view, FewBytes(1e-4))
        row = picture.read()[4, 4::8, :3]
        counts.append(int(row.any(axis=1).sum()))
        assert GL.glGetIntegerv(GL.GL_PIXEL_UNPACK_BUFFER_BINDING) == 0
    assert counts == sorted(counts) and len(set(counts)) > 4
    np.testing.assert_allclose(row, list(colours.values()), atol=1)


@pytest.mark.parametrize("scale", [1e-4, math.inf])
def test_a_released_scene_and_its_models_go_without_a_collection(studio, scale):
    ref = AssetRef("tile")
    scene = make_scene(Entity(geometry=ModelRef(ref)), quad(), assets={ref: tile((9, 9, 9))})
    studio.draw(scene, view_of(), Budget(scale))
    watched = [weakref.ref(scene), weakref.ref(scene.assets.loaded[ref].textures[0].mips[0])]
    gc.disable()
    try:
        studio.renderer.keep_only()
        del scene
        assert [one() for one in watched] == [None, None]
    finally:
        gc.enable()


def test_the_warm_up_uses_every_shader(studio, monkeypatch):
    used, use = set(), GL.glUseProgram
    monkeypatch.setattr(GL, "glUseProgram", lambda name: (used.add(name), use(name)))
    warm_up_shaders(studio.renderer, fully=True)
    assert used == set(studio.renderer._programs._all)


@pytest.mark.parametrize("grey", [0.0, 0.05, 0.25, 0.6, 1.0])
def test_a_placeholder_shows_against_any_background(studio, grey):
    wall = quad((grey, grey, grey, 1), UNLIT, (20, 20, 1), position=(0, 0, -2))
    waiting = Entity(geometry=ModelRef(AssetRef("late")), colour=(grey, grey, grey, 1))
    pixels = studio.shoot(make_scene(wall, waiting), view_of(size=(64, 64)))[..., 1]
    assert np.count_nonzero(np.abs(pixels - pixels[0, 0]) > 25) > 40


def test_textures_keep_showing_while_their_array_grows(studio, monkeypatch):
    monkeypatch.setattr(textures, "_LEAST_GROWTH", 1)
    first, *others = refs = [AssetRef(str(n)) for n in range(6)]
    things = (Entity(geometry=ModelRef(ref), position=(5 * n, 0, 0)) for n, ref in enumerate(refs))
    scene = make_scene(*things, assets={first: tile((200, 100, 50))})
    assert studio.middle(scene) == (200, 100, 50)
    for ref in others:
        scene.assets.provide(ref, tile((0, 0, 255)))
    scene.update()
    seen = set()
    while studio.renderer.pending:
        seen.add(tuple(studio.draw(scene, view_of(), Budget(1)).read()[16, 16, :3]))
    assert seen == {(200, 100, 50)}
    assert studio.middle(scene, view_of((25, 0, 2), (25, 0, 0))) == (0, 0, 255)


@pytest.mark.parametrize(("scale", "at_once"), [(1, False), (2, True)])
def test_growing_an_array_takes_frames_of_its_own_only_if_they_are_short(studio, scale, at_once):
    ref, budget = AssetRef("tile"), Budget(scale)
    budget.grant = lambda _: 60.0
    studio.renderer.keep_only()
    scene = make_scene(Entity(geometry=ModelRef(ref)), assets={ref: tile((9, 9, 9))})
    studio.draw(scene, view_of(), budget)
    assert studio.renderer.pending != at_once


def test_a_programs_model_is_shown_though_it_changes_faster_than_it_uploads(studio):
    scene = make_scene(Entity(name="tile"))
    scene.info, seen = WorldInfo(origin=Origin(prebaked="folder")), []
    for red in range(10, 250, 10):
        scene.write(scene.find("tile"), geometry=tile((red, 0, 255)))
        scene.update()
        seen.append(tuple(studio.draw(scene, view_of(), FewBytes(1e-4)).read()[16, 16, :3]))
    reds = [red for red, _, blue in seen if blue == 255]
    assert reds == sorted(reds) and 2 < len(set(reds)) < len(seen) / 2
    assert studio.middle(scene) == (240, 0, 255)
