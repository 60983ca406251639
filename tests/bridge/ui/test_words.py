"""The interface's words are in its very first picture, and need no other process."""

import math
import threading

import numpy as np
import psutil
import pytest

from tests.support.daemon import eventually, model, write_ball, write_world
from tests.xr.render.studio import make_scene, view_of
from worldbridge.base.budget import NOTHING
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.cache.formats import fonts
from worldbridge.cache.types.reference import TextLayout
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Text
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.ui import glyph_atlas
from worldbridge.ui.canvas import Canvas
from worldbridge.ui.panel import Area
from worldbridge.xr.offscreen import flat_view, settled_pixels
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.render.renderer import Renderer
from worldbridge.xr.settings import RenderSettings

VIEW = view_of(size=(256, 64), fov=20, stereo=True)
WHITE = (1.0, 1.0, 1.0, 1.0)


@pytest.fixture(scope="module")
def renderer():
    with OffscreenContext(debug=True) as context:
        yield Renderer(RenderSettings())
        assert not context.complaints


def on_panel(renderer, canvas, text):
    canvas.panel(Pose(), 1.0).words(text, Area(-1.3, 0.3, 2.6, 0.6), 0.25, WHITE, "centre")
    canvas.finish()
    renderer.keep_only(canvas.layer.scene)
    return renderer.draw([canvas.layer], VIEW, NOTHING).read()[..., 1] > 150


def in_world(renderer, text):
    """The same words as a world would show them, from a model that a worker makes."""
    words = Text(text, 0.25, align="centre", vertical_align="centre")
    scene = make_scene(Entity(text=words, size=(2.6, 0.6, 0)))
    return settled_pixels(renderer, [Layer(scene, FrameState())], VIEW)[..., 1] > 150


def alike(ours, theirs):
    return (ours & theirs).sum() > 0.9 * (ours | theirs).sum() > 100


def test_the_menus_first_frame_has_its_words_while_the_asset_process_is_stopped(
    renderer, start, tmp_path
):
    write_ball(tmp_path / "a.world/assets/ball.glb")
    user = start(write_world(tmp_path / "a.world", [model(1, "ball.glb", (0, -50, 0))]))
    scene, view = user.app.world.scene, flat_view(Input().head, 400, 400, math.radians(60))

    def asset_processes():
        children = psutil.Process().children()
        return [p for p in children if "worldbridge.cache.pipeline.service:main" in p.cmdline()]

    user.until(asset_processes)
    (assets,) = asset_processes()
    assets.suspend()
    try:
        user.frame(in_headset=False, menu=True)
        layers = [Layer(scene, user.shown), user.ui.canvas.layer]
        bright = renderer.draw(layers, view, NOTHING).read()[..., 0] > 130
    finally:
        assets.resume()
    assert {"Test", "Worlds", "Settings", "Demo", "built in", "Leave"} <= user.words().keys()
    for words, place in user.words().items():
        x, y, z = np.subtract(place, Input().head.position)
        column, row = (round(200 + 200 * 3**0.5 * along / -z) for along in (x, -y))
        assert bright[row - 6 : row + 6, column - 12 : column + 12].sum() > 8, words


def test_a_label_that_changes_in_every_frame_is_right_in_each_and_starts_no_thread(renderer):
    canvas, threads = Canvas(), set(threading.enumerate())
    for text in ("3.14 ms", "AVATAR office", "a line that has to wrap at least once", "45° • 90°…"):
        assert alike(on_panel(renderer, canvas, text), in_world(renderer, text)), text
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("text", ["مرحبا بالعالم 2", "Café 東京", "नमस्ते दुनिया"])
def test_other_scripts_come_right_and_no_frame_waits_for_them(renderer, monkeypatch, text):
    canvas, slow_work_on = Canvas(), set()

    def noting(real):
        return lambda *given: (slow_work_on.add(threading.current_thread()), real(*given))[1]

    with monkeypatch.context() as patches:
        patches.setattr(fonts, "_matching", noting(fonts._matching))
        patches.setattr(fonts.Font, "_draw", noting(fonts.Font._draw))
        first = on_panel(renderer, canvas, text)
        eventually(lambda: (on_panel(renderer, canvas, text) != first).any())
    assert first.any() and threading.current_thread() not in slow_work_on
    assert alike(on_panel(renderer, canvas, text), in_world(renderer, text))


def test_a_full_atlas_starts_again_with_what_is_still_shown(renderer, monkeypatch):
    monkeypatch.setattr(glyph_atlas, "_SIDE", 128)
    canvas = Canvas()
    for text in ("abcd", "efgh", "ijkl", "mnop", "abcd"):
        on_panel(renderer, canvas, text)
        assert alike(on_panel(renderer, canvas, text), in_world(renderer, text)), text


@pytest.mark.parametrize("text", ["", " ", "\0\t\n", "bad \udcff name مرحبا", "\u202e\u0301" * 99])
def test_any_text_is_laid_out_in_the_end(text):
    atlas = glyph_atlas.GlyphAtlas()

    def label():
        atlas.begin_frame()
        return atlas.label(TextLayout(text, 20, 3))

    eventually(lambda: label().complete)
    assert np.isfinite(label().quads).all()
