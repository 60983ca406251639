import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.xr.render.studio import DARK, gl_calls, make_scene, quad, view_of
from worldbridge.cache.types.material import Material
from worldbridge.scene_sync.components.environment import Bloom, Sky
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.xr.offscreen import settled_pixels

GLOWING = replace(DARK, tone_map="linear", bloom=Bloom(0.5, 0.7, 0.03))
VIEW = view_of(size=(96, 96))


def neon(light=(15, 0, 0), size=(0.2, 0.2, 1), **more):
    return quad((0, 0, 0, 1), Material(emissive=light), size, **more)


def linear(pixels):
    encoded = pixels[..., :3] / 255
    return np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)


def test_a_bright_thing_glows_in_its_own_colour_and_fades_with_distance(studio):
    row = studio.shoot(make_scene(neon(), environment=GLOWING), VIEW)[48, :, :3]
    assert row[54, 0] > row[60, 0] > row[70, 0] > 2 > row[95, 0]
    assert not row[:, 1:].any()
    assert row[:48, 0] == approx(row[:47:-1, 0], abs=2)


def test_a_larger_radius_spreads_it_further(studio):
    wide = replace(GLOWING, bloom=replace(GLOWING.bloom, radius=0.06))
    near, far = (studio.shoot(make_scene(neon(), environment=e), VIEW) for e in (GLOWING, wide))
    assert far[48, 54, 0] < near[48, 54, 0] and far[48, 80, 0] > near[48, 80, 0]


@pytest.mark.parametrize(("light", "share"), [(0.5, 0), (2.7, 0.5), (6, 1)])
def test_its_strength_is_overtes(studio, light, share):
    dimmed = replace(GLOWING, exposure=0.1)
    scene = make_scene(neon((light,) * 3, (9, 9, 1)), environment=dimmed)
    expected = 0.1 * light * (1 + 0.5 * share)
    assert linear(studio.shoot(scene, VIEW)) == approx(expected, rel=0.03)


def test_colours_below_the_threshold_are_unchanged(studio):
    things = quad((0.2, 0.5, 0.9, 1), size=(1, 1, 1)), neon((0.5, 0.5, 0.5), position=(0.8, 0, 0))
    skies = (replace(GLOWING, sky=Sky((0.1, 0.2, 0.3)), bloom=b) for b in (GLOWING.bloom, Bloom()))
    with_bloom, without = (studio.shoot(make_scene(*things, environment=e), VIEW) for e in skies)
    assert np.abs(with_bloom - without).max() <= 1
    assert (with_bloom[48, 48] == without[48, 48]).all()


def test_a_hidden_light_does_not_glow(studio):
    cover = quad((0, 0, 0, 1), size=(0.5, 0.5, 1), position=(0, 0, 0.1))
    assert not studio.shoot(make_scene(neon(), cover, environment=GLOWING), VIEW)[..., :3].any()


def test_glass_neither_doubles_nor_dims_the_glow_over_it(studio):
    clear = Material(unlit=True, alpha_mode="blend")
    pane = quad((0, 0, 0, 0.5), clear, (4, 4, 1), position=(0, 0, -1))
    bare, glazed = (
        studio.shoot(make_scene(neon(), *more, environment=GLOWING), VIEW) for more in ((), (pane,))
    )
    assert np.abs(bare - glazed).max() <= 2


def test_an_overlay_neither_glows_nor_is_glowed_over(studio):
    world = make_scene(neon(), environment=GLOWING)
    menu = make_scene(
        quad((0, 0, 1, 1), size=(0.2, 0.2, 1), position=(0.2, 0, 0.1)),
        neon((0, 15, 0), position=(-0.6, 0, 0)),
    )
    studio.renderer.keep_only(world, menu)
    pixels = settled_pixels(studio.renderer, [Layer(s, FrameState()) for s in (world, menu)], VIEW)
    assert tuple(pixels[48, 56, :3]) == (0, 0, 255)
    assert (pixels[48, 23, 1], pixels[38, 23, 1]) == (255, 0)


def test_both_eyes_see_the_same_and_neither_leaks_into_the_other(studio):
    at_the_right_edge = neon(size=(20, 20, 1), position=(100, 0, -200))
    scene = make_scene(at_the_right_edge, environment=GLOWING)
    left, right = np.hsplit(studio.shoot(scene, view_of(size=(96, 96), stereo=True)), 2)
    assert np.abs(left - right).max() <= 2
    assert left[48, 80, 0] > 50 and not right[:, :10, 0].any()


def test_a_thin_tubes_glow_is_steady_as_the_head_moves(studio):
    scene = make_scene(neon(size=(0.05, 1, 1), rotation=(0, 0, 0.05, 0.9987)), environment=GLOWING)
    views = (view_of((x, 0, 2), (x, 0, 0), (96, 96)) for x in np.linspace(0, 0.048, 7))
    totals = [linear(studio.shoot(scene, view)).sum() for view in views]
    assert min(totals) > 0.9 * max(totals) > 0


def test_a_world_without_bloom_makes_no_call_for_it(studio):
    scene = make_scene(neon())
    studio.shoot(scene)
    calls = gl_calls(lambda: studio.draw(scene))
    assert calls.count("glClear") == 1 and "glBindImageTexture" not in calls
